"""Python that interferes with the run."""
