"""The manual's table of what each runner allows: `python -m patchseal.render.runners PAGE` renews it."""

import sys
from pathlib import Path

from patchseal.model.config import RUNNER_NAMES
from patchseal.model.verdict import CAPABILITIES
from patchseal.runners.runner import runner_named

_BEGIN = "<!-- Made from the runners' own capabilities by `make docs`. -->\n"
_END = "<!-- End of the table. -->\n"


def runners_table() -> str:
    rows = [["patchseal can", *(f"`{name}`" for name in RUNNER_NAMES)], ["---"] * (1 + len(RUNNER_NAMES))]
    for capability, words in CAPABILITIES.items():
        has = (capability in runner_named(name).capabilities for name in RUNNER_NAMES)
        rows.append([f"{words} (`{capability}`)", *("yes" if each else "no" for each in has)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def with_runners_table(page: str) -> str:
    return f"{page[: page.index(_BEGIN)]}{_BEGIN}\n{runners_table()}\n{page[page.index(_END) :]}"


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_runners_table(file.read_text("utf-8")), "utf-8")
