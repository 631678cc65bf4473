"""Frozen values: digests, findings and their catalogue, outcomes, configuration, errors."""
