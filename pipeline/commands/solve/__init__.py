"""What `solve` and `retry` share: the result columns, the search job and the summary."""
