"""Size limits, each well above real use. They keep memory bounded whatever a file holds."""

# The tokenizer ignores the rest of a longer sentence.
MAX_TOKENS = 512
MAX_SENTENCE_BYTES = 16_384

# A longer document continues as a new one, so that a file of any size can be streamed.
MAX_DOCUMENT_CHARACTERS = 4_000_000

# Past these, the input is refused.
MAX_RECORD_CHARACTERS = 16_000_000
MAX_WHOLE_FILE_CHARACTERS = 256_000_000

# Past these, a PDF or Word file is refused.
MAX_CONVERTED_BYTES = 500_000_000
MAX_CONVERSION_SECONDS = 60
MAX_CONVERSION_MEMORY = 2_000_000_000
