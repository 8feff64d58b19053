"""`export`: any input as text for another tool."""
