"""How a task turns sentence vectors into a score."""
