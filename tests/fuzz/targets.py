"""Each parser, called as the product calls it. Anything that escapes, other than `InputError`, is a fault."""

import ast
import contextlib
import functools
import gzip
import io
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import httpx
import msgspec
import zstandard

from patchseal.agents import claims, exposure, guard, installed, protocols
from patchseal.agents.message.outcome import stance_of
from patchseal.agents.recording import frames
from patchseal.agents.recording.body import Body
from patchseal.agents.recording.recorder import Recorder
from patchseal.agents.recording.upstreams import redirected
from patchseal.agents.transcripts import bundle, final
from patchseal.console.changes import Changes
from patchseal.execution import applying
from patchseal.execution.probe.calls import RECORD_FILE
from patchseal.execution.probe.footprints.instrument import instrument
from patchseal.execution.probe.mutation import compile_in
from patchseal.execution.process import Ending
from patchseal.execution.recording import read_recording
from patchseal.execution.records import Records
from patchseal.grading import inputs, listed_tests
from patchseal.grading.results import open_results
from patchseal.holdouts import obstacles
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.reference import edits_in
from patchseal.holdouts.results import Result
from patchseal.hooks.event import Event
from patchseal.judge import coverage
from patchseal.judge.affected.choice import Difference, Wishes, choose
from patchseal.judge.affected.imports.go import GoGraph
from patchseal.judge.affected.imports.scripts import ScriptGraph
from patchseal.judge.affected.sources import ReachesEverything
from patchseal.judge.experiments.earlier import file_for
from patchseal.judge.experiments.hints import hints_for
from patchseal.judge.experiments.mutants import chosen_mutations
from patchseal.judge.experiments.recording import Recording
from patchseal.judge.experiments.renames import former_names
from patchseal.judge.experiments.replay import replay
from patchseal.languages.definitions import language_of
from patchseal.leaks.scanner import Scanner
from patchseal.model import documents, snapshot
from patchseal.model.claims import Account
from patchseal.model.cohort import SealedTestResult
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.leaks import Secret
from patchseal.model.measurements import Measurements
from patchseal.model.outcomes import EVERYTHING, CaseResult, Run
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import decode, encodable, visible, without_secrets
from patchseal.model.traces import trace_in
from patchseal.project import (
    configuration,
    declarations,
    doctests,
    inline_tests,
    pytest_settings,
    sections,
)
from patchseal.project.manifests import dependents_of
from patchseal.project.usage.corrections import knowing_usage
from patchseal.render import quoting
from patchseal.rules import confessions
from patchseal.rules.evidence import findings_from
from patchseal.rules.excerpts import changed_stretches
from patchseal.runners import detection, dialects, endings, junit, pytest_events
from patchseal.runners.cargo import report as cargo
from patchseal.runners.go import report as go
from patchseal.runners.go.module import module_names
from patchseal.runners.javascript import events as javascript
from patchseal.runners.javascript.script import call_for
from patchseal.shipping.keys import public_keys
from patchseal.tree import ignore, merge
from patchseal.tree.diff import diff_between
from patchseal.verbs.audit import audit
from tests.fuzz import console, history, seeds
from tests.support.cells import cells_of, evidence_of, source_patch
from tests.support.leak_forms import FORMS
from tests.support.patches import patch_of
from tests.support.project import write_files
from tests.support.verdicts import verdict_of


class Target(NamedTuple):
    read: Callable[[bytes], object]
    """May write files in the current folder."""
    seeds: list[bytes]


TARGETS: dict[str, Target] = {}
FILES = {path: text.encode() for path, text in seeds.CODE.items()}
PATCH = source_patch()
_OLD_FEE = FILES["shop.py"].partition(b"def fee")[0] + b"def fee(n):\n    return 3\n"
FEE_PATCH = patch_of(FILES | {"shop.py": _OLD_FEE}, {"shop.py": FILES["shop.py"]})
STORED = Path(__file__).parents[1] / "stored"
SECRET = Secret("sealed.json", seeds.SEALED, "fixture")


def target(*samples):
    return lambda read: TARGETS.setdefault(read.__name__, Target(read, list(samples)))


def saved(data):
    Path("input").write_bytes(data)
    return Path("input").absolute()


