from hypothesis import given, settings
from hypothesis import strategies as st

from patchseal.tree.git import names
from patchseal.tree.ignore import begin_listing, rules_on_disk
from patchseal.tree.workspace import Workspace
from tests.support.project import Project

FOLDERS = ["", "a/", "a/b/", "a[1]/"]
PATHS = [folder + name for folder in FOLDERS for name in ("x.log", "y.txt", "b/z.log", "out/q", "#h")]
PATTERNS = [
    "*.log",
    "!x.log",
    "/y.txt",
    "b/",
    "!b/",
    "b/*.log",
    "**/q",
    "out/**",
    "*",
    "!*/",
    "\\#h",
    "y.txt  ",
    "#h",
]


def test_frozen_rules_ignore_what_git_ignores(tmp_path):
    project = Project.create(tmp_path, {})
    project.write(dict.fromkeys(PATHS, ""))
    workspace = Workspace.around(tmp_path)

    @settings(max_examples=40)
    @given(
        st.fixed_dictionaries(
            {f"{f}.gitignore": st.lists(st.sampled_from(PATTERNS), max_size=3) for f in FOLDERS}
        )
    )
    def agree(files):
        project.write({name: "\r\n".join(lines).encode() for name, lines in files.items()})
        ours = begin_listing(workspace.git, rules_on_disk(workspace)[""])()
        assert names(ours) == names(workspace.git.run("ls-files", "-z", "--others", "--exclude-standard"))

    agree()


def test_rules_beyond_the_limit_are_refused_and_not_cut_short(calc):
    calc.commit({".gitignore": "#" * (1 << 20) + "\n*.log\n"})
    assert (calc.run("start").error, calc.run("check", "--base", "main").error) == ("too-large", "too-large")
