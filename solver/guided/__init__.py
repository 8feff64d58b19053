"""Searches guided by any estimate, such as a learned one. They find moves, and prove nothing."""
