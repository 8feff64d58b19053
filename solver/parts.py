"""A part of the decision search's tree, as the list of decisions that leads to it: a guiding path.

A decision says something of one jump, or denies it. It is *open* while its opposite is still to be
searched. So `A* B C*`, where a star marks the open ones, stands for `A B C`, `A B not-C` and
`not-A`. That is also all that a paused search has left to do.
"""

Part = tuple[int, ...]
WHOLE: Part = ()

# A decision's bits. The lowest nine are the jump: its direction, and then its source.
COLOUR_SHIFT, KIND_SHIFT = 9, 10
DENIED, OPEN = 1 << 12, 1 << 13
# The kinds: the jump is the next move from the start, or from the goal, or is made at some time.
NEXT_FROM_START, NEXT_FROM_GOAL, AT_SOME_TIME = range(3)


def halves(part: Part) -> list[Part]:
    """Deals the open decisions to two parts in turn, so that each gets large and small subtrees."""
    opens = [at for at, decision in enumerate(part) if decision & OPEN]
    if not opens:
        return [part]
    kept, given = list(part), list(part)
    for at in opens[::2]:
        kept[at] ^= OPEN
    for at in opens[1::2]:
        given[at] ^= OPEN
    last = opens[::2][-1]
    return [tuple(kept), (*given[:last], given[last] ^ OPEN ^ DENIED)]
