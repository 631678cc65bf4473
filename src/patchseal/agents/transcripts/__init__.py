"""Readers for coding agents' transcripts, one an agent."""
