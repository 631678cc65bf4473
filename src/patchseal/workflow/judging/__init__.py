"""What `start`, `check` and `certify` share: tasks, the cells of a patch, and verdicts."""
