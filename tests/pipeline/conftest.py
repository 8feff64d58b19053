import pytest
from click.testing import CliRunner

from pipeline.cli import knightshift as group
from tests.support.processes import Command


@pytest.fixture(scope="session", autouse=True)
def _no_cluster_of_the_user():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture
def knightshift():
    """Runs the command in this process; an exception that would be a traceback fails the test."""

    def run(*arguments, input=None):
        return CliRunner().invoke(group, list(map(str, arguments)), input, catch_exceptions=False)

    return run


@pytest.fixture
def start():
    """Starts the command as a process, of which nothing outlives the test."""
    commands = []

    def start(*arguments, **options):
        commands.append(Command(*arguments, **options))
        return commands[-1]

    yield start
    for command in commands:
        command.kill_family()
