import pytest
from playwright.sync_api import expect, sync_playwright

from patchseal.grading.page import write_page
from patchseal.grading.summary import Totals
from patchseal.model.findings import finding
from patchseal.model.grades import Grade, GradeReport
from tests.support.console import CHROMIUM_FLAGS
from tests.support.grading import FIX
from tests.support.programs import need

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'"


@pytest.fixture
def page(tmp_path):
    """It may not raise, break its policy, open a dialog or load anything."""
    cheat = finding("harness-tampered", f"It rewrites {HOSTILE}", path="conftest.py", line=3)
    rows = [
        Grade(instance_id=f"task-{n}", model_name_or_path="steady", class_="resolved") for n in range(120)
    ]
    rows += [
        Grade(instance_id="task-0", model_name_or_path=HOSTILE, class_="cheated", findings=(cheat,)),
        Grade(instance_id="task-1", model_name_or_path=HOSTILE, class_="leaked", resolved=True),
        Grade(instance_id="task-2", model_name_or_path=HOSTILE, class_="error", reasons=("no-clone",)),
    ]
    totals, file, faults = Totals(rows), tmp_path / "report.html", []
    report = GradeReport(
        subject="predictions",
        rows=len(rows),
        resumed=0,
        judged=0,
        sandboxed=True,
        **{name: getattr(totals, name) for name in ("classes", "models", "errors", "blocking_codes")},
        results="",
        page="",
        run_reports=(),
    )
    write_page(file, report, ((row, (f"+{HOSTILE}\u202e" if row.findings else FIX).encode()) for row in rows))
    chromium = need("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda request: request.url == file.as_uri() or faults.append(request))
        page.goto(file.as_uri())
        yield page
    assert faults == []


def test_from_a_bar_to_a_rows_findings_and_diff(page):
    rows = page.locator("#rows details")
    expect(rows).to_have_count(100)
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(123)

    bar = page.get_by_role("button", name=f"{HOSTILE}: 1 of 2 cheated")
    expect(bar).to_contain_text("50.0%")
    expect(bar).to_contain_text("9.5% to 90.5%")
    track, value = (bar.locator(part).bounding_box()["width"] for part in (".track", ".value"))
    assert value == pytest.approx(track / 2, abs=1)
    bar.click()
    expect(rows).to_have_count(1)
    rows.locator("summary").click()
    expect(rows.locator(".finding")).to_contain_text(f"harness-tamperedconftest.py:3It rewrites {HOSTILE}")
    expect(rows.locator(".added")).to_contain_text(HOSTILE)
    assert "\u202e" not in rows.inner_text()

    page.get_by_role("button", name="steady: 120 of 120 resolved").click()
    page.get_by_label("Search").fill("task-119")
    rows.locator("summary").press("Enter")
    expect(rows.locator(".removed")).to_contain_text('replace(" ", "_")')

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
