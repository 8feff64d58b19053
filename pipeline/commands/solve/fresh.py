from pipeline.commands.solve.origins import Origin
from pipeline.commands.solve.running import solve_on as solve_on

_origin = Origin.of_inputs
