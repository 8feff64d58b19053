"""Sets of jumps, and the minimum-cost flow over them."""
