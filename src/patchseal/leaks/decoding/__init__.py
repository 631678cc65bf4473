"""From bytes to words: escapes, encodings, compression and line prefixes are undone."""
