"""Benchmarks: the same boards, solved under several settings and compared fairly."""

from pipeline.commands.bench.running import bench

__all__ = ["bench"]
