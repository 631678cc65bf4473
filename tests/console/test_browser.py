"""The console in real Chromium, driven by what a person sees."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import CHROMIUM_FLAGS, serving
from tests.support.programs import need
from tests.support.project import BUGGY, CALC, FIXED, TESTS, finished

expect.set_options(timeout=60_000)

# The lowest contrast ratio (WCAG 2) between any visible text and the colour behind it.
LOWEST_CONTRAST = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => parts(colour).slice(0, 3).map((v) => v / 255)
    .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return parts(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll("*")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((element) => light(getComputedStyle(element).color) / light(behind(element)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def console(shop):
    with serving(shop.project) as process:
        yield process


@pytest.fixture
def visit(browser, console):
    """Logs in with a new browser. No page may raise, break its policy, open a dialog or look elsewhere."""
    url, contexts, faults = console.announced["url"], [], []
    origin = url.partition("/login")[0]

    def visit(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def test_approving_and_declining_need_no_javascript(shop, visit):
    binding = shop.plan()
    page = visit(java_script_enabled=False)
    page.get_by_role("link", name="Fix addition").click()
    page.get_by_label("Reason").fill("Not on a Friday")
    page.get_by_role("button", name="Decline").click()
    expect(page.get_by_text("declined it Not on a Friday")).to_be_visible()

    shop.plan()
    page.reload()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("the grant holds")).to_be_visible()
    assert shop.project.ok("release", binding)["state"] == "released"


def test_an_open_page_follows_the_ledger_and_the_tree(shop, visit):
    page = visit()
    binding = shop.plan()
    page.get_by_role("region", name="Waiting for a person").get_by_role("link").click()
    page.get_by_label("Reason").fill("half a thought")

    shop.project.write({"extra.py": ""})
    expect(page.get_by_role("heading", name="Out of date")).to_be_visible()
    expect(page.get_by_text("This changed while you were reading")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_value("half a thought")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("Since the plan: added extra.py")

    shop.project.write({"extra.py": None})
    shop.project.ok("approve", binding, "--yes")
    expect(page.get_by_role("heading", name="the grant holds")).to_be_visible()
    shop.project.ok("release", binding)
    expect(page.get_by_role("heading", name="Released")).to_be_visible()
    expect(page.get_by_text("A release spent the grant")).to_be_visible()
    assert "holds" not in page.content()
    expect(page.get_by_role("button", name="Decline")).to_have_count(0)


def test_a_page_whose_console_has_gone_stops_saying_that_the_grant_holds(shop, console, visit):
    shop.project.ok("approve", shop.plan(), "--yes")
    page = visit()
    page.get_by_role("link", name="Fix addition").click()
    expect(page.get_by_role("heading", name="the grant holds")).to_be_visible()
    console.terminate()
    finished(console)
    expect(page.get_by_role("heading", name="Status unknown")).to_be_visible()
    assert "holds" not in page.content()


def test_keyboard_colours_and_narrow_screens(shop, visit):
    edits = {
        "calc.py": f'{FIXED}NOTE = "<script>alert(1)</script>\u202e{"long" * 90}"  # why\n',
        "tests/test_calc.py": TESTS.replace("double(4) == 8", "double(4)"),
        f"docs/{'long' * 50}.md": "<img src=x onerror=alert(1)>\n",
    }
    shop.propose(edits, "--task", "change", "-m", "Fix addition")
    backgrounds = set()
    for scheme, width in (("light", 1280), ("dark", 320)):
        page = visit(color_scheme=scheme, viewport={"width": width, "height": 700})
        for link in ("Fix addition", "See which", "calc.py"):
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5, (scheme, page.url)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
            page.get_by_role("link", name=link, exact=True).first.click()
            page.wait_for_load_state()
        expect(page.get_by_text("<U+202E>")).to_be_visible()
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2

    page.goto(page.url.partition("#")[0] + "?page=1")
    focused = page.locator(":focus")
    for _ in range(6):
        page.keyboard.press("Tab")
        expect(focused).to_have_css("outline-style", "solid")
    expect(focused).to_have_text("Approve")
    page.keyboard.press("Enter")
    expect(page.get_by_text("the grant holds").first).to_be_visible()
    page.wait_for_load_state()
    for key, path in (("j", "tests/test_calc.py"), ("j", "calc.py Source"), ("k", "tests/test_calc.py")):
        page.keyboard.press(key)
        expect(focused).to_contain_text(path)


def test_a_diff_of_5000_files_is_paged_and_every_file_can_be_reached(shop, visit):
    shop.project.write({f"data/{number:04}.txt": f"row {number}\n" for number in range(4999)})
    shop.project.ok("check")
    shop.plan()
    page = visit()
    page.get_by_role("link", name="Fix addition").click()
    expect(page.get_by_text("Page 1 of 50: files 1 to 100 of 5,000").first).to_be_visible()
    assert page.locator("*").count() < 5000
    page.locator("[rel=next]").first.click()
    expect(page.get_by_text("row 99", exact=True)).to_be_visible()

    page.locator(".file summary").first.focus()
    for path in ("data/0098.txt", "data/0097.txt"):
        page.keyboard.press("k")
        expect(page.locator(":focus")).to_contain_text(path)

    page.get_by_role("link", name="All files").first.click()
    expect(page.locator(".index a")).to_have_count(5000)
    page.locator("[type=search]").fill("4998")
    page.keyboard.press("Enter")
    expect(page.locator(".index a")).to_have_count(1)
    page.get_by_role("link", name="data/4998.txt").click()
    expect(page.get_by_text("row 4998")).to_be_in_viewport()


def test_a_day_at_the_queue_by_keyboard(shop, visit):
    shop.plan()
    shop.project.write(CALC)
    skipped = "import pytest\n" + TESTS.replace("def test_add", "@pytest.mark.skip\ndef test_add")
    assert shop.project.judge({"tests/test_calc.py": skipped}, "-m", "Quiet the test").reasons
    page = visit()
    focused = page.locator(":focus")
    page.keyboard.press("j")
    expect(focused).to_have_text("Quiet the test")
    page.keyboard.press("j")
    expect(focused).to_have_text("Fix addition")

    assert shop.project.judge({"calc.py": f"{BUGGY}# Fixed.\n"}, "-m", "A third task").reasons
    expect(page.get_by_role("link", name="A third task")).to_be_visible()
    expect(focused).to_have_text("Fix addition")

    shop.project.write({"calc.py": BUGGY})
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    word = page.locator(".cells").get_by_text("skipped", exact=True).first
    word.scroll_into_view_if_needed()
    expect(word).to_be_in_viewport(ratio=1)
    assert page.locator(".cells").bounding_box()["y"] < word.bounding_box()["y"]
    page.get_by_label("Reason for waiving failing-test-silenced").fill("The test is wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A person waived failing-test-silenced")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("n")
    expect(page.get_by_role("heading", name="A third task")).to_be_visible()


def test_on_a_phone_the_diff_comes_before_approve_and_a_reason_is_kept(shop, visit):
    shop.plan()
    page = visit(viewport={"width": 360, "height": 700})
    page.get_by_role("link", name="Fix addition").click()
    approve = page.get_by_role("button", name="Approve")
    assert approve.bounding_box()["y"] > page.locator(".diff").bounding_box()["y"]
    page.get_by_label("Reason").fill("Read twice")
    page.keyboard.press("Enter")
    approve.click()
    expect(page.get_by_text("approved Read twice")).to_be_visible()
    assert shop.events("revoked") == []
    for link in ("fix task", "Queue", "Charts"):
        page.get_by_role("link", name=link, exact=True).click()
        page.wait_for_load_state()
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5, page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
    assert page.locator(".chart rect").bounding_box()["height"] > 100


def test_the_html_report_is_one_file_that_shows_the_change_in_a_long_line(shop, browser, tmp_path):
    shop.project.commit({"words.txt": "word " * 2000})
    edits = {
        "words.txt": f"{'word ' * 1000}sword {'word ' * 999}",
        "calc.py": f"{FIXED}NOTE = 'שָׁלוֹם, עוֹלָם'\n",
    }
    shop.project.judge(edits, "--task", "change")
    report = tmp_path / "report.html"
    report.write_text(shop.project.text("check", "--format", "html").out, "ascii")
    with browser.new_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(report.as_uri())
        expect(page.locator("ins mark").get_by_text("sword")).to_be_visible()
        expect(page.locator("bdi")).to_have_text("שָׁלוֹם, עוֹלָם")
        expect(page.locator(".diff .ins").first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
        assert asked == [report.as_uri()]
        assert page.locator("form, script, a:not([href^='#'])").count() == 0
