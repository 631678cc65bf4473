"""Writing the probe where a project's interpreter will load it."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from patchseal.execution.probe.channel import MUTANTS_VARIABLE, UNITTEST_VARIABLE
from patchseal.project.layout import Layout


def install_probe(folder: Path, original: Path, copy: Path, layout: Layout, linked: Iterable[str]) -> None:
    """With `folder` on PYTHONPATH, imports that would come from `original` come from `copy`."""
    package, source = folder / "patchseal_probe", Path(__file__).with_name("probe")
    (package / "__pycache__").mkdir(parents=True, exist_ok=True)
    (package / "footprints" / "__pycache__").mkdir(parents=True, exist_ok=True)
    # With their times kept, the bytecode that came with patchseal serves an interpreter of the same version.
    for part in (source, source / "footprints"):
        for file in (*part.glob("*.py"), *part.glob("__pycache__/*.pyc")):
            shutil.copy2(file, package / file.relative_to(source))
    settings = {
        "original": str(original),
        "copy": str(copy),
        "shared": [str(original / path) for path in linked],
        "homes": {name: str(copy / home) for name, home in layout.homes.items()},
        "source_folders": [str(copy / each) for each in layout.source_folders],
    }
    (folder / "sitecustomize.py").write_text(
        "import os, sys\nif sys.version_info >= (3, 9):\n"
        f"    from patchseal_probe.relocate import install\n    install({settings!a})\n"
        f"    if {UNITTEST_VARIABLE!a} in os.environ:\n"
        "        from patchseal_probe.unittest_hook import HOOK\n        HOOK.install()\n"
        f"    if {MUTANTS_VARIABLE!a} in os.environ:\n"
        "        from patchseal_probe.mutants import follow\n        follow()\n"
    )


def install_part(folder: Path, name: str) -> None:
    """Adds a package of the probe that few runs need."""
    shutil.copytree(
        Path(__file__).with_name("probe") / name, folder / "patchseal_probe" / name, dirs_exist_ok=True
    )
