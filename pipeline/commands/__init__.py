"""One module or package for each command, and what only commands share."""
