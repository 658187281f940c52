"""From files, as people save them, to documents and rows."""
