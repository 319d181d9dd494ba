"""`history`, `export --revisions` and the deletions of `export --after`, and the library's."""

import csv
import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

import newscrawl
from newscrawl import cli
from newscrawl.delivery.export import KEYS
from newscrawl.errors import NewscrawlError
from newscrawl.urls.clean import story_id
from tests.support.stores import opened, page, prose, publish, revise, settings_for

A, B, WAITING, ABOUT = (f"https://harbour.example/news/482{n}.html" for n in range(4))
START, END = prose("start", 60), prose("end", 60)
WITHDRAWN = datetime(2024, 5, 13, tzinfo=UTC)
DELETION = dict.fromkeys(KEYS) | {"id": story_id(B), "deleted": True}


@pytest.fixture(autouse=True)
async def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with opened(settings_for(tmp_path / "data"), create=True) as store:
        await publish(store, A, body=f"{START} 12 people {END}")
        await publish(store, B, title="Other news")
        await revise(store, A, "2024-05-11T02:00:00+00:00", body=f"{START} 21 people {END}")
        await revise(
            store,
            A,
            "2024-05-12T02:00:00+00:00",
            title="Ferry fares \x1b[2Jfall",
            body=f"{START} 21 people {END}",
            modified="2024-05-12T01:00:00+02:00",
        )
        await store.withdraw([A], WITHDRAWN.timestamp())
        await publish(store, ABOUT, is_article=False)
        await store.put_pages([page(WAITING)])


def run(line, **options):
    result = CliRunner().invoke(cli.newscrawl, line, catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output
    return result


def rows(line):
    return list(map(json.loads, run(line).stdout.splitlines()))


def test_history_shows_what_each_revision_changed():
    assert run(f"history {A}?utm_source=mail").stdout.splitlines() == [
        f"{A}: 3 revisions",
        "",
        "Revision 1: fetched 2024-05-10T02:00:00+00:00",
        "  title:     Ferry fares rise",
        f"  body:      {START[:240]}… (849 characters)",
        "",
        "Revision 2: fetched 2024-05-11T02:00:00+00:00",
        f"  body:      … {START[-55:]} [-12-]{{+21+}} people {END[:48]} …",
        "",
        "Revision 3: fetched 2024-05-12T02:00:00+00:00, modified 2024-05-12T01:00:00+02:00",
        r"  title:     Ferry fares [-rise-]{+\x1b[2Jfall+}",
        "",
        "Withdrawn: found gone at 2024-05-13T00:00:00+00:00. Its last text is kept.",
    ]
    in_colour = run(f"history {A}", color=True).stdout
    assert "\x1b[31m[-12-]" in in_colour
    assert "\x1b[2J" not in in_colour


def test_every_way_to_the_revisions_gives_the_same_rows():
    revisions = rows(f"history {A} --json")
    assert [row["revision"] for row in revisions] == [1, 2, 3]
    other, latest = rows("export")
    assert revisions[-1] == latest
    assert rows("export --revisions") == rows("export --revisions --after 0") == [other, *revisions]
    with newscrawl.open("data") as archive:
        assert list(map(asdict, archive.history(A))) == revisions
        assert list(map(asdict, archive.articles(revisions=True))) == [other, *revisions]


def test_why_tells_of_revisions_and_a_withdrawal():
    run("rebuild")
    [changed], [plain] = rows(f"why {A} --json"), rows(f"why {B} --json")
    assert (changed["revision"], changed["withdrawn"]) == (3, WITHDRAWN.isoformat())
    assert "was revised" in changed["detail"]
    assert "has withdrawn it" in changed["detail"]
    assert (plain["revision"], plain["withdrawn"]) == (1, None)
    assert "revised" not in plain["detail"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"history {A}x", "the store has no story at"),
        (f"history {B}", "was erased"),
        (f"history {WAITING}", "not extracted yet"),
        (f"history {ABOUT}", "not to be a news story"),
        ("history ftp://harbour.example/", "not a usable"),
    ],
)
def test_what_has_no_history_is_explained(line, message):
    run(f"purge --erase-url {B}")
    with pytest.raises(NewscrawlError, match=message):
        run(line)


@pytest.mark.parametrize(
    "options",
    ["", "--site harbour.example", "--words tram --since 1d --language fi", "--revisions"],
)
def test_a_deletion_is_a_row_of_nulls_under_any_filter_but_another_site(options):
    last = rows("export")[-1]["seq"]
    run(f"purge --erase-url {B}")
    deletion = DELETION | {"seq": last + 1}
    assert rows(f"export --after {last} {options}") == [deletion]
    assert rows(f"export --after 0 {options}")[-1] == deletion
    assert rows(f"export --after {last} --site valley.example") == []
    assert not any(row["deleted"] for row in rows(f"export {options}"))
    with newscrawl.open("data") as archive:
        assert list(map(asdict, archive.articles(after=last))) == [deletion]


def test_csv_and_parquet_hold_the_keys_and_the_deletions():
    run(f"purge --erase-url {B}")
    assert "1 article and 1 deletion" in run("export --after 0 -o out.csv").stderr
    story, deletion = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert (story["revision"], story["withdrawn"]) == ("3", WITHDRAWN.isoformat())
    assert [key for key, cell in deletion.items() if cell] == ["id", "seq", "deleted"]

    parquet = pytest.importorskip("pyarrow.parquet")
    run("export --after 0 -o out.parquet")
    story, deletion = parquet.read_table("out.parquet").to_pylist()
    assert (story["revision"], story["withdrawn"], story["deleted"]) == (3, WITHDRAWN, False)
    assert story["modified_utc"] == datetime(2024, 5, 11, 23, tzinfo=UTC)
    assert [key for key, cell in deletion.items() if cell is not None] == ["id", "seq", "deleted"]
