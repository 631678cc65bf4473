"""What each file of a project is for."""
