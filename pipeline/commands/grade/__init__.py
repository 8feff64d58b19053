"""`grade`: verdicts on another solver's answers."""
