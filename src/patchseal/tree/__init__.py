"""Snapshots of a work tree, their stored bytes, private copies, diffs and git."""
