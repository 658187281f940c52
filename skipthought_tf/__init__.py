"""Skip-thought sentence encoders: raw text in, a SavedModel out."""

__version__ = "0.1.0"
