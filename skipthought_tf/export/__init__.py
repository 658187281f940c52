"""From Keras models to SavedModels and other formats."""
