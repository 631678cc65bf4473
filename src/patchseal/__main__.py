"""The entry point. Hooks run at every tool call, so nothing heavy is imported before it is needed."""

import atexit
import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help", "-v", "--verbose"}.isdisjoint(arguments):
        from patchseal.hooks.main import serve

        _exit(serve(arguments[1:]))
    # A command makes many objects and few reference cycles, so the collector may run less often.
    gc.set_threshold(200_000)
    try:
        if arguments[:1] == ["status"]:
            from patchseal.tree.watch import begin_in_current_folder

            begin_in_current_folder()
        from patchseal.cli.main import run

        _exit(run(arguments))
    except KeyboardInterrupt:
        # Ctrl-C during the imports, or a second one while the first was being reported.
        sys.exit(130)
    except (Exception, SystemExit) as error:
        # Even reporting the fault failed. Python would exit 1, which means "blocked".
        status = 2 if isinstance(error, MemoryError) else 3
        try:
            os.write(2, f"patchseal: could not run: {error!r}\n".encode(errors="replace"))
        finally:
            os._exit(status)


def _exit(status: int) -> None:
    """Exits without the interpreter's teardown, which takes as long as a small command's work."""
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:  # noqa: SIM105 (a hook has no time to import contextlib)
            stream.flush()
        except OSError:
            pass
    os._exit(status)


if __name__ == "__main__":
    main()
