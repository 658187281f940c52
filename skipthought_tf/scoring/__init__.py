"""Scores encoders on benchmarks and on a user's own data, and compares methods over seeds."""
