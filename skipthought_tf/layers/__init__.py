"""Keras layers, and the fast ways of running them."""