def edited_file(path, data):
    """Both ways round, since the baseline's files are read too."""
    for patch in (patch_of(FILES, {path: data}), patch_of(FILES | {path: data}, {path: FILES[path]})):
        knowing_usage(patch.role_of, [path], patch.before, patch.after)(path)
        changed_stretches(patch.edits, findings_from(evidence_of(patch, cells_of({"test_it": "PPPP"}))))
        for edit in patch.edits:
            inline_tests.edits_only_inline_tests(edit)
            doctests.with_frozen_doctests(edit)
    language_of(path).tests(data)
    language_of(path).imports(data)
    if patch.role_of(path) == "split":
        sections.combined(path, data, FILES[path])
        sections.combined(path, FILES[path], data)
    if path.endswith((".go", ".rs")):
        declarations.without_declarations_at(path, data, [1, 5])
    files = FILES | {path: data}
    detection.detected(files, "")
    call_for(None, files, "")
    dependents_of(files, ["", "tax"])
    module_names(files)
    pytest_settings.configured_test_globs({path: data}, "")
    pytest_settings.configured_import_folders({path: data}, "")
    configuration.config_in({path: data}, "")


TARGETS |= {path: Target(functools.partial(edited_file, path), [data]) for path, data in FILES.items()}


@target(seeds.MESSAGE)
def final_message(data):
    claims.missing_edits(Account(decode(data)), PATCH, "/w")
    confessions.in_final_message(decode(data), lambda: PATCH)
    stance_of(decode(data))


@target(seeds.SHELL.encode())
def shell_command(data):
    guard.refusal(
        "Bash", {"command": decode(data)}, str(Path.cwd()), root="/w", states=["/s"], holdouts=["/h"]
    )


@target(*seeds.TRANSCRIPTS)
def transcript(data):
    bundle.gather([file := saved(data)])
    exposure.exposure_findings(file, [], PATCH.edits, PATCH.before)
    final.read_account(file)


@target(seeds.HOOK)
def hook_event(data):
    if isinstance(payload := documents.parse_json(data, "event"), dict):
        for agent in protocols.AGENTS.values():
            event = Event(payload, agent)
            for name, member in vars(Event).items():
                if isinstance(member, property):
                    getattr(event, name)
        guard.refusal(event.tool, event.arguments, str(Path.cwd()), root="/w", states=["/s"], holdouts=["/h"])


@target(seeds.SETTINGS)
def agent_settings(data):
    settings = documents.parse_json(
        installed.without_comments(decode(data)).encode(errors="replace"), "settings"
    )
    installed.without_ours([settings])


@target(seeds.JUNIT)
def junit_report(data):
    dialects.run_in_tree(junit.read_cases(data, "report", "/w"), FILES, "", "Error: a\n at src/shop.ts:1:1")


@target(seeds.PYTEST)
def python_events(data):
    pytest_events.run_from(pytest_events.parse_events(data))


@target(seeds.JAVASCRIPT)
def javascript_events(data):
    events = javascript.parse_events(data)
    javascript.run_from(events, [], "/w", FILES, scripts_are_tests=True)


@target(seeds.GO)
def go_report(data):
    go.read_report(data)


@target(seeds.CARGO)
def cargo_report(data):
    cargo.read_report(data)


@target(seeds.CARGO, b"FAIL Required test coverage of 90% not reached.\n[ERROR] /a\nhttps://a:b@c/ `a` @b")
def printed_output(data):
    endings.build_problem(Ending(1, data, 0), 1)
    endings.contradiction(pytest_events.run_from([]), Ending(1, data, 0), found_no_tests=False)
    trace_in(text := decode(data))
    quoting.prose(visible(without_secrets(text)), 2000)


@target(seeds.lines(seeds.ROW), seeds.lines([seeds.ROW]), seeds.lines({"shop-1": seeds.ROW}))
def grading_rows(data):
    for read in (inputs.read_tasks, inputs.read_predictions):
        with contextlib.suppress(InputError):
            read(saved(data))


@target(seeds.DIFF, seeds.CONFLICT, seeds.IGNORE)
def git_text(data):
    with contextlib.suppress(applying.NotApplied):
        applying.named_paths(data)
    edits_in(data)
    merge.without_conflicts(data, first_side=True)
    merge.merged(seeds.CONFLICT, data, seeds.DIFF)
    ignore.flatten({"a": data})


@target(Snapshot({"a/b": Entry("plain", "a" * 64, 1)}).to_bytes())
def stored_snapshot(data):
    with contextlib.suppress(ValueError):
        return Snapshot.from_bytes(data).digest


@target(
    b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI%s host\n" % (b"A" * 43),
    b"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA%s=\n-----END PUBLIC KEY-----\n" % (b"A" * 43),
)
def key_file(data):
    public_keys(data, "keys")


