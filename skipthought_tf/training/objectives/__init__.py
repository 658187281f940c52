"""What a backbone can be trained to do."""
