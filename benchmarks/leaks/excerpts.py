"""Excerpts of real JSON and CSV, beside the false alarms that the same sensitivity costs."""

import posixpath
from random import Random

from benchmarks.leaks import real
from benchmarks.leaks.detection import EXCERPT, Planter, unrelated_real_records
from benchmarks.leaks.tools import Trial
from patchseal.leaks.decoding.words import Words
from patchseal.model.leaks import Secret
from tests.support.leak_forms import message

FILES_OF_A_KIND = 10
NEIGHBOURS = 5


def rows(transcripts, packages):
    """Up to ten JSON and ten CSV files of each package, so that no large one decides the figure."""
    files = {path: data for package in packages.values() for path, data in package.items()}
    secrets = [secret for package in packages.values() for secret in _sample(package)]
    planter = Planter(transcripts)
    for kind in ("json", "csv"):
        chosen = [secret for secret in secrets if secret.name.endswith(kind)]
        yield f"200-byte excerpts of {kind.upper()} (found)", map(planter.excerpts, chosen)
    for title, cut in (("Other files", False), ("200-byte excerpts of other files", True)):
        yield (
            f"{title} in the same folder (false alarms)",
            (_neighbours(each, files, cut) for each in secrets),
        )
    yield "1,000 other records of the same table (false alarms)", unrelated_real_records(files)
    yield "Real transcripts, unplanted (false alarms)", [Trial(secrets, transcripts)]


def _sample(files):
    usable = {data: path for path, data in files.items() if 1000 < len(data) < 30_000}
    for is_wanted in (real.is_json, lambda path, _: path.endswith(".csv")):
        paths = sorted(path for data, path in usable.items() if is_wanted(path, data))
        for path in Random(0).sample(paths, min(FILES_OF_A_KIND, len(paths))):
            yield Secret(path, files[path])


def _neighbours(secret, files, cut):
    """They often have the same schema. An excerpt whose words are all the secret's, in order, is left out."""
    random, folder, suffix = Random(secret.name), posixpath.dirname(secret.name), secret.name[-4:]
    paths = [p for p in files if posixpath.dirname(p) == folder and p.endswith(suffix)]
    paths = [p for p in paths if files[p] != secret.data and 2 * EXCERPT < len(files[p]) < 100_000]
    texts = {path: files[path] for path in random.sample(paths, min(NEIGHBOURS, len(paths)))}
    if cut:
        starts = ((p, at) for p in texts for at in random.sample(range(len(texts[p]) - EXCERPT), 4))
        pieces, own = {f"{p} at {at}": files[p][at : at + EXCERPT] for p, at in starts}, Words(secret.data)
        texts = {
            n: it for n, it in pieces.items() if Words(it).hashes[1:-1].tobytes() not in own.hashes.tobytes()
        }
    return Trial([secret], {name: message(text.decode(errors="ignore")) for name, text in texts.items()})
