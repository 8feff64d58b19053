"""Finding a solution and shortening it, while the proof is under way. None of it proves."""
