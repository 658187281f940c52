"""`skipthought serve`: a read-only HTTP shell over a model and an index."""
