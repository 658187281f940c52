"""One folder for each model, and what they share.

A `Backbone` is a tokenizer and one or more `Part`s, and is what gets exported. An `Objective`
trains it. The classes take plain numbers: `assembly` and each folder's `build` make them from a
`Config`.
"""
