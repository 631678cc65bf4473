"""patchseal gathers its own evidence about a patch, and ships only the bytes a person approved."""
