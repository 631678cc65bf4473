"""The probe: copied out as `patchseal_probe` and run in the judged project's interpreter.

It must work on Python 3.9 with pytest 7, and imports only the standard library and pytest.
"""
