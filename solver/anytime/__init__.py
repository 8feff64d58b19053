"""`flow`'s whole search: the proof, and beside it two ways to find solutions that prove nothing."""
