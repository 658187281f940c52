"""Reproduces Tang et al.'s Table 2, from training to the page of results."""
