"""A board as a task for a model, and the model's reply as moves, a verdict and a score."""
