"""The proof's form of a transposition table: a case is closed if other moves reach its board."""

from solver.certificates.check import EMPTY, Board, Case

Moves = tuple[str, ...]

_MOST_BOARDS = 50_000


def _text(board: Board) -> str:
    return "".join(board.values())


class Shortcuts:
    """The best moves known from the board to each other board, and from each to the goal."""

    def __init__(self) -> None:
        self._best: dict[str, dict[str, Moves]] = {"first": {}, "last": {}}

    def better_moves(self, case: Case, end: str) -> Moves | None:
        """Moves that beat the case's at this end. If none is known, its own are remembered."""
        board, own = (
            (case.board, case.first_moves) if end == "first" else (case.goal, case.last_moves)
        )
        best = self._best[end].get(_text(board), own)
        if (len(best), best) < (len(own), own):
            return best
        self._best[end][_text(board)] = own
        return None

    def search_breadth_first(self, case: Case) -> bool:
        """Finds the best first moves to every board in reach, unless there are too many boards."""
        squares, best = list(case.board), self._best["first"]
        jumps = [
            (name[1:], squares.index(jump.source), squares.index(jump.target))
            for name, jump in case.graph.jumps.items()
            if jump.colour == "0"
        ]
        queue = [_text(case.board)]
        best[queue[0]] = ()
        for board in queue:  # in alphabetical order of the moves, since the jumps are in it
            if len(best[board]) >= case.moves_left or len(queue) > _MOST_BOARDS:
                break
            for move, source, target in jumps:
                if board[target] == EMPTY and board[source] != EMPTY:
                    cells = list(board)
                    cells[source], cells[target] = EMPTY, board[source]
                    if (following := "".join(cells)) not in best:
                        best[following] = (*best[board], move)
                        queue.append(following)
        return len(queue) <= _MOST_BOARDS
