"""From files to tokens: readers, sentence splitting, the tokenizer and word vectors."""
