import pytest

from patchseal.model.errors import InputError
from patchseal.runners import junit_xml


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("<testsuite><testcase", "not well-formed"),
        ("<html/>", "root is <html>"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite name="&a;"/>', "entities"),
        ("<testsuite>" * 101 + "</testsuite>" * 101, "deeper than 100"),
        ("<testsuite/>" + " " * 5000, "larger than"),
    ],
    ids=range(6),
)
def test_bad_reports_name_the_file_and_the_cause(text, cause, monkeypatch):
    monkeypatch.setattr(junit_xml, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match=rf"r\.xml .*{cause}") as caught:
        junit_xml.parse_report(text.encode(), "r.xml")
    assert caught.value.code == "invalid-junit"


def test_a_report_at_both_limits_is_read(monkeypatch):
    data = b"<testsuite>" * 100 + b"</testsuite>" * 100
    monkeypatch.setattr(junit_xml, "MAX_BYTES", len(data))
    assert len(list(junit_xml.parse_report(data, "r.xml").iter("testsuite"))) == 100
