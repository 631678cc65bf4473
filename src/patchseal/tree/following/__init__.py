"""Telling other people's commits from the agent's, and moving a baseline by the former alone."""
