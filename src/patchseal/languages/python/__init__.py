"""Reading Python source and tests."""
