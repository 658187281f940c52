"""A pretrained sentence transformer: BERT (Devlin et al., 2019), pooled as in Sentence-BERT.

`pretrained` reads a sentence-transformers folder into the two layers `tokenizer` and `encoder`.
Alone they are a backbone, which `batches` feeds. As a `base` they stand beside a model's own parts.
"""
