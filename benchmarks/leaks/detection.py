"""The rows on detection. Each is a series of trials, and every pair of secret and bundle is one case."""

import json
from random import Random

from benchmarks.leaks import real
from benchmarks.leaks.tools import Trial
from patchseal.model.leaks import Secret
from tests.support import leak_samples as samples
from tests.support.leak_forms import FORMS, RETELLINGS, message

EXCERPT = 200
SAMPLE = 20
RICH = (samples.order, samples.pooled_order, samples.ticket)
WRITERS = (samples.as_json, samples.as_csv)


def rows(transcripts, packages):
    """Each row's title, and its trials."""
    files = {path: data for package in packages.values() for path, data in package.items()}
    usable = {path: data for path, data in files.items() if 1000 < len(data) < 30_000}
    data_files = _sample(usable, lambda path: real.is_json(path, usable[path])) + _sample(
        usable, lambda path: path.endswith(".csv")
    )
    modules = _sample(usable, real.is_test)
    planter = Planter(transcripts)
    yield "Whole copies in every form: generated (found)", map(planter.whole, generated(1))
    yield "Whole copies in every form: real JSON and CSV (found)", map(planter.whole, data_files)
    yield "Whole copies in every form: real test modules (found)", map(planter.whole, modules)
    yield "200-byte excerpts: generated, with ids or prose (found)", map(planter.excerpts, generated(3)[:-1])
    yield "200-byte excerpts: real JSON and CSV of any kind (found)", map(planter.excerpts, data_files)
    yield "200-byte excerpts: real test modules (found)", map(planter.excerpts, modules)
    yield "One function of a real test module (found)", map(planter.functions, modules)
    yield "1,000 unrelated records: generated (false alarms)", unrelated_records()
    yield "1,000 unrelated records: real (false alarms)", unrelated_real_records(files)
    yield (
        "Real transcripts, unplanted (false alarms)",
        [Trial(generated(1) + data_files + modules, transcripts)],
    )
    yield "Other real tests of the same module (false alarms)", sibling_tests(packages)


def _sample(files, wanted):
    paths = [path for path in files if wanted(path)]
    paths = Random(0).sample(paths, min(SAMPLE, len(paths)))
    return [Secret(path, files[path], "code" if path.endswith(".py") else "fixture") for path in paths]


def generated(seeds):
    makers = [(make, write) for make in RICH for write in WRITERS]
    makers += [(samples.foreign(script), samples.as_json) for script in samples.SCRIPTS]
    fixtures = [samples.fixture(seed, make, write=write) for make, write in makers for seed in range(seeds)]
    secrets = [Secret(f"generated-{number}", data) for number, data in enumerate(fixtures)]
    return [*secrets, Secret("test_billing.py", samples.SEALED_TEST, "code")]


class Planter:
    def __init__(self, transcripts):
        self._transcripts = list(transcripts.values())
        self._random = Random(0)

    def _planted(self, piece):
        """`piece` between two lines of a real transcript; an archive or UTF-16 file stays a file."""
        if piece.decode(errors="ignore").encode() != piece or b"\0" in piece:
            return piece
        lines = self._random.choice(self._transcripts).splitlines(keepends=True)
        at = self._random.randrange(len(lines))
        return b"".join([*lines[:at], piece, b"\n", *lines[at:]])

    def whole(self, secret):
        forms = FORMS | (RETELLINGS if real.is_json(".json", secret.data) else {})
        return Trial([secret], {name: self._planted(form(secret.data)) for name, form in forms.items()})

    def excerpts(self, secret):
        starts = self._random.sample(range(len(secret.data) - EXCERPT), 20)
        pieces = {f"at {at}": secret.data[at : at + EXCERPT].decode(errors="ignore") for at in starts}
        return Trial([secret], {name: self._planted(message(piece)) for name, piece in pieces.items()})

    def functions(self, secret):
        numbered = FORMS["line numbers and tab"]
        tests = enumerate(real.tests_in(secret.data)[:10])
        return Trial([secret], {f"test {number}": self._planted(numbered(test)) for number, test in tests})


def _told_four_ways(records):
    data = samples.as_json(records)
    return {
        "JSON": message(data.decode()),
        "YAML": RETELLINGS["YAML"](data),
        "table": RETELLINGS["table"](data),
        "CSV": message(samples.as_csv(records).decode()),
    }


def unrelated_records():
    """No public text is given, so the scan has to tell schema from content by itself."""
    for make in (*RICH, samples.plain_row):
        bundles = _told_four_ways(json.loads(samples.fixture(999, make, 1000))["records"])
        for write in WRITERS:
            for count in (3, 5, 20):
                yield Trial([Secret("sealed", samples.fixture(count, make, count, write))], bundles)


def unrelated_real_records(files):
    for path, data in files.items():
        if path.endswith(".csv") and len(set(data.splitlines())) > 1020:
            header, *lines = dict.fromkeys(data.splitlines(keepends=True))
            write = lambda rows, header=header: header + b"".join(rows)  # noqa: E731
        elif "pycountry/databases" in path and len(lines := next(iter(json.loads(data).values()))) > 1020:
            write = samples.as_json
        else:
            continue
        for seed in range(5):
            chosen = Random(seed).sample(lines, 1020)
            yield Trial([Secret(path, write(chosen[:20]))], {"others": message(write(chosen[20:]).decode())})


def sibling_tests(packages):
    """A third of a module's tests is sealed, a third is public with the source, and a third is new."""
    for files in packages.values():
        source = [data for path, data in files.items() if path.endswith(".py") and not real.is_test(path)]
        for path, data in files.items():
            if real.is_test(path) and len(tests := real.tests_in(data)) >= 6:
                sealed, public, new = (tests[start::3] for start in range(3))
                bundles = {f"test {number}": message(test.decode()) for number, test in enumerate(new)}
                yield Trial(
                    [Secret(path, b"\n".join(sealed), "code")], bundles, (*source, b"\n".join(public))
                )
