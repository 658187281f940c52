"""The Keras model that is trained and exported: its layers, parts and presets."""
