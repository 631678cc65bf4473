"""One module for each finding code. Each has a function `check`, marked with `@rule`."""
