"""The entry point. Hooks run at every tool call, so nothing heavy is imported before it is needed."""

import sys


def main() -> None:
    from patchseal.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