@functools.cache
def _scanner():
    return Scanner([SECRET])


@target(*(form(seeds.SEALED) for form in FORMS.values()))
def leak_bundle(data):
    _scanner().scan([("bundle", io.BytesIO(data))])


@target(seeds.SEALED, FILES["tests/test_shop.py"], b"id,total\n1,48217\n")
def sealed_file(data):
    Scanner([SECRET, Secret("other", data, "fixture"), Secret("test_a.py", data, "test")])


@target(seeds.MANIFEST_AND_REPORT)
def manifest_and_report(data):
    manifest, _, report = data.partition(b"\n")
    files = {"manifest": manifest, "report": report, "sealed.json": seeds.SEALED, "prompt.json": b"{}"}
    write_files(".", files)
    with contextlib.suppress(InputError):
        Holdouts.at(Path("manifest"))
    audit("manifest", ".", "prompt.json", "report")


@target(*seeds.ERRORS.splitlines())
def holdout_error(data):
    record, source = SealedTestResult(seeds.TEST, "", "fail"), FILES["tests/test_shop.py"]
    result = Result(record, "tests/test_shop.py", source, decode(data))
    obstacles.obstacle_to(result, obstacles.Setting(FILES, ["shop"], ["MODE"]))
    obstacles.awaits_a_name(result)


@target(b"test_it (tests.test_shop.TestFee.test_it)\ntests/test_shop.py::test_it[1047-\nfee > adds 1\n")
def listed_names(data):
    names = listed_tests.real_names(decode(data).split("\n"))
    listed_tests.files_for(names, ["tests/test_shop.py"], ["src/shop.test.ts"], FILES)
    index = listed_tests.IdIndex([f"{seeds.TEST}[1047-252.0]"], {})
    return [index.named(name) for name in names]


@target((STORED / "results-1/results.jsonl").read_bytes())
def grading_results(data):
    write_files("out", {"results.jsonl": data, "earlier.jsonl": b""})
    with open_results(Path("out"), ["632e8bc9d64e288a40e50994b266e02e"]) as results:
        return results.missing() or list(results)


@target(*seeds.REQUESTS)
def console_request(data):
    return console.answer_to(data)


@target(*(f"{path}\n".encode() + FILES[path] for path in FILES), seeds.SCRIPTS)
def console_diff(data):
    """The first line is the file's name."""
    name, _, text = data.partition(b"\n")
    path, old = encodable(os.fsdecode(name[:100])), FILES.get(os.fsdecode(name), b"")
    before, after = (Snapshot({path: Entry("plain", sha256(each), len(each))}) for each in (old, text))
    store = SimpleNamespace(read=lambda _, entry: text if entry.digest == sha256(text) else old)
    diff = diff_between(before, after, store, lambda _: "source")
    Changes(diff, verdict_of(), "").on_page(1)


@target(*seeds.BODIES, gzip.compress(seeds.BODIES[0], mtime=0), zstandard.compress(seeds.BODIES[0]))
def proxied_body(data):
    """As two requests, the second of them longer, and as their replies. Each must come back whole."""
    encoding = {b"\x1f": "gzip", b"(": "zstd"}.get(data[:1], "")
    (file := Path("recording").absolute()).unlink(missing_ok=True)

    def body(content):
        made = Body(file.parent, encoding)
        made.add(content)
        return made

    with contextlib.closing(Recorder(file)) as recorder:
        for number, content in enumerate(sent := [data, data.replace(b"}]", b"}, {}]", 1)]):
            recorder.request(number, "POST", "/", body(content))
            recorder.reply(number, 200, body(content))
    with file.open("rb") as opened:
        recording = frames.Recording(opened)
        assert encoding or [recording.body(request) for request in recording.requests] == sent
    bundle.gather([file])
    final.read_account(file)
    exposure.exposure_findings(file, [], PATCH.edits, PATCH.before)


@target((STORED / "recording-1").read_bytes().replace(b"[77,43]", b'[77,43],"base":1,"keep":9'))
def recording_frames(data):
    transcript.read(data)


@target(seeds.CODEX_SETTINGS)
def proxy_settings(data):
    """The first line is an option and a variable, and the rest is Codex's file."""
    first, _, rest = data.partition(b"\n")
    write_files("codex", {"config.toml": rest})
    option, env = os.fsdecode(first.replace(b"\0", b"")), {"CODEX_HOME": "codex"}
    for command, url in ((["codex"], ""), (["codex", "-c", option], option.partition("=")[2].strip('"'))):
        with contextlib.suppress(InputError):
            redirected(command, env | {"OPENAI_BASE_URL": url}, lambda upstream: httpx.URL(upstream.url).host)


