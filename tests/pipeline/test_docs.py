"""Keeps docs/ in step with the commands."""

import re

import click
import pytest

import pipeline
from pipeline.cli import COMMANDS, knightshift
from pipeline.execution.task_log import TASK_SCHEMA
from pipeline.store.schema import RESULT_SCHEMA, STATUSES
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


def test_each_public_name_exists():
    assert all(callable(getattr(pipeline, name)) for name in pipeline.__all__)
