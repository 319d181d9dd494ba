import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.dates.in_url import day_in_url
from newscrawl.dates.parse import parse_feed_date, parse_published
from tests.support.story_pages import FETCHED


@pytest.mark.parametrize("name", ["BST", "AEDT", "NZST", "PDT", "ET", "MESZ"])
def test_pages_and_feeds_know_the_same_zones(name: str) -> None:
    text = f"Fri, 03 May 2024 10:00:00 {name}"
    in_feed = parse_feed_date(text)
    assert in_feed and in_feed.iso == parse_published(text) != "2024-05-03T10:00:00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-05-03", "2024-05-03"),
        ("2024-05-03T23:40:00-07:00", "2024-05-03T23:40:00-07:00"),
        ("2024-05-03T23:40:00.123Z", "2024-05-03T23:40:00+00:00"),
        ("2024-05-03 23:40:00 +0530", "2024-05-03T23:40:00+05:30"),
        ("2024-05-03T23:40:00PDT", "2024-05-03T23:40:00-07:00"),
        ("20240503", "2024-05-03"),
        ("20240503T2340Z", "2024-05-03T23:40:00+00:00"),
        ("1714726620", "2024-05-03T08:57:00+00:00"),
        ("1714726620000", "2024-05-03T08:57:00+00:00"),
        ("Fri, 03 May 24 08:57:00 +0200", "2024-05-03T08:57:00+02:00"),
        ("Fri, 03 May 2024 08:57:00 MEST", "2024-05-03T08:57:00+02:00"),
        ("Fri May 3 08:57:00 UTC 2024", "2024-05-03T08:57:00+00:00"),
        ("Fri May 03 2024 08:57:00 GMT+0200 (CEST)", "2024-05-03T08:57:00+02:00"),
        ("2024-05-03 1:18 PM", "2024-05-03T13:18:00"),
        ("May 3, 2024 12:05 a.m.", "2024-05-03T00:05:00"),
        ("May 3, 2024, 12:05pm", "2024-05-03T12:05:00"),
        ("Sept. 3rd, 2024 at 4 pm ET", "2024-09-03T16:00:00-04:00"),
        ("4:15 PM ET, Wed January 3, 2024", "2024-01-03T16:15:00-05:00"),
        ("3 May 2024, 10:00-12:00", "2024-05-03T10:00:00"),
        ("3 May 2024, updated 18:00", "2024-05-03"),
        ("3 May 2024 · 4.50 min read", "2024-05-03"),
        ("03.05.24", "2024-05-03"),
        ("13/05/2024", "2024-05-13"),
        ("05/13/2024", "2024-05-13"),
        ("3. Mai 2024, 10.15 Uhr", "2024-05-03T10:15:00"),
        ("le 1er août 2024 à 10h15", "2024-08-01T10:15:00"),
        ("3 de mayo de 2024 a las 10:15", "2024-05-03T10:15:00"),
        ("3 października 2024", "2024-10-03"),
        ("2024. május 3. 10:15", "2024-05-03T10:15:00"),
        ("3 NİSAN 2024", "2024-04-03"),
        ("3 мая 2024 г., 10:15 МСК", "2024-05-03T10:15:00+03:00"),
        ("3 tháng 5, 2024", "2024-05-03"),
        ("٣ مايو ٢٠٢٤", "2024-05-03"),
        ("3 تشرين الأول 2024", "2024-10-03"),
        ("۱۴ اردیبهشت ۱۴۰۳", "2024-05-03"),
        ("3 मई 2024", "2024-05-03"),
        ("3 พ.ค. 2567", "2024-05-03"),
        ("2016年05月25日10:10", "2016-05-25T10:10:00"),
        ("2024年5月3日 下午1:18", "2024-05-03T13:18:00"),
        ("2019 09 / 07 19 : 02", "2019-09-07T19:02:00"),
        ("2024年5月3日（金） 13時18分", "2024-05-03T13:18:00"),
        ("令和6年5月3日", "2024-05-03"),
        ("2024년 5월 3일 오후 1:18", "2024-05-03T13:18:00"),
        ("2024.05.03. 오전 12:18", "2024-05-03T00:18:00"),
    ],
)
def test_a_date_is_read_as_far_as_it_is_written(text: str, expected: str) -> None:
    assert parse_published(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "12", "May 2024", "3 May", "10:15", "© 2009–2026", "v1.2.10", "10.0.12.24"),
        *("2024-02-30", "0001-01-01T00:00:00Z", "030-12-2024567", "Today's paper", "3 min read"),
    ],
)
def test_nothing_is_filled_in(text: str) -> None:
    assert parse_published(text, fetched=FETCHED) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3 hours ago", "2024-05-04T17:00:00+08:00"),
        ("an hour ago", "2024-05-04T19:00:00+08:00"),
        ("vor 20 Minuten", "2024-05-04T19:40:00+08:00"),
        ("il y a 2 jours", "2024-05-02"),
        ("5 часов назад", "2024-05-04T15:00:00+08:00"),
        ("3小时前", "2024-05-04T17:00:00+08:00"),
        ("3시간 전", "2024-05-04T17:00:00+08:00"),
        ("昨天", "2024-05-03"),
        ("昨天 18:05", "2024-05-03T18:05:00+08:00"),
        ("Yesterday at 6:05 PM", "2024-05-03T18:05:00+08:00"),
    ],
)
def test_a_relative_time_needs_the_fetch_time(text: str, expected: str) -> None:
    assert parse_published(text, fetched=FETCHED, timezone="Asia/Shanghai") == expected
    assert parse_published(text) is None


def test_the_zone_is_the_sites_and_never_the_machines(monkeypatch: pytest.MonkeyPatch) -> None:
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        found = [
            parse_published("2024-05-03 1:18 PM"),
            parse_published("2024-05-03 1:18 PM", timezone="Asia/Seoul"),
            parse_published("2024-05-03T13:18-07:00", timezone="Asia/Seoul"),
            parse_published("1 hour ago", fetched=FETCHED),
        ]
    time.tzset()
    assert found == [
        "2024-05-03T13:18:00",
        "2024-05-03T13:18:00+09:00",
        "2024-05-03T13:18:00-07:00",
        "2024-05-04T11:00:00+00:00",
    ]


PIECES = ["2024", "1403", "05", "3", "31", "99", "٣", "²", "May", "年", "月", "PM", "Z", "ago", "h"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *"-/.:+T ,"]) | st.text(max_size=2), max_size=14))
def test_any_text_gives_a_date_that_reads_back_or_none(pieces: list[str]) -> None:
    found = parse_published("".join(pieces), fetched=FETCHED, timezone="Europe/Berlin")
    assert found is None or parse_published(found) == found


@pytest.mark.parametrize(
    ("path", "likely", "certain"),
    [
        ("/2024/05/03/ferry", "2024-05-03", True),
        ("/03may2024/ferry", "2024-05-03", True),
        ("/ferry-2024-05-03", "2024-05-03", False),
        ("/23-05-2024/ferry", "2024-05-23", False),
        ("/web/20250101/https://courier.example/2024/may/03/ferry", "2024-05-03", True),
        ("/2024/02/31/ferry", "None", True),
    ],
)
def test_the_day_in_an_address(path, likely, certain):
    url = f"https://courier.example{path}"
    assert str(day_in_url(url)) == likely
    assert str(day_in_url(url, strict=True)) == (likely if certain else "None")
