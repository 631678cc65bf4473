"""Pure functions from evidence to findings, one file a family. No I/O, no clock."""
