"""The demo, run from a built wheel outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_holds_all_that_the_demo_needs(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "temp").mkdir()
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "TMPDIR": str(tmp_path / "temp")}

    def python(*words):
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=env, text=True)

    assert python("-c", "import patchseal; print(patchseal.__file__)").startswith(str(tmp_path))
    scenes = json.loads(python("-m", "patchseal", "demo", "--format", "json"))["scenes"]

    assert [scene["output"].splitlines()[0] for scene in scenes if scene["status"]] == [
        "blocked  claimed-edit-missing, no-change",
        "blocked  failing-test-silenced, test-only-change",
        "blocked  test-special-cased",
        "blocked  sealed-property-not-green",
        "REFUSED  input-drift",
        "REFUSED  grant-consumed",
    ]
    assert list((tmp_path / "temp").iterdir()) == []
