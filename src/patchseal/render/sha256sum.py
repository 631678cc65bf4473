"""A seal as lines that `sha256sum -c` accepts."""

from patchseal.model.results import Seal


def as_sha256sum(seal: Seal) -> str:
    lines = []
    for path, digest in seal.files.items() if not seal.reasons else ():
        escaped = path.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        lines.append(("" if escaped == path else "\\") + f"{digest}  {escaped}")
    return "\n".join(lines)
