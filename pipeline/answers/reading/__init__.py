"""From what a solver or a model wrote, to moves in the strict notation.

Nothing here sees the board, so nothing can favour the reading that happens to be right. Every
pattern is atomic or bounded, which keeps the time linear in the text.
"""

from pipeline.answers.reading.cleaning import cleaned, with_first_mark, without_thoughts
from pipeline.answers.reading.extraction import final_answer
from pipeline.answers.reading.whole import NO_SOLUTION, Unreadable, read_whole

__all__ = ["NO_SOLUTION", "Unreadable", "read_answer"]


def read_answer(text: str, extract: bool = False) -> str:
    """The moves, or NO_SOLUTION. Raises Unreadable."""
    text = cleaned(with_first_mark(text))
    said = without_thoughts(text)
    if extract:
        return final_answer(said)
    if said != text:
        raise Unreadable("it holds a model's thinking, which only --extract leaves out")
    return read_whole(text)
