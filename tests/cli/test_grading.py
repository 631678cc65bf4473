import io
import sys
import time

from patchseal.cli.grading import _progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_log_gets_an_estimate_that_leaves_out_resumed_rows(monkeypatch, capsys):
    with _progress_bar("rows") as report:
        for now, done in ((100, 900), (101, 901), (130, 910)):
            monkeypatch.setattr(time, "monotonic", lambda now=now: now)
            report(done, 1000)

    assert capsys.readouterr().err == "patchseal: 910 of 1,000 rows, about 4 min 30 s left\n"


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    with _progress_bar("rows") as report:
        report(0, 8)
        report(3, 8)

    assert all(part in terminal.getvalue() for part in ("━", "3/8", "left"))
