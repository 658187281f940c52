"""Using an export."""
