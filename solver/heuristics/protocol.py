"""What a heuristic provides. Each is a named tuple of arrays whose methods Numba compiles."""

from typing import Protocol

from solver.jit import compiled_methods


@compiled_methods
class Heuristic(Protocol):
    def start(self, white: int, black: int) -> int:
        """The estimate for the board at depth 0. It must never exceed the optimal length."""

    def move(self, depth: int, colour: int, source: int, target: int, slack: int) -> int:
        """One, plus the change in the estimate, when the board at `depth` makes this move.

        Any state for the new board goes at `depth + 1`. It is not needed if the answer is
        above `slack`.
        """

    def worth_trying(
        self, depth: int, white: int, black: int, sources: int, target: int, slack: int
    ) -> int:
        """`sources`, less any whose `move` is quickly seen to be above `slack`.

        It is asked once for each target of the board at `depth`, before any `move` to it.
        """
