"""Append-only, hash-chained events in SQLite or PostgreSQL."""
