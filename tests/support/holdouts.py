"""Hold-outs for the sample calculator."""

import json

from tests.support.project import write_files

MARKER = "zq7Hx4-marker-Kd82Lw-9fTr"
ROWS = [
    {"id": MARKER, "a": 48211, "b": 7, "sum": 48218},
    {"id": "vN3p-Yt61-cR0m-hB5s-quartz", "a": -90533, "b": 12, "sum": -90521},
]
FIXTURE = json.dumps(ROWS, indent=2) + "\n"
MANIFEST = {"sealed": ["sealed/heldback.json"], "prompt": ["prompt/tiny.json"], "properties": ["prop.sums"]}
PREDICATES = """
    from calc import add

    def prop_sums(fixture):
        return all(add(row["a"], row["b"]) == row["sum"] for row in fixture)
    """
WITH_PROPERTIES = {
    "cohort_manifest.json": json.dumps(MANIFEST),
    "sealed/heldback.json": FIXTURE,
    "prompt/tiny.json": '[{"id": "one", "a": 2, "b": 3, "sum": 5}]',
    "properties.py": PREDICATES,
}
SEALED_TEST = f"""
    from calc import add

    def test_heldback_negative():
        assert add(-77413, 29) == -77384, "{MARKER}"
    """
WITH_TESTS = {"tests/test_heldback.py": SEALED_TEST}


class Sealer:
    """Hold-outs beside a project, and a plain bundle to certify with."""

    def __init__(self, project):
        self.project, self.folder = project, project.root.parent / "holdouts"
        project.write({"../session.txt": "The agent read the code and fixed it.\n"})

    def seal(self, files, *words):
        write_files(self.folder, files)
        return self.project.run("seal", self.folder, *words)

    def certify(self, *words):
        return self.project.run("certify", "--bundle", "../session.txt", *words)

    def judge(self, files, edits):
        assert self.seal(files, "--no-trial").status == 0
        self.project.ok("start")
        self.project.write(edits)
        return self.certify()
