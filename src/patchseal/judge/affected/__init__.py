"""Choosing the tests that a change can reach, so that the results of the others can be reused.

Invariants:

- Whatever is not understood reaches every test.
- A test is reused only if no mark in its footprint, or in a scope that it depends on, has changed.
- A run of some tests is believed only if it went as the choice foresaw. Otherwise the whole suite runs.
"""
