"""What the syntax of a file can tell."""
