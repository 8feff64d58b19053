"""Pruning for `flow`; docs/search.md has the arguments.

A *route* is the moves of a solution without their order. The cheapest flows are a route, but
usually one that cannot be played. A *flaw* shows that no order exists: an island, a spur, a failed
meeting, or a jump that is dead in a pattern. A *plan* fixes some jumps and closes others. The
searches here branch on the ways to repair a flaw, wherever on the board it lies, so they meet at
once an obstacle that a search by moves alone would find only at its leaves.
"""
