import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from newscrawl.errors import UsageError, redact
from newscrawl.settings import Settings, load_settings
from newscrawl.text import printable
from newscrawl.times import parse_duration, parse_since, parse_until


def test_flags_go_before_variables_and_variables_before_the_file(tmp_path):
    file = tmp_path / "n.toml"
    file.write_text("[fetch]\ndelay = 5\nretries = 5\nper_host = 5\n[harvest]\nsince = 2024-05-01")
    environ = {"NEWSCRAWL_FETCH_PER_HOST": "6", "NEWSCRAWL_FETCH__DELAY": "6", "NEWSCRAWL_X": "1"}
    settings = load_settings(file, ["fetch.delay=7"], environ)
    assert (settings.fetch.retries, settings.fetch.per_host, settings.fetch.delay) == (5, 6, 7)
    assert settings.harvest.since == "2024-05-01"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    file = tmp_path / "n.toml"
    file.write_bytes('[fetch]\r\ncontact = "数据新闻组"\r\n'.encode(encoding))
    assert load_settings(file, environ={}).fetch.contact == "数据新闻组"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fetch]\ndealy = 1", "unknown key fetch.dealy; did you mean fetch.delay?"),
        ("[fech]\ndelay = 1", "unknown key fech.delay; did you mean fetch.delay?"),
        ("explore = 1", "unknown key explore; did you mean harvest.explore?"),
        ("[parsers.p]\ncomand = []", "did you mean parsers.p.command?"),
        ("[fetch]\ndelay = -1", "fetch.delay: expected"),
        ("[scope]\nstrictness = 'lose'", "choose one of loose, normal, strict"),
        ("[harvest]\nsince = 'soon'", "harvest.since: 'soon' is not a time"),
        ("[fetch", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, text, message):
    file = tmp_path / "n.toml"
    file.write_text(text)
    with pytest.raises(UsageError, match=f"n.toml.*{re.escape(message)}"):
        load_settings(file, environ={})


def test_the_sample_file_shows_every_setting_at_its_default():
    text = (Path(__file__).parents[1] / "config/newscrawl.toml").read_text()
    shown = tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", text))
    defaults = msgspec.json.decode(msgspec.json.encode(Settings()))
    assert shown == {key: value for key, value in defaults.items() if value != {}}


def test_times_as_users_type_them():
    assert [parse_duration(text) for text in ("90", "1h30m", "2D")] == [90, 5400, 172800]
    assert parse_since("1d", 100_000) == 13_600
    assert parse_since("1970-01-02", 0) == 86400
    assert parse_since("1970-01-02T00:00+01:00", 0) == 82800
    assert parse_since("all", 0) is None
    assert int(parse_until("1970-01-01", 0)) == 86399
    with pytest.raises(UsageError, match="YYYY-MM-DD"):
        parse_since("01/02/2024", 0)


def test_passwords_and_control_characters_do_not_reach_the_terminal():
    assert redact("at mongodb://me:p@ss:w@db/news") == "at mongodb://me:***@db/news"
    assert printable("a\x1b[2J\nb") == r"a\x1b[2J\nb"
