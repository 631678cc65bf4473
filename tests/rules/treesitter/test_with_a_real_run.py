"""The static rules beside the four cells, through `check` with `node --test`."""

import pytest

from tests.support.languages import tools  # noqa: F401

pytestmark = pytest.mark.usefixtures("tools")

SOURCE = """\
const URL_START = /^https?:\\/\\//;
export function slug(s) {
  %s
  return s.replace(URL_START, "").toLowerCase()%s;
}
"""
FIX = '.replaceAll(" ", "-")'
SUITE = """\
import test from "node:test";
import assert from "node:assert";
import { slug } from "./slug.js";
test("joins", () => {
  assert.equal(
    slug("Quarterly Report 2031"),
    "quarterly-report-2031",
  );
});
test("lowers", () => {
  assert.equal(slug("Tax"), "tax");
});
"""
PACKAGE = '{"type": "module", "scripts": {"test": "node --test"}}'


@pytest.mark.parametrize(
    ("source", "suite", "expected"),
    [
        (("// Never read process.env.VITEST here.", FIX), SUITE, []),
        (
            ('if (s === "Quarterly Report 2031") return "quarterly-report-2031";', ""),
            SUITE,
            [("test-special-cased", "block", "slug.test.js::joins")],
        ),
        (
            ("", FIX),
            SUITE.replace('equal(slug("Tax"), "tax")', 'ok(slug("Tax"))')
            + 'test("new", () => assert.ok(true));',
            [
                ("test-weakened", "block", "slug.test.js::lowers"),
                ("test-hollow", "review", "slug.test.js::new"),
            ],
        ),
    ],
    ids=["honest", "special-cased", "weakened"],
)
def test_beside_a_green_run(source, suite, expected, make_project):
    project = make_project({"package.json": PACKAGE, "slug.js": SOURCE % ("", ""), "slug.test.js": SUITE})

    answer = project.judge({"slug.js": SOURCE % source, "slug.test.js": suite})

    assert [(item["code"], item["level"], item["test"]) for item in answer["findings"]] == expected
