"""`dataset`: boards at every length, labelled and split."""
