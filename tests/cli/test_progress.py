import io
import logging

from newscrawl.cli.progress import Progress
from newscrawl.records import Harvest
from newscrawl.settings import LogSettings


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


def after(seconds: float) -> Harvest:
    return Harvest(
        number=4,
        started=0,
        updated=seconds,
        requests=int(seconds * 20),
        download_backlog=1200,
        outcomes={"stored": 5, "timeout": 3},
    )


def shown_on_a_terminal(monkeypatch, settings: LogSettings) -> str:
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with Progress(settings) as progress:
        progress.update(after(1))
        progress.update(after(2))
    return terminal.getvalue()


def test_a_night_under_cron_takes_a_few_lines(caplog, capsys):
    caplog.set_level(logging.INFO, "newscrawl")
    with Progress() as progress:
        for seconds in range(6 * 3600):
            progress.update(after(seconds))
    assert 5 < len(caplog.messages) < 20
    assert caplog.messages[0].endswith("600 requests, 1,200 URLs waiting")
    assert capsys.readouterr().out == ""


def test_a_terminal_gets_a_live_display_and_its_cursor_back(monkeypatch):
    shown = shown_on_a_terminal(monkeypatch, LogSettings())
    for words in ("Harvest 4", "20 requests/s", "1,200 waiting", "3 timed out"):
        assert words in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")


def test_json_logs_are_not_mixed_with_a_display(monkeypatch):
    assert shown_on_a_terminal(monkeypatch, LogSettings(format="json")) == ""
