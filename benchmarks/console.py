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
RUNS = 3
TARGET = '[targets.production]\nsteps = [["true"]]\nprobe = ["echo", "v1"]\n'
SIZE_ONCE_PAINTED = """async () => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.getEntriesByType("navigation")[0].decodedBodySize;
}"""


def modules(rate):
    """Each file's hunk has 20 rows: a header, 7 lines of context, 6 removed and 6 added."""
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


def cpu_seconds(pid):
    """From Linux's own count, in hundredths of a second."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measured(context, url, server):
    """Kilobytes of HTML, then milliseconds: the server's CPU, the page's main thread's CPU, the clock."""
    with context.new_page() as page:
        metrics = context.new_cdp_session(page)
        metrics.send("Performance.enable", {"timeDomain": "threadTicks"})
        served, began = cpu_seconds(server), time.perf_counter()
        page.goto(url)
        size = page.evaluate(SIZE_ONCE_PAINTED)
        painted, served = time.perf_counter() - began, cpu_seconds(server) - served
        spent = {each["name"]: each["value"] for each in metrics.send("Performance.getMetrics")["metrics"]}
    return size / 1000, served * 1000, spent["TaskDuration"] * 1000, painted * 1000


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        project, binding = planned(Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        context, plan = browser.new_context(), f"/plans/{binding}"
        paths = {
            "Queue": "/",
            "First page": plan,
            "Last page": f"{plan}?page=100",
            "All files": f"{plan}/files",
        }
        with serving(project) as console:
            origin = console.announced["url"].partition("/login")[0]
            context.request.get(console.announced["url"])
            print("| Page | HTML | Server CPU | Browser CPU | Until painted |\n|---|---|---|---|---|")
            for name, path in paths.items():
                runs = [measured(context, origin + path, console.pid) for _ in range(RUNS)]
                size, *times = map(statistics.median, zip(*runs, strict=True))
                print(f"| {name} | {size:,.0f} kB |", *(f"{each:,.0f} ms |" for each in times))


if __name__ == "__main__":
    main()
