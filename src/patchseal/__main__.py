"""The entry point. Hooks run at every tool call, so nothing heavy is imported before it is needed."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help"}.isdisjoint(arguments):
        from patchseal.hooks.main import serve

        sys.exit(serve(arguments[1:]))
    try:
        from patchseal.cli.main import run

        sys.exit(run(arguments))
    except KeyboardInterrupt:
        # During the imports, or a second one while the first was being told.
        sys.exit(130)


if __name__ == "__main__":
    main()
