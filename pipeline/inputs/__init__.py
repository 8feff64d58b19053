"""Boards from files as people save them: find the files, read them, decode the boards."""

from pipeline.inputs.decoding import Decoded, decode_boards
from pipeline.inputs.inspection import Inputs, inspect_inputs
from pipeline.inputs.source import Slice, Source
from pipeline.store.parts import GOAL_KEY

__all__ = ["GOAL_KEY", "Decoded", "Inputs", "Slice", "Source", "decode_boards", "inspect_inputs"]
