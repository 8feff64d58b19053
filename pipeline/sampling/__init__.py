"""Boards of each length, and their number, for goals that have no table. See docs/census.md."""

from pipeline.sampling.sampler import Drawn, LengthSampler, Shortfall

__all__ = ["Drawn", "LengthSampler", "Shortfall"]
