"""Coding agents: their hook protocols, turns, transcripts and claims."""
