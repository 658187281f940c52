"""An index of whole documents, which can be updated, filtered and searched for duplicates."""
