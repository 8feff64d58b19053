"""Shows that a board of plain knights has no solution, by visiting every board that it can reach.

It takes the knight's graph from the checker of certificates, and nothing from the search.
"""

from collections.abc import Generator, Iterator, Sequence

from solver.certificates import NoProof
from solver.certificates.check import EMPTY, Board, Graph, read_board

MOST_BOARDS = 2**21  # the search calls a board unsolvable after no more visits than these
_BOARDS_BETWEEN_PAUSES = 4096


def fewest_moves(board_text: str, goal_text: str) -> Generator[None, None, int | None]:
    """None if there is no solution. It yields now and then, and raises NoProof for too many boards.

    No knight leaves its component of the graph, so each component is a puzzle of its own.
    """
    board, goal = read_board(board_text), read_board(goal_text)
    graph = Graph(board)
    components = sorted(_components(graph), key=len)
    if any(
        sorted(map(board.__getitem__, c)) != sorted(map(goal.__getitem__, c)) for c in components
    ):
        return None
    total, too_large = 0, None
    for squares in components:
        try:
            if (moves := (yield from _visit(graph, squares, board, goal))) is None:
                return None
            total += moves
        except NoProof as error:  # another component may still decide
            too_large = error
    if too_large:
        raise too_large
    return total


def _components(graph: Graph) -> Iterator[list[str]]:
    left = set(graph.leaving)
    while left:
        left.remove(start := min(left))
        component = [start]
        for square in component:
            found = left & {jump.target for jump in graph.leaving[square]}
            component += sorted(found)
            left -= found
        yield component


def _visit(
    graph: Graph, squares: Sequence[str], board: Board, goal: Board
) -> Generator[None, None, int | None]:
    """Breadth first. A board is an integer, with two bits a square: 0 if empty, else 1 or 2."""
    unit = {square: 4**place for place, square in enumerate(squares)}
    sources = {unit[at]: {unit[jump.source] for jump in graph.entering[at]} for at in squares}
    start, end = (
        sum(unit[at] * (int(each[at]) + 1) for at in squares if each[at] != EMPTY)
        for each in (board, goal)
    )
    units, previous, layer, moves, seen = sum(unit.values()), set[int](), {start}, 0, 1
    while layer and end not in layer:
        following = set[int]()
        for number, state in enumerate(layer):
            if number % _BOARDS_BETWEEN_PAUSES == 0:
                yield
                if seen + len(following) > MOST_BOARDS:
                    raise NoProof(
                        f"it is called unsolvable, but reaches over {MOST_BOARDS:,} boards"
                    )
            empties = units & ~(state | state >> 1)
            while empties:
                empties -= (target := empties & -empties)
                for source in sources[target]:
                    if knight := state // source & 3:
                        following.add(state + knight * (target - source))
        # Moves can be undone, and each changes the parity, so only the layer before can recur.
        previous, layer = layer, following - previous
        moves, seen = moves + 1, seen + len(layer)
    return moves if layer else None
