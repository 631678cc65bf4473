"""Many suites in one repository: which there are, which a patch needs, and one result from all."""