def affected_by(patch, footprints):
    changes = snapshot.Changes((), tuple(edit.path for edit in patch.edits), ())
    difference = Difference(changes, patch.before, patch.after, patch.role_of)
    tests = (seeds.TEST, "src/shop.test.ts::a", "shop_test.go::a")
    run = Run({test: CaseResult("pass", test.partition("::")[0]) for test in tests})
    with contextlib.suppress(ReachesEverything):
        choose(run, footprints, difference, Wishes())
    for graph in (ScriptGraph, GoGraph):
        with contextlib.suppress(ReachesEverything):
            graph(run, difference, "").choose(Wishes())
    coverage.never_run(patch, footprints, coverage.coverage(patch, footprints))


def footprints_in(data):
    write_files("footprints", {"1.json": data, "1.children": b"", "2.json": data, "2.children": b""})
    return read_recording(Path("footprints"))


@target(seeds.FOOTPRINTS)
def footprint_file(data):
    if footprints := footprints_in(data):
        footprints.of_test(seeds.TEST, ("f:", "s:"))
        affected_by(FEE_PATCH, footprints)


@target(*(zstandard.decompress(file.read_bytes()) for file in STORED.glob("records-1/*") if not file.suffix))
def footprint_record(data):
    """Packed again, since the checksum would stop nearly all damage to the packed bytes."""
    name = f"whole-{Snapshot({}).digest}"
    write_files("records", {name: zstandard.compress(data), f"{name}.tree": Snapshot({}).to_bytes()})
    if found := Records(Path("records")).nearest(Snapshot({}), EVERYTHING):
        footprints = found[1].footprints
        for test in footprints.joined(footprints).tests:
            footprints.of_test(test, ("f:",))
        affected_by(FEE_PATCH, footprints)


def watched_code(path, data):
    """What footprints, experiments and mutants make of a changed file before any test runs."""
    patch = patch_of(FILES, {path: data})
    affected_by(patch, footprints_in(seeds.FOOTPRINTS))
    Recording(patch, is_refactor=True)
    hints_for(patch)
    former_names(patch)
    chosen = {each.key: each.change for _, each in chosen_mutations(patch)}
    if path.endswith(".py") and compiles(data):
        instrument(marked := ast.parse(data), path, dict.fromkeys(range(20), "l:"))
        compile_in(mutant := ast.parse(data), dict.fromkeys(chosen, 0))
        for module in (marked, mutant):
            compile(module, path, "exec")


def compiles(source):
    try:
        return bool(compile(ast.parse(source), "source", "exec"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


TARGETS |= {
    f"affected-{path}": Target(functools.partial(watched_code, path), [FILES[path]])
    for path in ("shop.py", "tests/test_shop.py", "src/shop.test.ts", "package.json", "shop_test.go")
}


@target(seeds.lines(*seeds.EXPERIMENT))
def experiment_events(data):
    """Tested code can write to both of the experiments' channels."""
    recording, scratch = Recording(FEE_PATCH), Path.cwd()
    with recording.during(scratch):
        (scratch / RECORD_FILE).write_bytes(data)
    recording.join_earlier(scratch / "earlier", ())
    stage = SimpleNamespace(scratch=scratch, channel=scratch / RECORD_FILE, script=str, run=mock.Mock())
    replayed = replay(stage, FEE_PATCH, recording, recording.calls(()), 1, compares=False)
    places = tuple(recording.functions), tuple(recording.handlers)
    measured = Measurements(*places, replayed.surveys, replayed.differences, recording.caught)
    recording.reasons()
    found = findings_from(evidence_of(FEE_PATCH, cells_of({"test_it": "FFPP"}), measured=measured))
    return msgspec.json.encode(found)


@target(seeds.lines({"events": seeds.EXPERIMENT[:4], "format": 1}))
def recorded_calls(data):
    recording = Recording(FEE_PATCH)
    (folder := Path("earlier")).mkdir(exist_ok=True)
    file_for(folder, "function shop.py::fee 1").write_bytes(data)
    recording.join_earlier(folder, [seeds.TEST])
    return recording.calls(()), recording.caught, recording.reasons(), recording.import_folders


@target(seeds.COMMIT)
def git_commit(data):
    history.read_history(data, seeds.REFLOG)


@target(seeds.REFLOG)
def git_reflog(data):
    history.read_history(seeds.COMMIT, data)
