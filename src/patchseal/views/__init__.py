"""Tasks, plans and the queue, read from the ledger."""
