"""The manual's page on the Python API, made from the functions themselves."""

import inspect
import re
import textwrap
from collections.abc import Callable

from patchseal.verbs import api

_HEAD = """\
# The Python API

The commands that judge, approve, ship and grade are also typed functions. `run`, `serve`, `demo`,
`pre-commit` and the commands for hooks are not.

```python
import patchseal

try:
    verdict = patchseal.check(base="main", task="fix", cwd="billing")
except patchseal.InputError as error:
    print(error.code, error.message)
else:
    for finding in verdict.findings:
        print(finding.level, finding.code, finding.path, finding.message)
```

Each function returns a frozen result whose fields are the keys of the command's JSON. A blocked patch or a
refused action is a result with `reasons`, and no exception. Where the command would exit 2, the function
raises `patchseal.InputError`, which has a `code` and a `message`. Besides the errors listed below, any
function may raise those of the machine and the settings, such as `no-repository`, `disk-full`,
`invalid-config` and `ledger-unavailable`.

`cwd` is the folder to work from, and defaults to the current one. `progress` is called with a line of text
at each stage. The functions read the same [environment variables](configuration.md#environment) as the
commands.
"""
_SECTIONS = {"Args": "", "Returns": "Returns: ", "Raises": "Raises "}


def api_page() -> str:
    members = {name: getattr(api, name) for name in api.__all__}
    functions = [_function(name, each) for name, each in members.items() if inspect.isfunction(each)]
    results = [
        f"| `{name}` | {', '.join(f'`{field}`' for field in each.__struct_fields__)} |"
        for name, each in members.items()
        if hasattr(each, "__struct_fields__")
    ]
    table = "\n".join(["## Results\n\n| Type | Fields |\n|---|---|", *results])
    return "\n".join([_HEAD, "## Functions\n", *functions, table, ""])


def _function(name: str, function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    returned = re.sub(r"\b(\w+\.)+", "", inspect.formatannotation(signature.return_annotation))
    # A default that is a function would be shown with its address.
    call = re.sub(r"<function \S+ at \w+>", "...", f"{name}{inspect.Signature(bare)} -> {returned}")
    call = textwrap.fill(
        f"async {call}" if inspect.iscoroutinefunction(function) else call, 100, subsequent_indent="    "
    )
    summary, *rest = re.split(rf"(?m)^({'|'.join(_SECTIONS)}):\n", inspect.getdoc(function) or "")
    parts = [f"### {name}", f"```python\n{call}\n```", summary.strip()]
    for heading, text in zip(rest[::2], rest[1::2], strict=True):
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", textwrap.dedent(text).strip())]
        listed = "\n".join(re.sub(r"^([\w, ]+):", r"- `\1`:", entry) for entry in entries)
        parts.append(listed if heading == "Args" else _SECTIONS[heading] + " ".join(entries))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(api_page(), end="")
