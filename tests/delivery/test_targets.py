"""Each target equals `export`. `make test-targets` adds OpenSearch and S3."""

import asyncio
import json
import os
import signal
import socket
import sys
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from pathlib import Path

import pyarrow.parquet
import pytest
from msgspec.structs import replace

from newscrawl.delivery import runner
from newscrawl.delivery.export import record_of
from newscrawl.delivery.rows import rows
from newscrawl.delivery.runner import Pipelines, check_pipelines
from newscrawl.delivery.sinks import TargetSink
from newscrawl.demo.web import news_web
from newscrawl.errors import UsageError
from newscrawl.health.status import read_status, status_text
from newscrawl.settings import Pipeline, Settings
from newscrawl.sites.registry import KnownSite
from newscrawl.store.purge import erase, plan_erasure
from newscrawl.store.records import Selection
from tests.support.command import Crawler
from tests.support.stores import opened, prose, publish, settings_for
from tests.support.targets import PASSWORD, SERVERS

KINDS = os.environ.get("NEWSCRAWL_TEST_TARGETS", "postgresql,delta").split(",")
LATER = "2024-05-11T00:00:00+00:00"


def only(*kinds):
    return pytest.mark.parametrize("server", [k for k in KINDS if k in kinds], indirect=True)


@pytest.fixture(scope="session")
def started():
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(SERVERS[kind]()))


@pytest.fixture(params=KINDS)
def server(request, started, monkeypatch):
    server = started(request.param)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return server


def comparable(records):
    """By `id`, with the keys that an export and a target share, and times as instants."""

    def one(record):
        own = ("deleted", "published_utc", "modified_utc")
        times = {key: record[key] for key in ("fetched", "withdrawn") if record[key]}
        instants = {key: datetime.fromisoformat(str(time)) for key, time in times.items()}
        return {key: value for key, value in record.items() if key not in own} | instants

    return sorted(map(one, records), key=lambda record: record["id"])


class Desk:
    """A store, and a target."""

    def __init__(self, store, settings, server):
        self.store, self.settings, self.server = store, settings, server
        self.url = server.new_target()

    async def publish(self, *paths, **fields):
        for path in paths:
            await publish(self.store, f"https://courier.example/{path}", **fields)

    async def erase(self, path):
        plan = await plan_erasure(self.store, [], [f"https://courier.example/{path}"])
        await erase(self.store, plan)

    def runner(self, batch=None, **filters):
        sink = TargetSink(self.url, 60)
        sink.batch = batch or sink.batch
        return runner.target_runner(self.store, self.settings, sink, Selection(**filters), None)

    async def deliver(self, **options):
        """Returns how many articles were sent."""
        await (one := self.runner(**options)).run()
        assert one.notes == []
        return one.delivered

    def paths(self):
        return sorted(row["url"].rpartition("/")[2] for row in self.server.rows(self.url))

    async def assert_equals_export(self, **filters):
        exported = [record_of(article) async for article in rows(self.store, Selection(**filters))]
        assert exported
        assert comparable(self.server.rows(self.url)) == comparable(exported)


@pytest.fixture
async def desk(tmp_path, server, monkeypatch):
    monkeypatch.setattr(runner, "DRAIN_SECONDS", 0)
    settings = settings_for(tmp_path / "data")
    async with opened(settings, create=True) as store:
        yield Desk(store, settings, server)


async def test_a_later_run_sends_only_new_articles_revisions_and_deletions(desk):
    odd = {"title": 'O\'Hara \\N\t"中文" 🚢', "authors": ["A, {B}", "NULL"]}
    odd |= {"images": [{"url": "https://courier.example/a.jpg", "caption": None}]}
    await desk.publish("a", published="2024-05-09", extra={"a.b": "1", "a": None}, **odd)
    await desk.publish("b", "c", "d", published="2024-05-09T10:00:00+08:00", language="zh-TW")
    assert await desk.deliver() == 4
    await desk.assert_equals_export()
    await desk.publish("e")
    await desk.publish("b", fetched=LATER, body=prose("corrected"))
    await desk.erase("c")
    assert await desk.deliver() == 2
    await desk.assert_equals_export()
    await desk.erase("d")
    assert await desk.deliver() == 0
    assert desk.paths() == ["a", "b", "e"]
    [row] = [row for row in desk.server.rows(desk.url) if row["url"].endswith("/b")]
    assert row["revision"] == 2


async def test_an_article_that_leaves_the_filter_is_deleted(desk, monkeypatch):
    monkeypatch.setattr(runner, "ARTICLES_PER_READ", 2)
    await desk.publish("a", "b")
    await desk.publish("c", title="Football")
    assert await desk.deliver(words=("ferry",)) == 2
    await desk.publish("d", "e", "f", title="Football")
    await desk.publish("a", fetched=LATER, title="Bus fares rise")
    await desk.publish("g")
    assert await desk.deliver(words=("ferry",), batch=2) == 1
    await desk.assert_equals_export(words=("ferry",))


