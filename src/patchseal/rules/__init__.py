"""Pure functions from evidence to findings. `evidence` has the registry, and `codes/` a module for each."""
