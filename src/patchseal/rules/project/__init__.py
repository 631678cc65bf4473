"""What a project's files are: their roles, sections and tests, and where its code lies."""
