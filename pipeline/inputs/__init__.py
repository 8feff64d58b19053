"""Boards from files as people save them, or from frames: find them, read them, decode them."""
