"""Keras layers. They take plain numbers, and know nothing of settings or of a corpus.

`cells` and `average_max_pooling` hold the papers' equations, and run on any Keras backend. The
others need TensorFlow.
"""
