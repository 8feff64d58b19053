"""One iteration of IDA*: a depth-first search within a bound, which can pause and go on."""

from typing import NamedTuple

from solver.board.geometry import Geometry, Moves, after_move, empties_of, is_goal, pack_move
from solver.heuristics.protocol import Heuristic
from solver.ida.transpositions import Transpositions, seen_no_deeper
from solver.jit import Array, Record, inline
from solver.jit.instructions import count, first, unsigned, without_first
from solver.results import SearchOutcome

FOUND, EXHAUSTED, PAUSED = range(3)
OVER_BUDGET = 3  # the search has used its node budget, and should restart
SHARE_EXHAUSTED = 4  # other workers have the rest of its tree


class _PlainFrame(Record):
    white: int
    black: int
    slack: int  # the bound, less the depth and the estimate
    targets: int  # the empty squares still to be filled; the lowest is in hand
    sources: int  # the knights still to be tried on that one
    source: int  # the move that led here
    target: int
    depth: int  # in frame 0 only: where a paused search goes on


class PlainSearch(NamedTuple):
    """Plain IDA*, under any heuristic."""

    geometry: Geometry
    heuristic: Heuristic
    seen: Transpositions
    path: Array[_PlainFrame]
    nodes_between_pauses: int  # at most

    def open_board(self, white: int, black: int) -> int:
        """Turns to a new board, and returns its estimate."""
        return self.heuristic.start(white, black)

    def begin(self, white: int, black: int, bound: int) -> None:
        root = self.path[0]
        root.white, root.black = white, black
        root.slack = bound - self.heuristic.start(white, black)
        root.source, root.depth = -1, -1

    def advance(self, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
        """Searches until `outcome.nodes_expanded` would pass `pause_at`.

        A search may report as FOUND any solution of up to `longest` moves, and is then resumed.
        """
        pause_at = min(pause_at, outcome.nodes_expanded + self.nodes_between_pauses)
        return _advance(self, outcome, pause_at)

    def copy_moves(self, moves: Moves, start: int) -> int:
        """Writes the solution just found from `start` on, and returns its length."""
        length = self.path[0].depth + 1
        for depth in range(length):
            frame = self.path[depth + 1]
            moves[start + depth] = pack_move(frame.source, frame.target)
        return length


def make_plain_search(
    geometry: Geometry,
    heuristic: Heuristic,
    seen: Transpositions,
    depths: int,
    nodes_between_pauses: int = 2**32,
) -> PlainSearch:
    return PlainSearch(geometry, heuristic, seen, _PlainFrame.many(depths), nodes_between_pauses)


@inline
def _list_sources(search: PlainSearch, frame: _PlainFrame, depth: int) -> int:
    """Lists the moves to the frame's lowest target; returns how many were looked at."""
    target = first(frame.targets)
    way_back = (target == frame.source) << frame.target  # the knight that just left, or none
    sources = search.geometry.neighbours[unsigned(target)] & (frame.white | frame.black) & ~way_back
    frame.sources = search.heuristic.worth_trying(
        depth, frame.white, frame.black, sources, target, frame.slack
    )
    return count(sources)


@inline
def _advance(search: PlainSearch, outcome: SearchOutcome, pause_at: int) -> int:
    geometry, path = search.geometry, search.path
    depth, expanded, generated = path[0].depth, outcome.nodes_expanded, outcome.nodes_generated
    if depth < 0:
        if expanded == pause_at:
            return PAUSED
        depth, expanded = 0, expanded + 1
        path[0].targets = empties_of(geometry, path[0].white, path[0].black)
        generated += _list_sources(search, path[0], 0)
    result = EXHAUSTED
    while depth >= 0:
        frame = path[unsigned(depth)]
        if not frame.sources:
            frame.targets = without_first(frame.targets)
            if frame.targets:
                generated += _list_sources(search, frame, depth)
            else:
                depth -= 1
            continue
        source, target = first(frame.sources), first(frame.targets)
        colour = frame.black >> source & 1
        slack = frame.slack - search.heuristic.move(depth, colour, source, target, frame.slack)
        white, black = after_move(frame.white, frame.black, source, target)
        if slack < 0:
            frame.sources = without_first(frame.sources)
            continue
        child = path[unsigned(depth + 1)]
        child.source, child.target = source, target
        if is_goal(geometry, white, black):
            result = FOUND
            break
        if expanded == pause_at:
            result = PAUSED
            break
        frame.sources = without_first(frame.sources)
        if len(search.seen.entries) and seen_no_deeper(search.seen, white, black, depth):
            continue
        child.white, child.black, child.slack = white, black, slack
        child.targets = empties_of(geometry, white, black)
        depth, expanded = depth + 1, expanded + 1
        generated += _list_sources(search, child, depth)
    path[0].depth, outcome.nodes_expanded, outcome.nodes_generated = depth, expanded, generated
    return result
