"""Reading what the experiments measured."""
