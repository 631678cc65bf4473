"""Recording what each test runs and reads, inside the project's interpreter.

Only the two plugins know of a test runner. Another runner needs `recorder.lead()` once, `begin_test` and
`end_test` around each test, `enter` and `leave` around set-up that tests share, and `save` at its end.

The modules here load in every Python process of a run, so they import little, and nothing of `typing`.
"""
