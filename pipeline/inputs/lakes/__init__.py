"""Tables in a data lake, whose folders also hold dead files, deleted rows and old columns.

A table's own library says what it holds now. Its files are then read like any Parquet, so that
each worker reads its own row groups and needs no such library.
"""
