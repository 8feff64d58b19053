"""Runs a job's tasks: in this process, on a private Ray or on a cluster.

A command gives a `job` to the `runtime`, which picks one of the `pools` and starts the `driver`.
The driver makes `attempts` at the `tasks` of a schedule, such as `ranges` or `warm_up`, and its
`watchdog` finds those that are stuck. The `planner` sizes the ranges; a `worker` runs each task.
"""
