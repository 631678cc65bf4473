"""The manual says what the product does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from patchseal.render.api import api_page
from patchseal.render.codes import codes_page
from patchseal.render.runners import with_runners_table

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def test_getting_started_runs_as_written(tmp_path, state):
    # A line that ends in `# exits N: WORDS` must end that way and print those words; any other must succeed.
    checked = r'status=0; said=$(\1) || status=$?; echo "$said"; [ $status = \2 ]; [[ "$said" == *"\3"* ]]'
    script, count = re.subn(
        r"(?m)^(.*?) +# exits (\d): (.*)$", checked, "".join(blocks("docs/getting-started.md", "sh"))
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    done = subprocess.run(["bash", "-euxc", script], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert (done.returncode, count) == (0, 5), done.stdout + done.stderr
    assert (tmp_path / "shipped.py").read_bytes() == (tmp_path / "billing/billing.py").read_bytes()
    [example] = blocks("docs/getting-started.md", "python")
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path / "billing", check=True)


def test_the_page_of_codes_is_current():
    assert (CHECKOUT / "docs/codes.md").read_text() == codes_page(), "run `make docs`"


def test_the_page_on_the_api_is_current():
    assert (CHECKOUT / "docs/api.md").read_text() == api_page(), "run `make docs`"


def test_the_table_of_runners_is_current():
    page = (CHECKOUT / "docs/languages.md").read_text()
    assert page == with_runners_table(page), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
