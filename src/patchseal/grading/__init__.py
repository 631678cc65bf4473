"""Many patches at once: tasks and predictions in, one row for each prediction out."""
