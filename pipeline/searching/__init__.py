"""What the commands that search share: their course, their searchers and their rows."""
