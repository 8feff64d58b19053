"""The exact table: numbering every board, building the table, and walking down it."""
