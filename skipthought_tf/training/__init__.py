"""Fitting, distribution and checkpoints."""
