"""The settings of `grade`."""

from dataclasses import dataclass

from pipeline.errors import UsageError
from pipeline.settings.options import flag, option
from pipeline.settings.search import Settings

# A limit on length or a chosen heuristic would only get in the way of finding the optimum.
NOT_FOR_GRADING = ("heuristic", "max_length", "pruning")
OF_ANSWERS = ("moves_column", "extract", "samples", "finish_column", "length_column")


@dataclass(frozen=True, kw_only=True)
class GradeSettings(Settings):
    """The options of `grade`."""

    moves_column: str | None = option(
        None, "Where the moves to be graded are.  [required]", metavar="NAME"
    )
    extract: bool = option(
        True, "Read the answer that a reply marks, or all its text as moves.  [default: extract]"
    )
    samples: bool = option(False, "The moves column holds a list of answers; grade each.")
    finish_column: str | None = option(
        None, "Why the model stopped.  [default: finish_reason or stop_reason]", metavar="NAME"
    )
    length_column: str | None = option(
        None, "Believe these optimal lengths, where there is no exact table.", metavar="NAME"
    )
    group_by: str | None = option(
        None, "Statistics for each value of this column, such as a model's name.", metavar="NAME"
    )

    def __post_init__(self) -> None:
        for name in NOT_FOR_GRADING:
            if getattr(self, name) != self.declared()[name].default:
                raise UsageError(f"grade has no setting {flag(name)}")
        super().__post_init__()
        if self.moves_column is None:
            raise UsageError(
                "--moves-column is required, so that an answer key is never graded by accident"
            )
