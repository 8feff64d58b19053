"""`solve` and `retry`, which differ only in where their rows come from."""
