"""What the runs show: the table of tests by cells, and the findings that are read from it."""
