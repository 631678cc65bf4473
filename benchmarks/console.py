"""Times the review console on a diff of 5,000 files, in Chromium: `python -m benchmarks.console`."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.console import CHROMIUM_FLAGS, serving
from tests.support.project import CALC, FIXED, Project

FILES = 5000
RUNS = 5
TARGET = '[targets.production]\nsteps = [["true"]]\nprobe = ["echo", "v1"]\n'
TIMING = """() => {
  const [load] = performance.getEntriesByType("navigation");
  return [load.responseEnd, load.decodedBodySize];
}"""
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def modules(rate):
    """Each file's hunk has 20 rows: a header, 7 lines as they were, 6 removed and 6 added."""
    body = "".join(f'def price_{n}(cents):\n    return round(cents * {rate}, 2), "eur"\n' for n in range(6))
    return {f"shop/part_{n // 100}/prices_{n}.py": f"{body}PART = {n}\n" for n in range(FILES - 1)}


def planned(folder):
    (folder / "gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
    for name in [name for name in os.environ if name.startswith("PATCHSEAL_")]:
        del os.environ[name]
    os.environ["PATCHSEAL_HOME"] = str(folder / "state")
    os.environ["GIT_CONFIG_GLOBAL"] = str(folder / "gitconfig")
    os.environ["VIRTUAL_ENV"] = sys.prefix
    project = Project.create(folder / "shop", CALC | modules(1.19) | {"patchseal.toml": TARGET})
    project.write(modules(1.21))
    project.judge({"calc.py": FIXED})
    return project, project.ok("plan", "production")["binding"]


def measured(page, url):
    began = time.perf_counter()
    page.goto(url)
    page.evaluate(PAINTED)
    painted = (time.perf_counter() - began) * 1000
    return *page.evaluate(TIMING), painted


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        project, binding = planned(Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page, plan = browser.new_page(), f"/plans/{binding}"
        paths = {
            "Queue": "/",
            "First page": plan,
            "Last page": f"{plan}?page=50",
            "All files": f"{plan}/files",
        }
        with serving(project) as console:
            origin = console.announced["url"].partition("/login")[0]
            page.goto(console.announced["url"])
            print("| Page | HTML | Server | Until painted |\n|---|---|---|---|")
            for name, path in paths.items():
                runs = [measured(page, origin + path) for _ in range(RUNS)]
                served, size, painted = map(statistics.median, zip(*runs, strict=True))
                print(f"| {name} | {size / 1000:,.0f} kB | {served:,.0f} ms | {painted:,.0f} ms |")


if __name__ == "__main__":
    main()
