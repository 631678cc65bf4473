import pytest

from patchseal.rules.evidence import registry
from tests.support.cells import evidence_of
from tests.support.patches import patch_of

HOOKS = "repos:\n  - repo: local\n    rev: v1\n    hooks:\n      - id: ruff\n      - id: pytest\n"


@pytest.mark.parametrize(
    ("after", "codes"),
    [(HOOKS.replace("v1", "v2"), []), (HOOKS.replace("      - id: pytest\n", ""), ["harness-changed"])],
)
def test_newer_commit_hooks_are_no_finding_and_fewer_are(after, codes):
    patch = patch_of({".pre-commit-config.yaml": HOOKS}, {".pre-commit-config.yaml": after})
    assert [item.code for item in registry()["harness-changed"].check(evidence_of(patch))] == codes
