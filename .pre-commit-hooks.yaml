- id: patchseal
  name: patchseal
  description: Run the tests as they were at HEAD on the code that is about to be committed.
  entry: patchseal pre-commit
  language: python
  # pre-commit names no deleted file, and deleting a test is a change like any other.
  always_run: true
  pass_filenames: false
  # Findings for review do not fail the hook, and should be seen all the same.
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
