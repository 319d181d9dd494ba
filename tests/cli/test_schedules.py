"""The cron and systemd examples in config/ are run as they stand, in a home of their own."""

import asyncio
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from newscrawl.demo.web import news_web
from tests.support.command import Crawler
from tests.support.faulty_web import answering

CONFIG = Path(__file__).parents[2] / "config"
UNITS = [CONFIG / "newscrawl.service", CONFIG / "newscrawl.timer"]
SETTINGS = """
fetch = { delay = 0, retries = 0 }
harvest.patience = 1
extract.workers = 1
metrics.file = "newscrawl.prom"
"""


@pytest.fixture
def home(tmp_path):
    command = tmp_path / ".local/bin/newscrawl"
    command.parent.mkdir(parents=True)
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m newscrawl "$@"\n')
    command.chmod(0o755)
    (tmp_path / "news").mkdir()
    (tmp_path / "news/newscrawl.toml").write_text(SETTINGS)
    return tmp_path


async def as_a_daemon_would(home: Path, folder: Path, *command: str) -> tuple[int, str]:
    done = await asyncio.to_thread(
        subprocess.run,
        command,
        cwd=folder,
        env={"HOME": str(home), "PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.returncode, done.stdout.decode()


def unit_value(key: str, home: Path) -> str:
    [value] = re.findall(rf"^{key}=-?(.*)", UNITS[0].read_text(), re.MULTILINE)
    return value.replace("%h", str(home))


async def test_the_cron_line_harvests_and_keeps_the_exit_code(home):
    [job] = re.findall(r"^(?:[\d*]+ ){5}(.*)", (CONFIG / "crontab").read_text(), re.MULTILINE)
    assert "%" not in job  # cron would end the line there
    async with news_web(sites=1, stories=4) as web:
        Crawler(home / "news").follow(web.outlets)
        code, mail = await as_a_daemon_would(home, home, "/bin/sh", "-c", job)
        assert (code, "4 articles" in mail) == (0, True), mail
        assert len(mail.splitlines()) < 12
        assert "\x1b" not in mail

        web.faults[web.outlets[0].name] = answering(500)
        code, mail = await as_a_daemon_would(home, home, "/bin/sh", "-c", job)
    assert (code, "unreachable" in mail) == (3, True), mail
    assert 'data-verdict="unreachable"' in (home / "news/report.html").read_text("utf-8")
    assert 'sites{verdict="unreachable"} 1.0' in (home / "news/newscrawl.prom").read_text()


async def test_the_service_s_commands_harvest_and_report(home):
    folder = Path(unit_value("WorkingDirectory", home))
    async with news_web(sites=1, stories=2) as web:
        Crawler(folder).follow(web.outlets)
        for key in ("ExecStart", "ExecStopPost"):
            code, log = await as_a_daemon_would(home, folder, *unit_value(key, home).split())
            assert code == 0, log
    assert 'data-verdict="healthy"' in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/Helsinki", "America/New_York"])
def test_the_scheduled_time_comes_once_in_every_night(zone):
    [timer] = re.findall(r"^OnCalendar=.* (\d+):(\d+)", UNITS[1].read_text(), re.MULTILINE)
    [cron] = re.findall(r"^(\d+) (\d+) ", (CONFIG / "crontab").read_text(), re.MULTILINE)
    for hour, minute in (timer, cron[::-1]):
        first = datetime(2027, 1, 1, int(hour), int(minute), tzinfo=ZoneInfo(zone))
        nights = [first + timedelta(days) for days in range(365)]
        assert [
            night for night in nights if night.utcoffset() != night.replace(fold=1).utcoffset()
        ] == []


def test_the_service_outlives_a_worker_that_is_killed_for_memory(home):
    assert unit_value("OOMPolicy", home) == "continue"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_units(home):
    for unit in UNITS:
        (home / unit.name).write_text(unit.read_text().replace("%h", str(home)))
    verify = ["systemd-analyze", "verify", *(str(home / unit.name) for unit in UNITS)]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "newscrawl." not in done.stderr
