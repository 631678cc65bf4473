"""The files that a test command runs. They are harness, so the frozen cells run the baseline's."""

import posixpath
import re
from collections.abc import Collection, Sequence

from patchseal.project.roles import TASK_FILES, classifier

_RUNS_THE_NEXT_WORD = re.compile(
    r"|(.*/)?((ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|exec|env|\.|source)"
    r"|.*[;&|]|-[cfpr]|--(config|import|require|loader)"
)
_BARE_RUNNER = re.compile(r"(\S*/)?(pytest|python[\d.]* -m (pytest|unittest)) ")
_NAMED_AS_A_SCRIPT = re.compile(r"(?i)\.(ba)?sh$|^\./[^.]+$|test|check|junit|config|setup")


def only_starts_a_runner(command: Sequence[str] | None) -> bool:
    """Whether it is pytest or unittest with nothing around it, which could do more or read other files."""
    return not command or bool(_BARE_RUNNER.match(" ".join(command) + " "))


def files_run_by(command: Sequence[str], folder: str, baseline: Collection[str]) -> frozenset[str]:
    """Source that the command merely compiles or collects is not among them."""
    words = [part for word in command for part in word.split()]
    names = [name for word in words for name in TASK_FILES.get(word, ())]
    names += [
        word
        for before, word in zip(["", *words], words, strict=False)
        if _RUNS_THE_NEXT_WORD.fullmatch(before) or _NAMED_AS_A_SCRIPT.search(word)
    ]
    paths = {posixpath.normpath(posixpath.join(folder, name)) for name in names}
    role_of = classifier()
    return frozenset(path for path in paths if path in baseline and role_of(path) == "source")
