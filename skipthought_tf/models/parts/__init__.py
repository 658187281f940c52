"""The encoders that a backbone sets side by side."""
