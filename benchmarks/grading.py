"""What a training loop pays for its rewards."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pipeline
import solver
from benchmarks.harness import Figure, Harness, reference_boards, require

_COMPLETIONS, _BYTES = 512, 1024
_ENDINGS: dict[str, Callable[[tuple[str, ...]], str]] = {
    "in answer tags": lambda moves: f"<answer>{' '.join(moves)}</answer>",
    "after a label": lambda moves: f"Final answer: {', '.join(moves)}.",
    "as a numbered list": lambda moves: (
        "Answer:\n"
        + "\n".join(f"{number}. {move[:2]} to {move[2:]}" for number, move in enumerate(moves, 1))
    ),
}


def rewards(harness: Harness) -> Iterator[Figure]:
    boards = reference_boards("classic")[:_COMPLETIONS]
    solutions = [solver.solve(board).moves or () for board in boards]
    solving = _best_seconds(lambda: [solver.solve(board) for board in boards])
    for form, ending in _ENDINGS.items():
        texts = [f"{_reasoning(moves)}\n\n{ending(moves)}"[-_BYTES:] for moves in solutions]
        require(set(pipeline.reward(texts, boards)) == {1}, f"an answer {form} was misread")
        seconds = _best_seconds(partial(pipeline.reward, texts, boards))
        yield Figure(
            f"`reward`, {_COMPLETIONS} classic completions of 1 KB, {form}",
            f"{seconds * 1e3:.1f} ms",
            f"`solver.solve` on each board: {solving * 1e3:.1f} ms",
            f"{seconds / solving:.2f}",
        )


def goals_in_turn(harness: Harness) -> Iterator[Figure]:
    """Calls that alternate between goals or limits, against the same calls grouped."""
    boards = reference_boards("classic")[:64]
    goals = boards[:3]  # any classic board is a goal with a table of its own
    texts = ["<answer>a1b3</answer>"] * len(boards)
    for goal in goals:
        solver.solve(goal, goal)

    def reward(goal: Any) -> None:
        pipeline.reward(texts, boards, goal)

    works: dict[str, tuple[Callable[[Any], object], Sequence[object]]] = {
        f"`reward` of {len(boards)} completions, 3 goals in turn": (reward, goals),
        "`solver.solve`, 3 goals in turn": (partial(solver.solve, boards[-1]), goals),
        "`solver.solve`, 6 values of `max_length` in turn": (
            lambda most: solver.solve(boards[-1], max_length=most),
            range(40, 46),
        ),
    }
    for name, (work, values) in works.items():
        grouped = [value for value in values for _ in range(20)]
        mixed, plain = (_seconds_a_call(work, calls) for calls in ([*values] * 20, grouped))
        yield Figure(
            name, f"{mixed * 1e3:.2f} ms", f"grouped: {plain * 1e3:.2f} ms", f"{mixed / plain:.2f}"
        )


def _seconds_a_call(work: Callable[[Any], object], values: Sequence[object]) -> float:
    return _best_seconds(lambda: list(map(work, values))) / len(values)


def _reasoning(moves: tuple[str, ...]) -> str:
    return 4 * "".join(f"What about {move}? That would leave a gap behind it. " for move in moves)


def _best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)
