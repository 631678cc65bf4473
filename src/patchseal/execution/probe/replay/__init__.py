"""Replays recorded calls, and their neighbours, on both sides of a patch. It runs only in the sandbox."""
