"""Keeps docs/ in step with the commands."""

import ast
import inspect
import re
import textwrap

import click
import pytest

import pipeline
import solver
from pipeline.cli import COMMANDS, knightshift
from pipeline.store.schema import RESULT_SCHEMA, STATUSES
from pipeline.store.task_log import TASK_SCHEMA
from tests.support.runs import ROOT

PAGES = {page: page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def flags_of(name):
    command = knightshift.get_command(click.Context(knightshift), name)
    return [option.opts for option in command.params if isinstance(option, click.Option)]


def mentions(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_on_a_page_that_shows_its_command(name):
    text = "\n".join(page for page in PAGES.values() if f"knightshift {name}" in page)
    assert text, f"no page shows knightshift {name}"
    if name != "solve":  # whose options are described once, for every command that shares them
        text += " ".join(f" {flag} " for names in flags_of("solve") for flag in names)
    assert [names for names in flags_of(name) if not any(mentions(text, n) for n in names)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_use_only_flags_that_exist(name):
    known = {"--help", *(flag for names in flags_of(name) for flag in names)}
    for file in [*PAGES, *(ROOT / "configs").iterdir()]:
        text = file.read_text().replace("\\\n", " ")
        for example in re.findall(rf"knightshift {name} ([^\n`|#;&]*)", text):
            assert set(re.findall(r"(?<!\S)--[a-z][\w-]*", example)) <= known, file


def test_each_column_and_status_is_described():
    page = PAGES[ROOT / "docs" / "runs.md"]
    names = [*RESULT_SCHEMA.names, *TASK_SCHEMA.names, *STATUSES]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_each_public_name_is_in_the_manual():
    manual = "\n".join(PAGES.values())
    assert [
        name for name in [*pipeline.__all__, *solver.__all__] if not is_shown(manual, name)
    ] == []


def is_shown(text, name):
    return re.search(rf"(`|\bpipeline\.|\bsolver\.){name}\b", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_fit_the_signatures(page):
    packages = {"pipeline": pipeline, "solver": solver}
    for example in re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL):
        for call in ast.walk(ast.parse(textwrap.dedent(example))):
            match call:
                case ast.Call(ast.Attribute(ast.Name(package), name)) if package in packages:
                    keywords = {each.arg: each.value for each in call.keywords if each.arg}
                    signature = inspect.signature(getattr(packages[package], name))
                    options = signature.bind(*call.args, **keywords).arguments.get("options", {})
                    if name in COMMANDS:
                        known = {flag for names in flags_of(name) for flag in names}
                        assert {"--" + each.replace("_", "-") for each in options} <= known


def without_blocks(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def links_in(page):
    """Each as a file and an anchor, pictures included."""
    prose = re.sub(r"`[^`]*`", "", without_blocks(PAGES[page]))
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose)
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links_in(page):
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", without_blocks(file.read_text()), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_files_to_read_exist():
    named = re.findall(r"`((?:pipeline|solver)/\S+\.py)`", PAGES[ROOT / "docs" / "architecture.md"])
    assert len(named) > 10
    assert [name for name in named if not (ROOT / name).is_file()] == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert {*(ROOT / "docs").glob("*.md")} <= {file for file, _ in links_in(ROOT / "README.md")}
    linked = {file for page in PAGES for file, _ in links_in(page)}
    assert {*(ROOT / "docs" / "images").iterdir()} <= linked
