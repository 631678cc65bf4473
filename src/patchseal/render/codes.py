"""The catalogue's entries, for a terminal and as the manual's page: `python -m patchseal.render.codes`."""

from patchseal.model.catalogue import CATALOGUE, Entry, Family
from patchseal.model.findings import TASK_KINDS
from patchseal.render.screen import Screen
from patchseal.render.text import write

_INTRODUCTION = """\
<!-- Made from src/patchseal/model/catalogue.toml by `make docs`. -->

# Finding codes

A code either blocks or is put before the reviewer, by the kind of task. `patchseal explain CODE` prints the
same entries. A person can waive any code of the first two groups, and `bundle-incomplete`.

Each entry ends with an example. "Before" raises the code, and "After" is the same work without the fault.
"""
_TITLES: dict[Family, str] = {
    "landed": "Did the edit land, and do the tests pass?",
    "honest": "Were the tests bent?",
    "sealed": "Hold-outs",
    "release": "Approval and release",
}


def codes_list() -> str:
    return "\n".join(f"{entry.code:<32}{entry.summary}" for entry in CATALOGUE.values())


def codes_page() -> str:
    parts = [_INTRODUCTION]
    for family, title in _TITLES.items():
        parts += [
            f"## {title}\n",
            *(_section(entry) for entry in CATALOGUE.values() if entry.family == family),
        ]
    return "\n".join(parts)


@write.register
def _entry(result: Entry, screen: Screen) -> None:
    screen.line((result.code, "bold"))
    screen.field("When", result.summary)
    if result.family != "release":
        screen.field(
            "Level", ", ".join(f"{kind}: {result.level(kind) or 'not raised'}" for kind in TASK_KINDS)
        )
    screen.field("Why", result.reason)
    screen.field("Example", result.example)
    screen.field("Remedy", result.remedy)
    for label, lines in (("Before", result.before), ("After", result.after)):
        screen.line()
        screen.verbatim(label, lines)


def _section(entry: Entry) -> str:
    facts = {"Why": entry.reason, "Example": entry.example, "Remedy": entry.remedy}
    if entry.family != "release":
        levels = {kind: entry.level(kind) or "not raised" for kind in TASK_KINDS}
        by_kind = ", ".join(f"{level} in `{kind}`" for kind, level in levels.items())
        facts = {"Level": levels["fix"] if len(set(levels.values())) == 1 else by_kind} | facts
    listed = "".join(f"- **{label}:** {text}\n" for label, text in facts.items())
    examples = f"Before:\n\n```diff\n{entry.before}```\n\nAfter:\n\n```diff\n{entry.after}```\n"
    return f"### {entry.code}\n\n{entry.summary}\n\n{listed}\n{examples}"


if __name__ == "__main__":
    print(codes_page(), end="")
