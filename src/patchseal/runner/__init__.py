"""Running a project's tests in a private copy or a sandbox."""
