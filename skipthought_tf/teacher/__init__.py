"""A pretrained transformer, asked once for vectors that a student then learns from."""
