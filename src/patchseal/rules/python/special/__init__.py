"""Source that is written for the tests."""
