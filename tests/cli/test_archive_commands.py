"""export, import, copy and purge, as a user runs them."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from newscrawl.cli import newscrawl
from newscrawl.engine.folder import hold
from newscrawl.errors import BusyError, NewscrawlError, UsageError
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from tests.support.stores import publish, settings_for

A, B = "https://harbour.example/news/4821.html", "https://valley.example/news/4822.html"


@pytest.fixture(autouse=True)
async def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = await open_store(settings_for(tmp_path / "data"), create=True)
    await publish(store, A, published="2024-05-03T23:00:00+00:00", language="en")
    await publish(store, B, published="2024-05-04", language="zh", title="大桥封闭")
    await store.close()
    return tmp_path / "data"


def run(line):
    result = CliRunner().invoke(newscrawl, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def urls(options=""):
    return [json.loads(line)["url"] for line in run(f"export {options}").stdout.splitlines()]


def test_export_filters():
    assert urls() == urls("--since all --language en,zh") == [A, B]
    assert urls("--until 2024-05-03") == urls("--site harbour.example") == [A]
    assert urls("--after 1") == urls("--words 大桥") == urls("--since 2024-05-04") == [B]
    assert "did you mean valley.example?" in run("export --site valey.example").stderr


async def test_parquet_reads_a_time_without_an_offset_in_its_sites_zone_or_not_at_all(data):
    parquet = pytest.importorskip("pyarrow.parquet")
    store = await open_store(settings_for(data))
    await store.profiles([Site("cn.example", (), timezone="Asia/Shanghai")], remember=True)
    await publish(store, "https://cn.example/1", published="2024-05-03T13:00:00")
    await publish(store, "https://cn.example/2", published="2024-05-03")
    await publish(store, "https://cn.example/3", published="2024-05-03T13:00:00+09:00")
    await publish(store, "https://other.example/1", published="2024-05-03T13:00:00")
    await store.close()
    await asyncio.to_thread(run, "export -o out.parquet")
    times = parquet.read_table("out.parquet")["published_utc"].to_pylist()
    expected = ["03 23:00", None, "03 05:00", "02 16:00", "03 04:00", None]
    assert [time and f"{time:%d %H:%M}" for time in times] == expected


def test_import_goes_on_after_a_bad_file_and_fails_at_the_end(tmp_path):
    run("export -o pages.warc.gz")
    (tmp_path / "notes.txt").write_text("not an archive\n")
    with pytest.raises(NewscrawlError, match="1 file could not be read"):
        run("import notes.txt pages.warc.gz --data new")
    assert run("import pages.warc.gz --data new").stdout.splitlines() == [
        "pages.warc.gz: 2 captures: stored 0 pages; passed over 2 already stored",
        "The store holds 2 pages.",
    ]


def test_copy_keeps_the_articles_and_waits_for_no_harvest(data):
    assert "2 pages and 2 articles" in run("copy backup").stdout
    assert run("export --data backup").stdout == run("export").stdout
    assert "was up to date" in run("copy backup").stdout
    with pytest.raises(UsageError, match="same store"):
        run("copy ./data/")
    with hold(data), pytest.raises(BusyError):
        run("copy backup")


def test_purge():
    assert "Would erase 1 page and 1 article" in run(f"purge --erase-url {A} --dry-run").stdout
    assert "Would drop the HTML of 2 pages" in run("purge --older-than 1d --dry-run").stdout
    run("export -o pages.warc")
    run(f"purge --erase-url {A}?utm_source=mail")
    assert "stored 0 pages" in run("import pages.warc").stdout
    run(f"purge --allow-url {A}")
    assert "stored 1 page;" in run("import pages.warc").stdout
    assert urls() == [B]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--site harbour.example",
        "--older-than all",
        "--older-than 1d --erase-site harbour.example",
        "--erase-site harbor.example",
        "--erase-url ftp://harbour.example/",
    ],
)
def test_a_doubtful_purge_is_refused(options):
    with pytest.raises(UsageError):
        run(f"purge {options}")
    assert urls() == [A, B]


def test_copy_leaves_the_pool_of_another_store_alone(tmp_path):
    run("export -o pages.warc")
    run("import pages.warc --data other")
    run("copy --data other taken")
    (tmp_path / "taken" / "store.sqlite").unlink()
    with pytest.raises(UsageError, match="pool of another store"):
        run("copy taken")
