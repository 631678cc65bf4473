"""What is particular to each test runner: how to find it, start it and read its results."""
