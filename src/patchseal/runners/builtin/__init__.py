"""One module for each test runner. Its name is the value of `[tests] runner`."""
