"""From boards and limits to results."""
