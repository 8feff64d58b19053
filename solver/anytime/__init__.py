"""`flow`'s whole search: the proof, and beside it the finding and shortening of a solution."""
