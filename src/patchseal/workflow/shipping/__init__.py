"""What `plan`, `approve` and `release` share: plans, targets, and whether a grant still holds."""
