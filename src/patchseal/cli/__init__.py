"""The command line: parse, call one workflow function, present."""
