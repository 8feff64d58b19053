"""Statistics of runs, gathered a batch at a time, for benchmarks and reports."""
