"""Calling git safely: only commands that run no configured program, with NUL-separated output."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from patchseal.model.errors import InputError
from patchseal.model.text import decode, without_secrets

_SAFE_OPTIONS = (
    "--no-pager",
    "--no-replace-objects",
    *("-c", "core.useReplaceRefs=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.untrackedCache=false"),
)
# The user's own configuration stays, in files or variables: it holds safe.directory and line-ending settings.
_KEPT_VARIABLES = re.compile(r"GIT_(CONFIG_\w+|EXEC_PATH)")
_KEPT_FOR_A_REMOTE = re.compile(r"GIT_(SSH|SSL|ASKPASS|HTTP|PROXY)")
_REMOTE_SECONDS = 600
_SUSPICIOUS_SECONDS = 3
_FATAL = 128
_OPENED = (".gitignore", ".gitattributes")


class TreeItem(NamedTuple):
    mode: str
    oid: str
    path: str


class Git:
    """The repository whose work tree is `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def spawn(
        self, *args: str, env: dict[str, str] | None = None, stdin: IO[bytes] | None = None
    ) -> "subprocess.Popen[bytes]":
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith("GIT_") or _KEPT_VARIABLES.match(k)
        }
        # With no protocol allowed, a partial clone cannot run a transport to fetch a missing object.
        fixed = {"GIT_WORK_TREE": str(self.root), "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
        try:
            return subprocess.Popen(
                ["git", *_SAFE_OPTIONS, *args],
                cwd=self.root,
                env=inherited | fixed | {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"} | (env or {}),
                stdin=stdin or subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise InputError("no-git", "git is not on PATH. Install git.") from None

    def finish(self, process: "subprocess.Popen[bytes]", stdin: bytes = b"") -> bytes:
        """The output of a spawned command that must succeed."""
        with process:
            try:
                output, errors = process.communicate(stdin, None if stdin else _SUSPICIOUS_SECONDS)
            except subprocess.TimeoutExpired:
                if fifo := self._fifo_that_git_opens():
                    process.kill()
                    raise InputError(
                        "unreadable-file", f"{fifo}: it is a FIFO, not a file. Remove it."
                    ) from None
                output, errors = process.communicate()
        # A folder that git cannot open is only a warning to it, and files would go unseen.
        if process.returncode != 0 or b"could not open directory" in errors:
            said = " ".join(errors.decode(errors="replace").split())[:400]
            raise InputError("git-failed", f"git failed in {self.root}: {said} Repair that and try again.")
        return output

    def _fifo_that_git_opens(self) -> Path | None:
        """git would wait for ever for something to write to it."""
        from patchseal.tree.files import walk

        files = (Path(entry) for entry in walk(self.root) if entry.name in _OPENED)
        return next((file for file in files if file.is_fifo()), None)

    def run(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        return self.finish(self.spawn(*args, env=env), stdin)

    def reach(self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> str:
        """As `run`, over the network. Only for a repository of our own, whose settings name no program."""
        passed_on = {name: value for name, value in os.environ.items() if _KEPT_FOR_A_REMOTE.match(name)}
        passed_on |= {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "GIT_TERMINAL_PROMPT": "0"}
        with self.spawn(*args, env=passed_on | (env or {})) as process:
            try:
                output, errors = process.communicate(stdin, _REMOTE_SECONDS)
            except subprocess.TimeoutExpired:
                output, errors = b"", b"it took over %d s" % _REMOTE_SECONDS
            finally:
                process.kill()
        if process.returncode != 0:
            raise InputError("remote-failed", without_secrets(" ".join(decode(errors).split()))[:400])
        return os.fsdecode(output)

    def ask(self, *args: str) -> str | None:
        """The one-line answer of a command whose failure means "there is none".

        Raises:
            InputError: `git-failed` if git refuses the repository itself, as it does another user's.
        """
        with self.spawn(*args) as process:
            output, _ = process.communicate()
        if process.returncode == _FATAL:
            self.run("rev-parse", "--git-dir")
        return os.fsdecode(output).rstrip("\n") if process.returncode == 0 else None

    def commit_of(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def has_no_commit(self) -> bool:
        """True on a branch with no commit yet. A HEAD that is damaged raises `git-failed` instead."""
        if self.commit_of("HEAD"):
            return False
        if self.ask("rev-parse", "--verify", "--quiet", "HEAD") or not self.ask("symbolic-ref", "HEAD"):
            raise InputError("git-failed", f"HEAD is damaged in {self.root}. `git fsck` says how.")
        return True

    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def merge_base(self, ref: str) -> str:
        other, head = self.commit_of(ref), self.commit_of("HEAD")
        # During a merge the tree has both parents' commits, as it will once that is committed.
        merging = filter(None, [self.commit_of("MERGE_HEAD")])
        found = self.ask("merge-base", other, head, *merging) if other and head else None
        if found:
            return found
        if self.is_shallow():
            raise InputError(
                "shallow-clone",
                f"This shallow clone does not reach the merge base with `{ref}`. "
                "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`.",
            )
        if self.has_no_commit():
            raise InputError("no-commit", "The repository has no commit yet. Use `patchseal start` instead.")
        problem = "shares no history with HEAD" if other else "is not a commit in this repository"
        raise InputError("unknown-ref", f"`{ref}` {problem}. Fetch it, or name another base.")

    def default_branch(self) -> str | None:
        remote = ("refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master")
        local = ("refs/heads/main", "refs/heads/master", "refs/heads/trunk")
        return next((ref for ref in remote + local if self.commit_of(ref)), None)

    def tree_of(self, commit: str, *only: str) -> list[TreeItem]:
        """The commit's files, or those of them that lie at or below the paths `only`."""
        items, words = [], ("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", commit, "--", *only)
        try:
            listed = self.run(*words)
        except InputError:
            from patchseal.tree.partial_clone import fetch_missing

            if not fetch_missing(self, commit):
                raise
            listed = self.run(*words)
        for line in names(listed):
            fields, path = line.split("\t", 1)
            mode, _, oid = fields.split(" ")
            items.append(TreeItem(mode, oid, path))
        return items


