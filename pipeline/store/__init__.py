"""Output folders: locked, resumable, and never emptied unless this tool wrote them."""
