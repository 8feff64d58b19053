"""What datasets ask of a puzzle: boards by chance, counts of solutions, and estimates."""