class ObjectReader:
    """Objects by id through one `git cat-file`, started when first needed. Callers rehash what they get."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "ObjectReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.communicate()

    def chunks(self, name: str) -> Iterator[bytes]:
        """Raises KeyError if the repository has no such object. A partial clone fetches it first."""
        has_begun = False
        try:
            for chunk in self._chunks(name):
                has_begun = True
                yield chunk
        except KeyError:
            from patchseal.tree.partial_clone import fetch_object

            if has_begun or not re.fullmatch("[0-9a-f]{40,64}", name) or not fetch_object(self._git, name):
                raise
            yield from self._chunks(name)

    def _chunks(self, name: str) -> Iterator[bytes]:
        self._process = process = self._process or self._git.spawn("cat-file", "--batch")
        assert process.stdin
        assert process.stdout
        finished = False
        try:
            os.write(process.stdin.fileno(), os.fsencode(name) + b"\n")
            size = process.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise KeyError(name)
            yield from _read_exactly(process.stdout, int(size))
            process.stdout.read(1)
            finished = True
        except (BrokenPipeError, EOFError):
            raise KeyError(name) from None
        finally:
            if not finished and self._process is process:
                self.close()

    def read(self, name: str) -> bytes:
        return b"".join(self.chunks(name))


def _read_exactly(stream: IO[bytes], size: int) -> Iterable[bytes]:
    while size:
        chunk = stream.read(min(size, 1 << 20))
        if not chunk:
            raise EOFError
        size -= len(chunk)
        yield chunk


def names(output: bytes) -> list[str]:
    """The fields of NUL-terminated output."""
    return os.fsdecode(output).split("\0")[:-1]
