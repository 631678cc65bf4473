"""Choosing affected tests by the import graph, for runners that record no footprints. This is pure."""
