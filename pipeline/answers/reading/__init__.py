"""From what a solver or a model wrote, to moves in the strict notation.

An answer is marked, and holds only moves: nothing here picks moves out of prose. Nothing here sees
the board, so nothing can favour the reading that happens to be right. Every pattern is atomic or
bounded, which keeps the time linear in the text.
"""

from contextlib import suppress

from pipeline.answers.reading.cleaning import cleaned
from pipeline.answers.reading.errors import CutOff, SeveralAnswers, Unreadable
from pipeline.answers.reading.marks import marked_answer
from pipeline.answers.reading.moves import is_square
from pipeline.answers.reading.objects import with_json_answers_tagged
from pipeline.answers.reading.patterns import memoised
from pipeline.answers.reading.thoughts import with_first_mark, without_thoughts
from pipeline.answers.reading.turns import (
    MODEL_ROLES,
    last_written_turn,
    template_turn,
    without_tools,
)
from pipeline.answers.reading.whole import NO_SOLUTION, read_whole

__all__ = [
    "MODEL_ROLES",
    "NO_SOLUTION",
    "CutOff",
    "SeveralAnswers",
    "Unreadable",
    "is_one_move",
    "read_answer",
]


def read_answer(text: str, extract: bool = True) -> str:
    """The moves, or NO_SOLUTION. Raises Unreadable."""
    text = text.replace("\r\n", "\n") if "\r" in text else text
    said = without_tools(without_thoughts(cleaned(with_first_mark(template_turn(text)))))
    if not extract:
        whole = cleaned(text)
        answer = read_whole(whole)
        if said != whole and read_whole(said) != answer:
            raise Unreadable("it holds a thought or another's words, which --no-extract keeps")
        return answer
    said, earlier_turns = last_written_turn(said)
    if not said.strip() and text.strip():
        raise Unreadable("the model's own last turn says nothing")
    answer = _answer_in(said)
    for turn in earlier_turns:  # the model may have answered, and then made up another task
        other = answer
        with suppress(Unreadable):
            other = _answer_in(turn) or answer
        if other != answer:
            raise Unreadable("it gives one answer, and then goes on to another task")
    return answer


@memoised
def is_one_move(text: str) -> bool:
    """Or one square: an item of a list of moves, and not an answer by itself."""
    text = cleaned(text)
    if "answer" in text or "box" in text:
        return False
    try:
        return is_square(text) or len(read_whole(text).split()) == 1
    except Unreadable:
        return False


def _answer_in(turn: str) -> str:
    return marked_answer(with_json_answers_tagged(turn))
