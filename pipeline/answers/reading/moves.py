"""The ways to spell a move."""

import re
from itertools import pairwise
from operator import add, eq, itemgetter

from pipeline.answers.reading.patterns import any_of, many, memoised

_SQUARE = r"[a-z](?:[1-9][0-9]|[0-9])(?![0-9])"
_ARROW = r"(?:to|\\[a-z]+|[-‐-―−=~>→⇒↦⟶⟹➔-➾\ufe0f]+)"
ENDS = "from to start end source target destination src dst"
_LINK = many(  # between the two squares of a move
    r"\\(?:[a-z]+|[:;!])",
    r"[^\w\n.:;?!]",
    r"(?<=,)\r?\n",
    rf"(?:\n[ \t]*+)?{any_of(ENDS)}(?:_?square)?[\"'* ]*+:?",
    any_of("x into onto at on the empty square position moves? moved jumps? go(?:es)? can will"),
    any_of("black white"),
)
# A move, or several that nothing parts: a2c1, Na2xc1, a2c1c2a1, a3 -> b1 -> c3, ["a2", "c1"].
# It starts at the first digit and looks back for the letter, since digits are far sooner found.
# A piece's letter may come before that.
_MENTION = re.compile(
    rf"""([0-9] (?<=[a-z].)
    (?: (?<![a-z0-9]..) | (?<=[^a-z0-9][wbnkqr]..) | (?<=[^a-z0-9][wb][nbkqr]..) )
    (?> (?<!0)[0-9] | ) (?:
        (?:[x:;_]|to|\.{{1,3}})?{_SQUARE} (?:{_SQUARE}{_SQUARE})*
        | (?:(?-x: *{_ARROW} *){_SQUARE}){{2,}}
        | (?-x:{_LINK}) (?:(?<=[->→])[nbkqr])?? {_SQUARE} (?!\ to\ {_SQUARE})
    )) (?![a-z0-9])""",
    re.VERBOSE,
)
_LAST, _ALL_BUT_LAST = itemgetter(-1), itemgetter(slice(-1))
_SQUARES = re.compile(f"({_SQUARE})")
# It too starts at the digit. The x3 of 3x3 is no square.
_ANY_RANK = re.compile(r"[0-9](?<=[a-z].)(?<![0-9]x.)(?>(?<!0)[0-9]|)(?![0-9])")
_BACKWARDS = re.compile(
    r"(?!.*(?:to|>))(?=.*(?:from|source|src|start|<[-=]|[←⟵⇐]|leftarrow))", re.DOTALL
)
_PLAIN = re.compile(
    r"(?:[a-z][0-9][a-z][0-9],? )*+[a-z][0-9][a-z][0-9]"  # the commonest case, which is quicker
    rf"|(?>(?:{_SQUARE}{_SQUARE}(?:, | |,?\n|,))*){_SQUARE}{_SQUARE}"
)
_PLAIN_LIST = re.compile(  # numbered, as JSON, or a square to a line
    rf"(?:[0-9]++\. {_SQUARE}(?: to | ?-> ?| ?→ ?|-|){_SQUARE}\s*+)++"
    rf"""|\[(?:\s*+"{_SQUARE}{_SQUARE}",?)++\s*+\],?"""
    rf"|(?:{_SQUARE}\s++{_SQUARE}\s*+)++"
)


def is_square(text: str) -> bool:
    return bool(_SQUARES.fullmatch(text))


def squares_in(text: str) -> set[str]:
    """Also those that are part of no move that can be read, as in Nc1."""
    return {text[rank.start() - 1 : rank.end()] for rank in _ANY_RANK.finditer(text)}


def names_a_square(text: str) -> bool:
    return bool(_ANY_RANK.search(text))


def mentions_in(text: str) -> tuple[list[str], list[str]]:
    """The stretches that spell moves, and the gaps: one before each, and one after the last."""
    parts = _MENTION.split(f"\n{text}")
    heads = parts[:-1:2]  # each a gap, and then the first letter of a mention
    return list(map(add, map(_LAST, heads), parts[1::2])), [*map(_ALL_BUT_LAST, heads), parts[-1]]


@memoised
def moves_in(mention: str) -> str:
    parts = _SQUARES.split(mention)
    squares, links = parts[1::2], set(parts[2:-1:2])
    if len(squares) == 2 and _BACKWARDS.match(parts[2]):
        squares.reverse()
    steps = list(pairwise(squares))
    is_path = all(map(_is_jump, steps)) or all(map(_is_slide, steps))
    is_one_piece = len(links) == 1 and any(links) and is_path
    starts = range(len(squares) - 1) if is_one_piece else range(0, len(squares), 2)
    return " ".join("".join(squares[at : at + 2]) for at in starts)


def _is_jump(squares: tuple[str, str]) -> bool:
    files, ranks = _distances(*squares)
    return files * ranks == 2


def _is_slide(squares: tuple[str, str]) -> bool:
    """Along a row, a column or a diagonal."""
    files, ranks = _distances(*squares)
    return files + ranks > 0 and (files == ranks or not files * ranks)


def _distances(source: str, target: str) -> tuple[int, int]:
    return abs(ord(source[0]) - ord(target[0])), abs(int(source[1:]) - int(target[1:]))


def joined(mentions: list[str]) -> str:
    return " ".join(map(moves_in, mentions))


def without_echoes(mentions: list[str], gaps: list[str]) -> tuple[list[str], list[str]]:
    """A move that is said again in another spelling, as in "a2c1 (a2 to c1)", is one move.

    It gives the other mentions, and the gaps between them.
    """
    moves = list(map(moves_in, mentions))
    if not any(map(eq, moves, moves[1:])):
        return mentions, gaps[1:-1]
    kept = [
        at
        for at, move in enumerate(moves)
        if not at or move != moves[at - 1] or mentions[at] == mentions[at - 1]
    ]
    return [mentions[at] for at in kept], [gaps[at] for at in kept[1:]]


def read_plain(text: str) -> str | None:
    """Moves or squares, and nothing else. For the commonest answers, this is a short cut."""
    if _PLAIN.fullmatch(text := text.strip()):
        return " ".join(text.replace(",", " ").split())
    squares = _SQUARES.findall(text) if _PLAIN_LIST.fullmatch(text) else []
    return " ".join(map(add, squares[::2], squares[1::2])) or None
