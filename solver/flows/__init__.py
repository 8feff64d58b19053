"""Sets of jumps, and minimum-cost flows and minimum cuts over them."""
