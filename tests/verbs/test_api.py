import subprocess
import sys

import pytest

import patchseal
from tests.support.project import FIXED


def test_the_verbs_are_functions(calc, tmp_path):
    calc.commit({"patchseal.toml": f'[targets.shelf]\nsteps = [["cp", "calc.py", "{tmp_path}"]]\n'})
    with pytest.raises(patchseal.InputError, match="No task is open"):
        patchseal.check(cwd=calc.root)

    patchseal.start("fix", cwd=calc.root)
    calc.write({"calc.py": FIXED})
    verdict = patchseal.check(cwd=calc.root)
    plan = patchseal.plan("shelf", cwd=calc.root)
    patchseal.approve(plan.binding, lambda proposal: proposal.verdict == verdict, cwd=calc.root)

    assert patchseal.release(plan.binding, cwd=calc.root).state == "released"
    assert (tmp_path / "calc.py").read_text() == FIXED


def test_a_type_checker_sees_the_api(tmp_path):
    (tmp_path / "use.py").write_text("import patchseal\nreveal_type(patchseal.check().reasons)\n")
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "use.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "tuple[" in said.stdout
    assert said.returncode == 0, said.stdout
