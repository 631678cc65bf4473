"""Grading as other evaluation frameworks call it. Each module imports only its own framework."""
