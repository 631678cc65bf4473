"""Where tests run: copies, the sandbox, processes and remembered results."""
