"""The jobs, as Python calls. `cli` gives each a command."""
