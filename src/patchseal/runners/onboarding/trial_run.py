"""What one trial run of a project's tests says will get in the way of later verdicts."""

from collections.abc import Iterator, Mapping

from patchseal.model.outcomes import Run
from patchseal.model.readiness import SetupWarning
from patchseal.model.text import counted, listed

NO_SANDBOX = SetupWarning(
    "unsandboxed",
    "bubblewrap does not work here, so tested code can read hold-outs and state, and hold-outs run with "
    "the network.",
    "Install bubblewrap and allow user namespaces, or certify on a host that has them.",
)


def warnings_from(run: Run, timeout: float) -> Iterator[SetupWarning]:
    if run.forged:
        yield SetupWarning("harness-tampered", f"{run.forged}.", "Remove the hook that rewrites outcomes.")
    if run.incomplete:
        remedy = run.remedy or "Correct `[tests]` in the configuration, and try again."
        yield SetupWarning("run-incomplete", run.incomplete, remedy)
    elif run.ran_nothing and not run.unloadable:
        seen = f"All {counted(len(run.cases), 'test')} skipped" if run.cases else "No tests were collected"
        remedy = "Add a test, or point the runner at the ones that there are."
        yield SetupWarning("no-tests-ran", f"{seen}, so every patch will be blocked.", remedy)
    if run.unloadable:
        error = next(iter(run.unloadable.values()))
        remedy = "Install the project's dependencies. If it must be built first, set `[tests] build`."
        yield SetupWarning(
            "collection-error", f"Does not load: {listed(list(run.unloadable))} ({error})", remedy
        )
    if failing := [t for t, case in run.cases.items() if case.outcome == "fail" and t not in run.unloadable]:
        yield SetupWarning(
            "still-failing",
            f"{counted(len(failing), 'test')} already failing: {listed(failing)}",
            "Name those that a task must fix with `start --expect`. If they fail only in a private copy, "
            "set `[tests] in_place = true`.",
        )
    if not run.incomplete and run.seconds > timeout / 2:
        message = f"The tests took {run.seconds:.0f} s of the {timeout:g} s that they may."
        yield SetupWarning("slow-suite", message, "Raise `[tests] timeout`.")


def imported_from_elsewhere(origins: Mapping[str, str]) -> SetupWarning:
    """`origins` are the project's modules that its Python, left to itself, finds outside the work tree."""
    places = listed([f"{name} from {origin}" for name, origin in origins.items()])
    return SetupWarning(
        "wrong-tree",
        f"This environment imports another clone or an installed copy: {places}. patchseal redirects such "
        "imports, but the agent's own runs, and tests that start Python with a cleared environment, miss "
        "the patch.",
        "Run `pip install -e .` here, in an environment of this work tree's own.",
    )
