"""What `init` works out: the project's runner, a command for it, and what will get in the way."""
