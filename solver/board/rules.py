"""The rules that a goal may end in, each after a `+`, as in `guarini+white-first`."""

from dataclasses import dataclass, replace

WHITE, BLACK = 0, 1
COLOURS = ("white", "black")

# Rows down and columns right. Direction 7 - d is the reverse of direction d.
JUMPS = ((-2, -1), (-2, 1), (-1, -2), (-1, 2), (1, -2), (1, 2), (2, -1), (2, 1))
_DIAGONAL = ((-1, -1), (-1, 1), (1, -1), (1, 1))
_STRAIGHT = ((-1, 0), (0, -1), (0, 1), (1, 0))

KNIGHT = "knight"
DIRECTIONS = {
    KNIGHT: JUMPS,
    "bishop": _DIAGONAL,
    "rook": _STRAIGHT,
    "queen": _DIAGONAL + _STRAIGHT,
    "king": _DIAGONAL + _STRAIGHT,
}
SLIDERS = ("bishop", "rook", "queen")

_PIECES = tuple(piece for piece in DIRECTIONS if piece != KNIGHT)
_TURNS = tuple(f"{colour}-first" for colour in COLOURS)
_NO_ATTACK = "no-attack"
_ALL_RULES = (
    f"A goal may end in at most one of +{', +'.join(_PIECES)} (the pieces are knights otherwise), "
    f"at most one of +{' and +'.join(_TURNS)}, and +{_NO_ATTACK}"
)


class BoardError(ValueError):
    """The text is not a goal, or not a board of the puzzle."""


@dataclass(frozen=True)
class Rules:
    """By default, knights that move in any order."""

    piece: str = KNIGHT
    to_move: int | None = None  # a colour, if the colours take turns
    no_attack: bool = False

    @staticmethod
    def parse(text: str) -> "Rules":
        """From what follows a goal's board: nothing, or text that starts with +."""
        names = list(dict.fromkeys(name.strip().lower() for name in text.split("+")[1:]))
        pieces = [name for name in names if name in DIRECTIONS]
        turns = [_TURNS.index(name) for name in names if name in _TURNS]
        unknown = [name for name in names if name not in (*_PIECES, *_TURNS, _NO_ATTACK)]
        if len(pieces) > 1:
            fault = f"mixed pieces ({' and '.join(pieces)}) are not supported"
        elif unknown:
            fault = f"there is no rule {unknown[0][:40]!r}"
        elif len(turns) > 1:
            fault = f"the rules {' and '.join(_TURNS)} contradict each other"
        else:
            return Rules(next(iter(pieces), KNIGHT), next(iter(turns), None), _NO_ATTACK in names)
        raise BoardError(f"{fault}. {_ALL_RULES}")

    def __str__(self) -> str:
        """As they follow a stored goal, always in this order."""
        piece = "" if self.piece == KNIGHT else f"+{self.piece}"
        turn = "" if self.to_move is None else f"+{_TURNS[self.to_move]}"
        return piece + turn + f"+{_NO_ATTACK}" * self.no_attack

    @property
    def has_turns(self) -> bool:
        return self.to_move is not None

    def after(self, moves: int) -> "Rules":
        return self if self.to_move is None else replace(self, to_move=(self.to_move + moves) % 2)
