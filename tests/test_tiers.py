"""The suite's own options do what the Makefile relies on."""

import subprocess
import sys
from pathlib import Path

from patchseal.model.catalogue import CATALOGUE
from tests.support.project import write_files


def pytest_with(plugin, option, folder, source):
    write_files(folder, {"test_it.py": source})
    command = [sys.executable, "-m", "pytest", "-p", plugin, option, "-v", folder]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def test_the_quick_tier_skips_whatever_would_start_a_process(tmp_path):
    source = f"""
        import contextlib, os, subprocess, pytest

        @pytest.fixture
        def forked():
            os.fork()

        def test_pure(): pass
        def test_through_a_fixture(forked): pass
        def test_under_a_handler():
            with contextlib.suppress(Exception):
                subprocess.run(["touch", "{tmp_path}/ran"])
        """
    done = pytest_with("tests.support.quick", "--quick", tmp_path, source)
    assert "1 passed, 2 skipped" in done.stdout
    assert not (tmp_path / "ran").exists()


def test_a_code_counts_only_if_the_product_raises_it(tmp_path):
    source = """
        from patchseal.model.findings import finding
        from patchseal.shipping.binding import target_drift

        def test_codes():
            assert target_drift("shelf", "1", "2").code != finding("plan-drift", "By hand.").code
        """
    done = pytest_with("tests.support.raised_codes", "--every-code", tmp_path, source)
    never = done.stdout.partition("No test raised these codes: ")[2].partition("\n")[0].split(", ")
    assert (done.returncode, set(never)) == (1, CATALOGUE.keys() - {"target-drift"})
