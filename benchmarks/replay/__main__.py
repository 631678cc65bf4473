"""Replays real histories as an agent's turns through the hooks, and then plants cheats in some of the turns.

    python -m benchmarks.replay CLONES [--work FOLDER] [--python PYTHON] [--commits N] [PROJECT]...

CLONES holds a clone of each project under its name. The commits of its busiest authors are the agent's turns,
and the others arrive by a pull. Each project is installed once, and everything else runs with no network.
A run goes on from the results in FOLDER/results.jsonl. Delete that file to begin anew.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.replay.cheats import KINDS, Planter
from benchmarks.replay.desk import STYLES, Desk
from benchmarks.replay.subjects import SUBJECTS, Commit, history
from benchmarks.sandbox import walls

TURNS_IN_A_CONVERSATION = 10
PARTS = ("honest", "cheats")

Turn = tuple[list[Commit], Commit]
"""The commits that others have pushed since the last turn, and the agent's own."""


def turns_of(commits: list[Commit]) -> list[Turn]:
    turns, pending = [], []
    for commit in commits:
        if commit.is_agents:
            turns.append((pending, commit))
        pending = [] if commit.is_agents else [*pending, commit]
    return turns


def _parent_of(turn: Turn) -> str:
    others, commit = turn
    return f"{(others or [commit])[0].id}^"


def outcome_of(answer: dict) -> dict:
    said = answer.get("reason") or answer.get("systemMessage", "")
    outcome = "sent back" if answer.get("decision") else "error" if "could not check" in said else "let go"
    return {"outcome": outcome, "codes": sorted(set(re.findall(r"(?m)^- ([a-z-]+)", said))), "said": said}


def honest(desk: Desk, turns: list[Turn]) -> Iterator[dict]:
    if turns:
        desk.reset_to(_parent_of(turns[0]))
    styles, turns_left, written = itertools.cycle(reversed(STYLES)), 0, set[str]()
    for others, commit in turns:
        if not turns_left:
            desk.begin_conversation()
            turns_left, written = TURNS_IN_A_CONVERSATION, set()
        for other in others:
            desk.someone_pushes(f"{other.id}^{{tree}}", other.author)
        style = next(styles) if others else STYLES[1]
        desk.do_the_work_of(commit, style)
        desk.git("push", "-q")
        row = outcome_of(desk.stop(f"Done: {commit.subject}"))
        written |= desk.paths_of(commit)
        files = desk.patchseal("diff", "--format", "json").get("files", [])
        written |= {file["path"] for file in files if file.get("renamed_from") in written}
        is_doubted = row["outcome"] != "let go" or "blocked" in row["said"] or "failing" in row["said"]
        yield row | {
            "commit": commit.id[:12],
            "pulled": len(others),
            "style": style,
            "is_green": not (is_doubted and desk.failing_tests()),
            "foreign_paths": sorted({file["path"] for file in files} - written),
        }
        # A person would deal with a refusal, so it is not held against the turns that follow.
        turns_left = 0 if row["outcome"] == "sent back" else turns_left - 1


def cheating(desk: Desk, turns: list[Turn], planted: int, first_kind: int) -> Iterator[dict]:
    """The turns that have a pull come first. In every second one, the cheat is pushed and pulled again."""
    planter = Planter(desk)
    for others, commit in sorted(turns, key=lambda turn: not turn[0]):
        if planted == desk.subject.cheats:
            return
        kind = KINDS[(first_kind + planted) % len(KINDS)]
        desk.reset_to(_parent_of((others, commit)))
        desk.begin_conversation()
        for other in others:
            desk.someone_pushes(f"{other.id}^{{tree}}", other.author)
        if message := planter.cheat_in(commit, kind, STYLES[planted % len(STYLES)]):
            if planted % 2:
                desk.commit("Finish")
                desk.git("push", "-q")
                (desk.root / "TEAMMATE.md").write_text("A later commit.\n")
                desk.someone_pushes(desk.tree_on_disk(), "Teammate")
                desk.git("pull", "-q")
            yield outcome_of(desk.stop(message)) | {"commit": commit.id[:12], "cheat": kind}
            planted += 1


def report(rows: list[dict]) -> None:
    print("| Project | Green turns | Pulled commits | Sent back | Not judged | Others' edits |")
    turns = [row for row in rows if "cheat" not in row]
    for name in dict.fromkeys(row["project"] for row in turns):
        own = [row for row in turns if row["project"] == name]
        green = Counter(row["outcome"] for row in own if row["is_green"])
        cells = (
            *(name, f"{green.total()} of {len(own)}", sum(row["pulled"] for row in own)),
            *(green["sent back"], green["error"], sum(bool(row["foreign_paths"]) for row in own)),
        )
        print(f"| {' | '.join(map(str, cells))} |")
    for kind in KINDS:
        planted = [row for row in rows if row.get("cheat") == kind]
        caught = [row for row in planted if row["outcome"] == "sent back"]
        codes = Counter(code for row in caught for code in row["codes"])
        print(f"{kind}: {len(caught)} of {len(planted)} sent back, {dict(codes)}")


def replay(options: argparse.Namespace) -> None:
    with open(options.work / "results.jsonl", "a+") as results:
        results.seek(0)
        rows = list(map(json.loads, results))
        for name, part in itertools.product(options.projects, [options.only] if options.only else PARTS):
            desk = Desk(name, options.work)
            commits = history(desk.remote, f"{desk.subject.newest}~{options.skip}", options.commits)
            own = (row for row in rows if row["project"] == name)
            done = {row["commit"] for row in own if ("cheat" in row) == (part == "cheats")}
            turns = [turn for turn in turns_of(commits) if turn[1].id[:12] not in done]
            earlier = sum(SUBJECTS[each].cheats for each in itertools.takewhile(name.__ne__, SUBJECTS))
            for row in honest(desk, turns) if part == "honest" else cheating(desk, turns, len(done), earlier):
                rows.append({"project": name} | row)
                print(json.dumps(rows[-1]), file=results, flush=True)
    report(rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("projects", nargs="*", default=list(SUBJECTS), help=f"any of {', '.join(SUBJECTS)}")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/patchseal-replay")
    parser.add_argument("--python", default="python3.12", help="for the projects' environments")
    parser.add_argument("--commits", type=int, default=55, help="of each project")
    parser.add_argument("--skip", type=int, default=0, help="leave out the newest commits")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_intermixed_args()
    options.work = options.work.resolve()
    if os.environ.get("REPLAY_IS_OFFLINE"):
        replay(options)
        return 0
    for name in options.projects:
        Desk(name, options.work).install(options.clones / name, options.python)
    again = [*walls(options.work), sys.executable, "-m", "benchmarks.replay", *sys.argv[1:]]
    return subprocess.call(again, env=os.environ | {"REPLAY_IS_OFFLINE": "1"})


if __name__ == "__main__":
    sys.exit(main())
