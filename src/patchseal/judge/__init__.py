"""A request in, a verdict out. It knows no ledger and reads no environment variable."""
