"""Roles from evidence: how a tree uses a file can overrule what its name suggests.

A file that is named like source is on the test side if it defines tests, if the runner's settings name it,
or if only tests import it and it is not published. A small project's whole source may be imported by tests
alone, so the last also needs a sign that the file serves the tests and is not their subject.

A file that is named like part of the tests is source if it lies among the source, which imports it.
"""
