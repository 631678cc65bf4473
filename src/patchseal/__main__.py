"""The entry point. Hooks run at every tool call, so nothing heavy is imported before it is needed."""

import gc
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help"}.isdisjoint(arguments):
        from patchseal.hooks.main import serve

        sys.exit(serve(arguments[1:]))
    # A command makes many objects and few cycles, so looking for those is put off.
    gc.set_threshold(200_000)
    try:
        if arguments[:1] == ["status"]:
            from patchseal.workflow.context.head_start import begin_looking

            begin_looking()
        from patchseal.cli.main import run

        status = run(arguments)
        gc.freeze()
        sys.exit(status)
    except KeyboardInterrupt:
        # During the imports, or a second one while the first was being told.
        sys.exit(130)


if __name__ == "__main__":
    main()
