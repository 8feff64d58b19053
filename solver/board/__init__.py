"""The puzzle, and its boards and moves as numbers and as text."""
