"""Quick-Thoughts with bags of words beside it, which is the default preset."""
