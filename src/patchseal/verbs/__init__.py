"""One module for each command. Together they are also the Python API."""
