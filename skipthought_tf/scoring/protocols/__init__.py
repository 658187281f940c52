"""Turns sentence vectors into scores, with one module for each kind of task."""
