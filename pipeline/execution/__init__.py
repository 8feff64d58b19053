"""Runs a job over ranges of rows: in this process, on a private Ray or on a cluster.

A command gives a `job` to the `runtime`, which picks one of the `pools` and starts the `driver`.
The driver asks its schedule, `ranges`, for tasks. The `planner` sizes them; a `worker` runs each.
"""
