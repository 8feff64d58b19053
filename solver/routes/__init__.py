"""Pruning for `flow`; docs/search.md has the arguments.

A *route* is the moves of a solution without their order. The cheapest flows are a route, but
usually one that cannot be played. A board is pruned if no route within the bound is free of two
kinds of *flaw*, each of which shows that no order exists. The planner decides that by branching
on the ways to repair a flaw, wherever on the board it lies, so it meets at once an obstacle that
a search by moves would find only at its leaves.
"""
