"""Fuzzing of every parser that the project wrote. `make fuzz` runs it for a bounded time."""