async def test_a_changed_label_reaches_a_target(desk):
    async def label(client, **more):
        site = KnownSite("courier.example", "Courier", labels={"client": client}, **more)
        await desk.store.put_sites([site])

    acme, birch = ({"labels": (("client", name),)} for name in ("Acme", "Birch"))
    await desk.publish("a")
    await label("Acme")
    assert await desk.deliver(**acme) == 1
    await desk.assert_equals_export(**acme)
    await label("Birch", former_labels={"client": "Acme"})
    await desk.deliver(**acme)
    assert desk.paths() == []
    await desk.publish("b")
    assert [await desk.deliver(**birch), await desk.deliver(**acme)] == [2, 0]
    await desk.assert_equals_export(**birch)


async def test_two_filters_share_a_target_and_both_fill_it_again(desk):
    async def deliver_both():
        return [await desk.deliver(languages=(language,)) for language in ("en", "de")]

    await desk.publish("a", language="en")
    await desk.publish("b", language="de")
    assert await deliver_both() == [1, 1]
    await desk.publish("c", language="en")
    assert await deliver_both() == [1, 0]
    for wipe in (desk.server.empty, desk.server.drop):
        wipe(desk.url)
        assert await deliver_both() == [2, 1]
        await desk.assert_equals_export()


async def test_commands_that_write_at_once_neither_double_nor_lose_a_row(desk, monkeypatch):
    monkeypatch.setattr(runner, "ARTICLES_PER_READ", 2)
    await desk.publish(*"abcdef", language="en")
    first, second, _, _ = await asyncio.gather(
        desk.deliver(batch=2),
        desk.deliver(batch=2),
        desk.deliver(batch=2, languages=("en",)),
        desk.publish("a", fetched=LATER, body=prose("corrected")),
    )
    assert first + second + await desk.deliver() in (6, 7)
    await desk.assert_equals_export()


@only("postgresql")
async def test_a_row_that_is_refused_is_set_aside_and_named(desk):
    await desk.publish("a")
    await desk.publish("nul", title="Fares\0")
    await desk.publish("b")
    await desk.publish("json", extra={"desk": "\0"})
    await (one := desk.runner()).run()
    assert desk.paths() == ["a", "b"]
    assert not one.paused_by
    assert "set aside 2 articles, such as https://courier.example/" in one.notes[0]
    status = status_text(await read_status(desk.store, desk.settings.folder, 0))
    assert "Set aside https://courier.example/nul: PostgreSQL text fields cannot" in status
    for path in ("nul", "json"):
        await desk.publish(path, fetched=LATER, body=prose(f"{path} corrected"))
    await desk.deliver()
    await desk.assert_equals_export()


@only("postgresql")
async def test_a_table_of_an_earlier_version_gets_the_new_columns(desk):
    await desk.deliver()
    desk.server.sql(desk.url, "ALTER TABLE articles DROP COLUMN tags")
    await desk.publish("a", tags=["ferries"])
    await desk.deliver()
    await desk.assert_equals_export()


@only("delta")
async def test_small_files_are_merged_and_erased_text_leaves_the_disk(desk, monkeypatch):
    monkeypatch.setattr("newscrawl.delivery.targets.delta.COMMITS_PER_COMPACTION", 3)
    await desk.publish(*"abc")
    await desk.deliver(batch=1)
    table = desk.server.table(desk.url)
    assert len(table.file_uris()) == 1
    table.alter.set_table_properties({"delta.deletedFileRetentionDuration": "interval 0 days"})
    await desk.erase("a")
    await desk.deliver()
    await desk.deliver()
    await desk.assert_equals_export()
    [file] = Path(desk.url.removeprefix("delta:")).glob("*.parquet")
    assert pyarrow.parquet.read_metadata(file).num_rows == 2


@only("postgresql")
async def test_a_table_of_someone_elses_is_left_alone(desk):
    desk.server.sql(desk.url, "CREATE TABLE articles (id text PRIMARY KEY, price int)")
    await desk.publish("a")
    await (one := desk.runner()).run()
    assert "not newscrawl's" in one.paused_by
    assert desk.server.rows(desk.url) == []


@only("postgresql")
async def test_an_age_counts_from_the_first_run_and_the_password_is_not_the_cursor(
    desk, time_machine
):
    def pipelines(url):
        named = {"db": Pipeline(to=url, since="2d")}
        return Pipelines(desk.store, replace(desk.settings, pipelines=named))

    time_machine.move_to("2024-05-10T12:00:00+00:00")
    await desk.publish("old", published="2024-05-01T10:00:00+00:00")
    await pipelines(desk.url.replace(PASSWORD, "wrong")).run()
    await desk.publish("new", published="2024-05-10T01:00:00+00:00")
    time_machine.move_to("2024-05-20T12:00:00+00:00")
    await pipelines(desk.url).run()
    assert desk.paths() == ["new"]


