"""Plans, grants, targets, signatures and the executor."""
