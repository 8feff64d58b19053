"""`verify`: checks of a folder that share no code with the search."""