if "opensearch" in KINDS:

    @only("opensearch")
    async def test_opensearch_finds_by_stem_and_date_and_takes_a_huge_field(desk):
        await desk.publish("en", language="en-GB", published="2024-05-09", section="x" * 50_000)
        await desk.publish("de", language="de", title="Die Häuser", published="2024-04-01T10:00:00")
        await desk.deliver()
        for query, path in (
            ({"match": {"stemmed.en": "ferries"}}, "en"),
            ({"match": {"stemmed.de": "Haus"}}, "de"),
            ({"range": {"published": {"gte": "2024-05-01"}}}, "en"),
        ):
            assert [row["url"][-2:] for row in desk.server.search(desk.url, query)] == [path]

    @only("opensearch")
    async def test_opensearch_refuses_one_document(desk):
        await desk.publish("a")
        await desk.publish("huge", extra={"note": "x" * 50_000})
        await (one := desk.runner()).run()
        assert desk.paths() == ["a"]
        assert "set aside 1 article, such as https://courier.example/huge" in one.notes[0]


async def test_an_outage_loses_nothing(desk):
    await desk.publish("a", "b")
    await desk.deliver()
    await desk.publish("c")
    await desk.erase("a")
    with desk.server.outage():
        await (one := desk.runner()).run()
    assert "stopped after seq 2" in one.notes[0]
    assert "failed" in status_text(await read_status(desk.store, desk.settings.folder, 0))
    assert await desk.deliver() == 1
    await desk.assert_equals_export()
    assert "up to date" in status_text(await read_status(desk.store, desk.settings.folder, 0))


# Dies where it hurts most: the target has the rows, and the cursor does not know.
KILLED_AFTER_A_WRITE = """
import os, newscrawl.cli, newscrawl.delivery.sinks as sinks
write = sinks.TargetSink._write
sinks.TargetSink._write = lambda *arguments: (write(*arguments), os.kill(os.getpid(), 9))
newscrawl.cli.main()
"""


async def test_a_harvest_delivers_and_a_killed_export_is_made_good(tmp_path, server):
    url = server.new_target()
    crawler = Crawler(tmp_path, settings={"pipelines.db.to": url})
    async with news_web(sites=1, stories=4) as web:
        crawler.follow(web.outlets)
        await crawler.harvest()
    assert len(server.rows(url)) == 4

    server.empty(url)
    command = sys.executable, "-c", KILLED_AFTER_A_WRITE, "export", "--to", url
    killed = await asyncio.create_subprocess_exec(*command, cwd=tmp_path)
    assert await killed.wait() == -signal.SIGKILL
    result = await crawler.run("export", "--to", url)
    assert "Sent 4 articles to" in result.stderr
    assert PASSWORD not in result.stderr
    assert comparable(server.rows(url)) == comparable(await crawler.articles())


async def test_a_target_that_hangs_shows_in_the_exit_code_without_its_password(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}/news"
        url = f"postgresql://news:{PASSWORD}@{address}?sslpassword={PASSWORD}"
        crawler = Crawler(tmp_path, settings={"pipelines.db.to": url, "pipelines.db.timeout": 0.5})
        async with news_web(sites=1, stories=2) as web:
            crawler.follow(web.outlets)
            harvest = await crawler.harvest(codes=[3])
    status = await crawler.status()
    assert status["articles"] == 2
    [target] = status["targets"]
    assert (target["target"], target["behind"]) == (f"postgresql://news@{address}", True)
    assert target["problem"]
    stored = b"".join(path.read_bytes() for path in crawler.data.rglob("*") if path.is_file())
    assert PASSWORD not in f"{harvest}{json.dumps(status)}{stored}"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"to": f"mysql://me:{PASSWORD}@127.0.0.1/db"}, "a target starts with"),
        ({"to": f"postgresql://me:1/{PASSWORD}@127.0.0.1/db"}, "%2F"),
        ({"to": f"postgresql://me:{PASSWORD}"}, "a port must be a number"),
        ({"to": f"postgresql://me:%{PASSWORD}@127.0.0.1/db"}, "%25"),
        ({"to": f"opensearch+http://me:{PASSWORD}@127.0.0.1:1"}, "INDEX"),
        ({"to": f"delta:s3://me:{PASSWORD}@bucket/news"}, "AWS_SECRET_ACCESS_KEY"),
        ({"to": "delta:news", "until": "2d"}, "takes a date"),
        ({"to": "delta:news", "command": ("cat",)}, "not both"),
        ({"command": ("cat",), "language": "en"}, "filters are for a target"),
    ],
)
def test_a_mistake_is_named_and_no_password(keys, message):
    with pytest.raises(UsageError, match=f"pipelines.db: .*{message}") as caught:
        check_pipelines(Settings(pipelines={"db": Pipeline(**keys)}))
    assert PASSWORD not in str(caught.value)


def test_a_missing_client_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "newscrawl.delivery.targets.delta", raising=False)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[delta\]'"):
        TargetSink("delta:news", 1)
