"""Where a verb runs: the state folder, the ledger, the work tree, the project and the person."""
