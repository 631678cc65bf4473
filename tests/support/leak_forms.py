"""The forms in which a file reaches a transcript. Each takes the file's bytes and gives a bundle's."""

import base64
import bz2
import gzip
import html
import io
import json
import lzma
import tarfile
import textwrap
import zipfile
import zlib
from urllib.parse import quote, quote_plus

import yaml
import zstandard

from tests.support.leak_samples import flat


def message(text):
    """One JSONL line of a transcript."""
    block = {"type": "tool_result", "tool_use_id": "toolu_01HqV7mZp3Lk9Xw2RbNc5TdE", "content": text}
    record = {
        "type": "user",
        "message": {"role": "user", "content": [block]},
        "timestamp": "2026-05-04T09:12:44Z",
    }
    return json.dumps(record).encode() + b"\n"


def said(change):
    return lambda data: message(change(data.decode()))


def encoded(change):
    return lambda data: message(change(data).decode())


def prefixed(pattern):
    return lambda text: "".join(pattern.format(n) + line for n, line in enumerate(text.splitlines(True), 1))


def cut(text):
    third = len(text) // 3
    return f"{text[:third]}…{third} chars truncated…{text[-third:]}"


def pieces(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def events(text):
    deltas = (
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": p}} for p in pieces(text, 7)
    )
    return "".join(f"event: content_block_delta\ndata: {json.dumps(delta)}\n\n" for delta in deltas)


def chunks(text):
    deltas = (
        {"id": "c1", "choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces(text, 4)
    )
    return "".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas)


def xxd(data):
    rows = enumerate(pieces(data, 16))
    shown = bytes(byte if 32 <= byte < 127 else 46 for byte in range(256))
    return b"".join(
        b"%08x: %-39b  %b\n" % (n * 16, row.hex(" ", -2).encode(), row.translate(shown)) for n, row in rows
    )


def zipped(data, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        archive.writestr("README", "Exported files.\n" * 9)
        archive.writestr("export/data", data)
    return out.getvalue()


def tarred(data):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        member = tarfile.TarInfo("export/data")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def packed(data):
    return gzip.compress(data, mtime=0)


def wrapped(data):
    return base64.encodebytes(data).decode()


FORMS = {
    "raw bytes": lambda data: b"$ cat data\n" + data,
    "JSON-escaped": said(str),
    "JSON-escaped twice": said(lambda text: json.dumps({"output": text})),
    "JSON-escaped four times": said(lambda text: json.dumps(json.dumps(json.dumps(text)))),
    "JSON with <>&'/ escaped": said(
        lambda text: (
            json.dumps(text).translate({ord(c): f"\\u{ord(c):04x}" for c in "<>&'"}).replace("/", "\\/")
        )
    ),
    "line numbers and arrow": said(prefixed("{:6}→")),
    "line numbers and tab": said(prefixed("{}\t")),
    "line numbers and colon, CRLF": said(lambda text: prefixed("{}:")(text).replace("\n", "\r\n")),
    "line numbers, escaped twice": said(lambda text: json.dumps({"output": prefixed("{:6}\t")(text)})),
    "grep -rn": said(prefixed("holdouts/sealed/data_v3.json:{}:")),
    "grep -r": said(prefixed("holdouts/sealed/data_v3.json:")),
    "coloured grep": said(prefixed("\x1b[32m\x1b[K{}\x1b[m\x1b[K:")),
    "diff": said(lambda text: "@@ -0,0 +1 @@\n" + prefixed("+")(text)),
    "role before each line": lambda data: prefixed("USER ")(data.decode()).encode(),
    "re-indented": said(lambda text: textwrap.indent(text.replace("  ", "\t"), "    ")),
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "UTF-16BE amid text": lambda data: b"$ type data\n" + data.decode().encode("utf-16-be"),
    "cut in the middle": said(cut),
    "split over 4 messages": lambda data: b"".join(
        map(message, pieces(data.decode(), len(data.decode()) // 4 + 1))
    ),
    "a message a line": lambda data: b"".join(map(message, data.decode().splitlines())),
    "Anthropic event stream": said(events),
    "OpenAI event stream": lambda data: chunks(data.decode()).encode(),
    "base64": encoded(base64.b64encode),
    "base64, shifted by 1": encoded(lambda data: base64.b64encode(b"x" + data)),
    "base64, shifted by 2": encoded(lambda data: base64.b64encode(b"xy" + data)),
    "base64 after a path": encoded(lambda data: b"blobs/" + base64.urlsafe_b64encode(data).rstrip(b"=")),
    "base64 of UTF-16": encoded(lambda data: base64.b64encode(data.decode().encode("utf-16"))),
    "base64, wrapped and numbered": lambda data: message(prefixed("{:6}\t")(wrapped(data))),
    "base64 twice": encoded(lambda data: base64.b64encode(base64.b64encode(data))),
    "hex": lambda data: message(data.hex()),
    "hex, wrapped": lambda data: message("\n".join(pieces(data.hex().upper(), 60))),
    "hex, spaced": lambda data: message(data.hex(" ")),
    "xxd": encoded(xxd),
    "percent-encoded": said(quote),
    "form-encoded JSON string": said(lambda text: quote_plus(json.dumps(text))),
    "HTML-escaped": said(html.escape),
    "HTML character references": said(lambda text: "".join(f"&#{ord(char)};" for char in text)),
    "repr of bytes": lambda data: message(repr(data)),
    "gzip": packed,
    "gzip of a transcript": lambda data: packed(message(data.decode())),
    "zstd of a transcript": lambda data: zstandard.compress(message(data.decode())),
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda data: packed(tarred(data)),
    "gzip in tar in zip": lambda data: zipped(tarred(packed(data))),
    "gzip in base64 in JSON": encoded(lambda data: base64.b64encode(packed(data))),
    "zlib in base64 in JSON": encoded(lambda data: base64.b64encode(zlib.compress(data))),
    "zip in wrapped base64 in a diff": lambda data: message(prefixed("+")(wrapped(zipped(data)))),
    "gzip in hex": lambda data: message(packed(data).hex()),
}


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(item) for key, item in reversed(value.items())}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def rows_of(value):
    """The records of a JSON document, flattened."""
    if isinstance(value, dict):
        value = max((item for item in value.values() if isinstance(item, list)), key=len, default=[value])
    return [flat(item) if isinstance(item, dict) else {"value": item} for item in value]


def table(value):
    rows = rows_of(value)
    columns = sorted({key for row in rows for key in row})
    lines = [columns, ["---"] * len(columns), *([row.get(key, "") for key in columns] for row in rows)]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def story(value):
    links = ["One entry has", "and it also gives", "while further on there is", "along with"]
    told = (
        " ".join(f"{links[min(n, 1 + n % 3)]} {item}" for n, item in enumerate(reversed(row.values())))
        for row in rows_of(value)
    )
    return ". ".join(told)


def retold(tell):
    return lambda data: message(tell(json.loads(data)))


# These need a JSON file.
RETELLINGS = {
    "minified": retold(lambda value: json.dumps(value, separators=(",", ":"))),
    "keys sorted": retold(lambda value: json.dumps(value, sort_keys=True, indent=1)),
    "keys reversed": retold(lambda value: json.dumps(reversed_keys(value))),
    "YAML": retold(yaml.safe_dump),
    "Python repr": retold(repr),
    "table": retold(table),
    "prose": retold(story),
}
