"""The prepared corpus and the batches drawn from it."""
