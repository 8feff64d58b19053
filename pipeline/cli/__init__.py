"""The `knightshift` command."""

import os
import sys
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

import click
from click.shell_completion import CompletionItem

from pipeline.cli import interrupts
from pipeline.errors import KnightshiftError, UsageError
from pipeline.terminal import notify, notify_once


class _Entry(NamedTuple):
    module: str  # whose function of the command's name defines it, and imports its code
    summary: str


COMMANDS = {
    "solve": _Entry("solving", "Solve every board of the inputs, on Ray."),
    "retry": _Entry("solving", "Search a run's unfinished boards again."),
    "verify": _Entry("checking", "Check a run without the search code."),
    "generate": _Entry("solving", "Write random boards, or every board, as Parquet."),
    "dataset": _Entry("datasets", "Build a graded difficulty dataset."),
    "grade": _Entry("grading", "Judge someone else's solutions."),
    "attempt": _Entry("attempts", "Search with a learned model, and grade its moves."),
    "export": _Entry("checking", "Write judge input, CSV, JSON Lines, PDDL or certificates."),
    "census": _Entry("census", "Count the boards at each optimal length."),
    "bench": _Entry("reporting", "Compare heuristics and worker counts on the same boards."),
    "report": _Entry("reporting", "Summarise a run, a dataset, grades or a benchmark."),
    "show": _Entry("solving", "Solve one board and draw its moves."),
    "judge": _Entry("solving", "Answer the SCOI or UVa contest problem."),
}

BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def _fail(message: str, exit_code: int) -> NoReturn:
    notify(message)
    sys.exit(exit_code)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from pipeline.cli import options  # not sooner, so that --help is quick

        define = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name].module}"), cmd_name)
        run, parameters = define()
        command = click.Command(cmd_name, callback=run, params=parameters, help=define.__doc__)
        options.add_completions(command)
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Click's own would import every command."""
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        items = [CompletionItem(name, help=COMMANDS[name].summary) for name in names]
        return items + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, and turn each expected failure into a message and an exit code."""
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt as interrupt:
            interrupts.say_interrupted(getattr(interrupt, "__notes__", []))
            sys.exit(interrupts.INTERRUPTED)
        except BrokenPipeError:
            # Otherwise Python complains again as it flushes on the way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(BROKEN_PIPE)
        except (KnightshiftError, OSError) as error:
            message = "\n".join([f"Error: {error}", *getattr(error, "__notes__", [])])
            _fail(message, getattr(error, "exit_code", KnightshiftError.exit_code))
        except MemoryError as error:
            _fail(f"Error: out of memory. {error}", KnightshiftError.exit_code)
        except ValueError as error:
            from solver.board.puzzle import BoardError, KnightsOnly
            from solver.exact import TableTooLarge

            if not isinstance(error, BoardError | KnightsOnly | TableTooLarge):
                raise
            _fail(f"Error: {error}", UsageError.exit_code)
        return result


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="knightshift", prog_name="knightshift")
def knightshift() -> None:
    """Optimal solutions to knight-swapping puzzles, one board or millions."""
    from solver.jit import announce_compiling  # not sooner, so that --help loads no Numba

    announce_compiling(notify_once)


def main() -> None:
    interrupts.install()
    knightshift(prog_name="knightshift")
