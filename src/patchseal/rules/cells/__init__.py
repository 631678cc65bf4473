"""What the runs show: the table of tests by cells, and how to read and report its rows."""
