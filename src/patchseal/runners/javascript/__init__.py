"""vitest, jest and `node --test`: their reporters, how each is started, and what it tells."""
