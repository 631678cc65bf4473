"""What `certify` adds to `check`: running the hold-outs, searching for them, and their past."""
