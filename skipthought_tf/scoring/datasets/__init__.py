"""The examples that tasks score: where they come from, and how they are read."""
