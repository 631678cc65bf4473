"""Real files: agents' transcripts, and the data and tests of source packages."""

# ruff: noqa: SIM905
import ast
import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import PurePosixPath

PACKAGES = """
    agate==1.14.2 attrs==26.1.0 csvkit==2.2.0 humanize==4.17.0 jsonschema==4.26.0 more-itertools==11.2.1
    pycountry==26.2.16 requests==2.34.2 tablib==3.10.0 tabulate==0.10.0 toolz==1.2.0 werkzeug==3.1.9
""".split()
# No threshold is tuned on these.
HELD_OUT = """
    django==5.2.20 frictionless==5.21.0 jmespath==1.1.0 moto==5.2.7 statsmodels==0.15.0 vega-datasets==0.9.0
""".split()
_WHEELS = ("moto", "statsmodels", "vega-datasets")
_SUFFIXES = (".json", ".csv", ".py")
_LARGEST = 16 << 20


def transcripts(folder):
    files = (file for file in sorted(folder.glob("*/*")) if file.parent.name != "LICENSES")
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def packages(cache, requirements=PACKAGES):
    """For each package, its JSON, CSV and Python files that are UTF-8."""
    found = {}
    for requirement in requirements:
        name, _, version = requirement.partition("==")
        folder, pattern = cache / "sdists", f"{name.replace('-', '_')}-{version}[.-]*"
        if not any(folder.glob(pattern)):
            options = ["-q", "--no-deps", "-d", folder, *(() if name in _WHEELS else ("--no-binary", name))]
            subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
        files = _files_in(next(folder.glob(pattern)))
        found[name] = {path: data for path, data in sorted(files.items()) if _is_text(data)}
    return found


def _files_in(archive):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            return {name: wheel.read(name) for name in wheel.namelist() if name.endswith(_SUFFIXES)}
    with tarfile.open(archive) as tar:
        members = (item for item in tar if item.isfile() and item.name.endswith(_SUFFIXES))
        return {item.name: tar.extractfile(item).read() for item in members if item.size < _LARGEST}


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
