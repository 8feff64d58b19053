"""IDA*: raising the bound, one iteration, transpositions, and proofs of unsolvability."""
