"""What a user's program may rely on: the names that the product has and the manual shows.

To add new names to the list:  python -m tests.support.surface tests/surface.txt
"""

import dataclasses
import inspect
import json
import re
import sys
import tempfile
from pathlib import Path

import click
import pyarrow.parquet as pq
from click.testing import CliRunner

import pipeline
import solver
from pipeline.cli import knightshift
from tests.support.runs import ROOT

BOARD = "1*1/***/0*0"
ANSWERS = f"board,answer\n{BOARD},a1b3\n0*0/***/1*1,\nno board,a1b3\n"
QUICK = {"goal": "guarini", "in_process": True}
SEARCH = {"heuristic": "flow", "memory": 1, **QUICK}


def surface(scratch):
    return {*_commands(), *_signatures(), *_outputs(scratch)}


def shown(lines):
    """Those whose names all stand in the manual's code, in blocks or in backticks."""
    pages = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    code = " ".join(re.findall(r"```.*?```|`[^`]*`", pages, re.DOTALL))
    known = {"N", *re.findall(r"\w+", code.replace("-", "_")), *re.findall(r"\w+", code)}
    known |= {name.lstrip("_") for name in known}  # a flag is also a keyword
    return {line for line in lines if set(re.findall(r"\w+", _names_in(line))) <= known}


def _names_in(line):
    """Nothing for a line about commands or required arguments, all of which are shown."""
    found = re.search(
        r"(?: column| metadata|takes|is a|returns(?= \.)|: (?!column|metadata)) ?([^\s=]+)", line
    )
    return found[1] if found else ""


def _commands():
    context = click.Context(knightshift)
    for name in knightshift.list_commands(context):
        parameters = knightshift.get_command(context, name).params
        required = [each.name for each in parameters if each.required]
        yield f"knightshift {name} requires {len(required)} argument(s)"
        for option in parameters:
            is_flag = isinstance(option, click.Option)
            for flag in option.opts if is_flag else ["ARGUMENT"]:
                start = f"knightshift {name} {flag}"
                yield start if is_flag and option.is_flag else f"{start} VALUE"
                if option.multiple or option.nargs < 0:
                    yield f"{start} VALUE..."
                if flag != "--heuristic":  # which takes a user's own names too
                    yield from (f"{start} {each}" for each in getattr(option.type, "choices", ()))


def _signatures():
    for package in pipeline, solver:
        for short in package.__all__:
            name, public = f"{package.__name__}.{short}", getattr(package, short)
            if inspect.isclass(public):
                yield from (f"{name} is a {base.__name__}" for base in public.__mro__[1:])
            if inspect.isfunction(public) or dataclasses.is_dataclass(public):
                yield from _parameters(name, inspect.signature(public).parameters.values())


def _parameters(name, parameters):
    required = []
    for position, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD:
            yield f"{name} takes **options"
            continue
        yield f"{name} takes {each.name}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {position}"
        if each.default is each.empty:
            required.append(each.name)
        else:
            yield f"{name} takes {each.name}={each.default!r}"
    yield f"{name} requires {', '.join(required) or 'nothing'}"


def _outputs(scratch):
    answers, run = scratch / "answers.csv", scratch / "solve"
    answers.write_text(ANSWERS)
    calls = {
        "generate": ([], {"n": 4, **QUICK}),
        "solve": ([answers], SEARCH),
        "retry": ([run], {"in_process": True}),
        "grade": ([answers], {"moves_column": "answer", **QUICK}),
        "dataset": (
            [],
            {"lengths": "1..16", "per_length": 8, "effort": True, "prompts": True, **QUICK},
        ),
        "bench": ([answers], SEARCH),
        "attempt": ([answers], {"model": "misplaced", **QUICK}),
    }
    for name, (inputs, options) in calls.items():
        folder = scratch / name
        yield from _printed(name, *inputs, "-o", folder, *_flags(options))
        yield from _stored(name, folder)
        first = [options.pop("n")] if name == "generate" else inputs
        again = getattr(pipeline, name)(*first, folder, **options)
        yield from _attributes(f"pipeline.{name}", again)
    for name in "solve", "dataset", "grade", "bench":
        yield from _printed("report", scratch / name, about=f" of {name}")
    for name, table in {
        "solve_table": pipeline.solve_table([BOARD], "guarini"),
        "grade_table": pipeline.grade_table({"board": [BOARD], "a": ["a1b3"]}, "a", goal="guarini"),
    }.items():
        yield from (f"pipeline.{name} returns column {f.name} {f.type}" for f in table.schema)
    yield from _printed("verify", run)
    yield from _printed("census", "--goal", "guarini")
    yield from _printed("show", BOARD, "--goal", "guarini")
    yield from _attributes("pipeline.report", pipeline.report(run))
    yield from _attributes("pipeline.verify", pipeline.verify(run))
    yield from _attributes("pipeline.census", pipeline.census(goal="guarini"))
    yield from _attributes("solver.solve", solver.solve(BOARD, "guarini"))


def _flags(options):
    for name, value in options.items():
        yield "-n" if name == "n" else "--" + name.replace("_", "-")
        if value is not True:
            yield value


def _printed(name, *arguments, about=""):
    words = [name, *map(str, arguments), "--json"]
    result = CliRunner().invoke(knightshift, words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return (f"JSON of {name}{about}: {key}" for key in _keys(json.loads(result.stdout)))


def _stored(name, folder):
    for file in folder.rglob("*.parquet"):
        place = file.relative_to(folder)
        if place.parts[0] != "cells":  # which are runs
            where = f"{name} writes {place.parent if '-' in file.name else place}"
            schema = pq.read_schema(file)
            yield from (f"{where}: column {each.name} {each.type}" for each in schema)
            yield from (f"{where}: metadata {key.decode()}" for key in schema.metadata or ())
    if (manifest := folder / "manifest.json").exists():
        keys = _keys(json.loads(manifest.read_text()))
        yield from (f"{name} writes manifest.json: {key}" for key in keys if "details." not in key)


def _keys(value, path=""):
    """A key that is a number is data, and stands as N."""
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            own = f"{path}.{'N' if key.isdigit() else key}".removeprefix(".")
            yield own
            yield from _keys(item, own)


def _attributes(name, returned):
    for each in dir(returned):
        is_constructor = isinstance(inspect.getattr_static(returned, each), staticmethod)
        if not each.startswith("_") and not is_constructor:
            yield f"{name} returns .{each}"


if __name__ == "__main__":
    listed = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        lines = shown(surface(Path(folder))).union(listed.read_text().splitlines())
    listed.write_text("".join(f"{line}\n" for line in sorted(lines)))
