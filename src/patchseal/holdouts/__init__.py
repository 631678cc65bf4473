"""Hold-outs: seals, trials, and the audit for leaks."""
