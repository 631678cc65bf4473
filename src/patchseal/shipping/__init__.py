"""Shipping: plans, grants, signatures and targets."""
