"""Each parser, called as the product calls it. Anything that escapes, other than `InputError`, is a fault."""

import contextlib
import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from patchseal.agents import claims, exposure, guard, installed, protocols
from patchseal.agents.message.outcome import stance_of
from patchseal.agents.transcripts import bundle, final
from patchseal.execution import applying
from patchseal.execution.process import Ending
from patchseal.grading import inputs
from patchseal.holdouts.reference import edits_in
from patchseal.hooks.event import Event
from patchseal.languages.definitions import language_of
from patchseal.leaks.scanner import Scanner
from patchseal.model import documents
from patchseal.model.claims import Account
from patchseal.model.errors import InputError
from patchseal.model.leaks import Secret
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import decode, visible, without_secrets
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
from tests.fuzz import seeds
from tests.support.cells import cells_of, evidence_of, source_patch
from tests.support.leak_forms import FORMS
from tests.support.patches import patch_of


class Target(NamedTuple):
    read: Callable[[bytes], object]
    """May write files in the current folder."""
    seeds: list[bytes]


TARGETS: dict[str, Target] = {}
FILES = {path: text.encode() for path, text in seeds.CODE.items()}
PATCH = source_patch()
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


@target(*seeds.TRANSCRIPTS, (Path(__file__).parents[1] / "stored/recording-1").read_bytes())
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
