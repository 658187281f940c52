"""The jobs that span several stages, one for each command that needs them."""
