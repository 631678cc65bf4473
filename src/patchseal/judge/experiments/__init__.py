"""Evidence from running the changed Python code on more than the tests give it.

Invariants:
- While cell D runs, the probe only records. Every other call is made in the sandbox, or not at all.
- What the probe stored as pickles is opened only in the sandbox. Only JSON comes back.
- A changed function that could not be compared is reported as not checked, with the reason.
"""
