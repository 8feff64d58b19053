"""`attempt`: a learned model guides a search, and its moves are graded."""
