"""Reading an agent's final message for the edits that it shows or names."""
