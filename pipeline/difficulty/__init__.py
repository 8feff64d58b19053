"""Difficulty datasets, and the census of a puzzle."""

from pipeline.difficulty.building import dataset
from pipeline.difficulty.counting import census

__all__ = ["census", "dataset"]
