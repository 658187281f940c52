"""Finds, downloads and reads the examples that tasks score."""
