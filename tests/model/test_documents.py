import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.model.documents import parse_json, parse_toml
from patchseal.model.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
values = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)
)


@given(
    st.dictionaries(st.text(), values, max_size=3),
    st.sampled_from(ENCODINGS),
    st.sampled_from(["\n", "\r\n"]),
)
def test_json_reads_as_its_clean_form(value, encoding, newline):
    saved = json.dumps(value, indent=1, ensure_ascii=False).replace("\n", newline).encode(encoding)
    assert parse_json(saved, "x.json") == value


@pytest.mark.parametrize("encoding", [*ENCODINGS, "cp1252"])
def test_toml_reads_as_its_clean_form(encoding):
    assert parse_toml('[a]\r\nb = "caf\xe9"\r\n'.encode(encoding), "x.toml") == {"a": {"b": "caf\xe9"}}


@given(st.binary(max_size=40) | st.text('[]{}"=.,:a1\n', max_size=40).map(str.encode))
def test_any_bytes_are_read_or_refused_by_name(data):
    for parse in (parse_json, parse_toml):
        message = "the-file"
        try:
            parse(data, "the-file")
        except InputError as error:
            message = error.message
        assert message.startswith("the-file")


@pytest.mark.parametrize(
    ("parse", "data", "code"),
    [
        (parse_json, b"[" * 101 + b"]" * 101, "too-deep"),
        (parse_json, b"[" * 1_000_000, "too-deep"),
        (parse_json, b'{"status": "fail", "status": "pass"}', "invalid-json"),
        (parse_toml, b"a = " + b"[" * 100_000, "too-deep"),
        (parse_toml, b"a." * 100_000 + b"a = 1", "too-deep"),
        (parse_toml, b"#" * (2 << 20), "too-large"),
    ],
    ids=range(6),
)
def test_limits(parse, data, code):
    with pytest.raises(InputError) as refusal:
        parse(data, "x")
    assert refusal.value.code == code


def test_nesting_up_to_the_limit_is_read():
    assert parse_json(b"[" * 100 + b"]" * 100, "x")


@pytest.mark.parametrize("part", ["a", '"!"', "'!'", '"\\""', ' "." ', '""'])
@pytest.mark.parametrize("line", ["{}a = 1", "[{}a]", "[[{}a]]", "x = {{y = 1, {}a = 1}}"])
def test_a_long_dotted_key_is_refused_before_it_is_parsed(part, line, monkeypatch):
    assert parse_toml(line.format(f"{part}." * 5).encode(), "a.toml")
    monkeypatch.setattr("tomllib.loads", None)
    with pytest.raises(InputError, match="nested deeper"):
        parse_toml(line.format(f"{part}." * 20_000).encode(), "a.toml")


def test_so_are_very_many_of_them_but_not_many_numbers():
    with pytest.raises(InputError, match="dots"):
        parse_toml("".join(f"k{n}{'.a' * 90} = 1\n" for n in range(600)).encode(), "a.toml")
    assert len(parse_toml(b"x = [%s]" % (b"1.5," * 51_000), "a.toml")["x"]) == 51_000
