"""Whether the answer reached the agent before it wrote it."""
