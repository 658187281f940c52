"""Loading an export and encoding with it."""
