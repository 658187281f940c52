"""Evaluation of anything that has an `encode` method."""
