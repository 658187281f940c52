"""The index over an export."""
