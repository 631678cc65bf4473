"""Reading Python as if running it, without running it."""
