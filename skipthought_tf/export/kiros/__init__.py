"""Importing Kiros et al.'s released files."""
