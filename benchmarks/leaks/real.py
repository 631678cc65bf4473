"""Real files: agents' transcripts, and the data and tests of source packages."""

# ruff: noqa: SIM905
import ast
import json
import subprocess
import tarfile
from pathlib import PurePosixPath

PACKAGES = """
    agate==1.14.2 attrs==26.1.0 csvkit==2.2.0 humanize==4.17.0 jsonschema==4.26.0 more-itertools==11.2.1
    pycountry==26.2.16 requests==2.34.2 tablib==3.10.0 tabulate==0.10.0 toolz==1.2.0 werkzeug==3.1.9
""".split()


def transcripts(folder):
    files = (file for file in sorted(folder.glob("*/*")) if file.parent.name != "LICENSES")
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def packages(cache):
    """For each package, its JSON, CSV and Python files that are UTF-8."""
    found = {}
    for requirement in PACKAGES:
        name, _, version = requirement.partition("==")
        archive = cache / "sdists" / f"{name.replace('-', '_')}-{version}.tar.gz"
        if not archive.exists():
            pip = cache / "gauntlet" / "bin" / "pip"
            options = ["-q", "--no-deps", "--no-binary", name, "-d", archive.parent]
            subprocess.run([pip, "download", *options, requirement], check=True)
        with tarfile.open(archive) as tar:
            members = (item for item in tar if item.isfile() and item.name.endswith((".json", ".csv", ".py")))
            files = {item.name: tar.extractfile(item).read() for item in members}
        found[name] = {path: data for path, data in sorted(files.items()) if _is_text(data)}
    return found


def _is_text(data):
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def is_test(path):
    return PurePosixPath(path).name.startswith("test_") and path.endswith(".py")


def is_json(path, data):
    try:
        return path.endswith(".json") and isinstance(json.loads(data), list | dict)
    except ValueError:
        return False


def tests_in(module):
    lines = module.splitlines(keepends=True)
    functions = (node for node in ast.walk(ast.parse(module)) if isinstance(node, ast.FunctionDef))
    return [b"".join(lines[f.lineno - 1 : f.end_lineno]) for f in functions if f.name.startswith("test")]
