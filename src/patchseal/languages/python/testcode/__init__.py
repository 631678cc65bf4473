"""What tests check."""
