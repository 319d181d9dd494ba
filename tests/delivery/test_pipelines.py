import asyncio
import json
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec.structs import asdict, replace

from newscrawl.delivery import runner
from newscrawl.delivery.positions import Position
from newscrawl.delivery.runner import Pipelines
from newscrawl.delivery.sinks import Failure
from newscrawl.settings import Pipeline, Program
from newscrawl.store import open_store
from newscrawl.store.purge import erase, plan_erasure
from newscrawl.urls.clean import story_id
from tests.support.processes import until
from tests.support.programs import EXAMPLES, answered, misbehaving
from tests.support.stores import publish, settings_for


class Desk:
    """A store, and runs of one pipeline over it."""

    def __init__(self, store, settings, journal):
        self.store, self.settings, self.journal = store, settings, journal

    async def publish(self, *paths, **fields):
        for path in paths:
            await publish(self.store, f"https://courier.example/{path}", **fields)

    async def erase(self, path):
        plan = await plan_erasure(self.store, [], [f"https://courier.example/{path}"])
        await erase(self.store, plan)

    def pipelines(self, program=None):
        programs = {"mine": Pipeline(**asdict(program or misbehaving(self.journal)))}
        return Pipelines(self.store, replace(self.settings, pipelines=programs))

    async def deliver(self, program=None):
        pipelines = self.pipelines(program)
        await pipelines.run()
        return pipelines.notes

    def received(self):
        return [item["value"]["url"].rpartition("/")[2] for item in answered(self.journal)]


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "DRAIN_SECONDS", 0.3)
    settings = settings_for(tmp_path / "data")
    store = await open_store(settings, create=True)
    yield Desk(store, settings, tmp_path / "journal")
    await store.close()


async def test_each_run_delivers_what_is_new_or_changed(desk):
    await desk.publish("a", "b")
    assert await desk.deliver() == []
    await desk.publish("c")
    await desk.publish("a", title="Corrected", fetched="2024-05-11T00:00:00+00:00")
    await desk.deliver()
    await desk.deliver()
    assert desk.received() == ["a", "b", "c", "a"]
    last = answered(desk.journal)[-1]
    assert (last["item_name"], last["pipeline"]) == ("article", "mine")
    assert (last["id"], last["value"]["title"]) == (last["value"]["id"], "Corrected")


async def test_a_deletion_that_is_refused_is_tried_again(desk):
    script = """while read -r line; do case $line in
        *'"deleted":true'*) echo "${line%\\}}"',"error":"HTTP 422"}';;
        *) printf '%s\\n' "$line";;
    esac; done"""
    await desk.publish("a", "b")
    await desk.erase("a")
    [note] = await desk.deliver(Program(command=("sh", "-c", script)))
    assert f"such as the deletion of {story_id('https://courier.example/a')}" in note
    assert await desk.deliver(Program(command=("tee", str(desk.journal)))) == []
    [item] = answered(desk.journal)
    known = {key: value for key, value in item["value"].items() if value is not None}
    assert known == {"id": item["id"], "seq": 3, "deleted": True}


async def test_articles_flow_during_a_run_and_a_second_command_does_not_double_them(desk):
    pipelines = desk.pipelines()
    running = asyncio.create_task(pipelines.run(asyncio.Event()))
    await desk.publish("a")
    await until(desk.received)
    await desk.publish("b")
    await desk.deliver()
    await until(lambda: len(desk.received()) > 1)
    running.cancel()
    await asyncio.wait([running])
    assert desk.received() == ["a", "b"]


async def test_poison_is_set_aside_with_its_reason_and_at_last_given_up(desk):
    await desk.publish("crash")
    for night in range(runner.MOST_ATTEMPTS):
        await desk.publish(f"story{night}")
        [note] = await desk.deliver()
        assert "set aside 1 article, such as https://courier.example/crash" in note
        assert "cannot stomach it" in note
    await desk.publish("last")
    assert await desk.deliver() == []
    assert desk.received() == ["story0", "story1", "story2", "last"]


async def test_any_sink_resumes_from_a_cursor_as_it_is_stored(desk):
    class Refusing:
        batch = 10

        async def upsert(self, articles):
            sent.extend(article.seq for article in articles)
            return [Failure("no") if article.seq == 1 else None for article in articles]

        async def close(self):
            pass

    sent, url = [], "https://courier.example/a"
    await desk.publish(*"abc")
    letter = {"story": story_id(url), "seq": 1, "url": url, "reason": "no", "strikes": 1}
    await desk.store.put_note("pipeline:mine", json.dumps({"seq": 2, "aside": [letter]}))
    position = Position(desk.store, "pipeline:mine")
    await runner.Runner(desk.store, "mine", Refusing(), position, outage=0).run()
    assert sent == [3, 1]
    stored = json.loads(await desk.store.note("pipeline:mine"))
    assert stored == {"seq": 3, "aside": [letter | {"strikes": 2}]}


async def test_a_program_that_crashes_while_its_target_is_down_loses_nothing(desk):
    down = desk.journal.with_suffix(".down")
    down.touch()
    await desk.publish(*"abcd")
    assert await desk.deliver()
    down.unlink()
    assert await desk.deliver() == []
    assert sorted(desk.received()) == list("abcd")


async def test_a_python_plug_in_waits_for_its_target(desk, tmp_path, monkeypatch):
    journal = tmp_path / "mount" / "journal"
    monkeypatch.setenv("JOURNAL", str(journal))
    monkeypatch.setattr(runner, "DRAIN_SECONDS", 0)
    program = Program(python="tests.support.programs:Journal")
    await desk.publish("a", "b")
    [note] = await desk.deliver(program)
    assert "stopped after seq 0" in note
    journal.parent.mkdir()
    assert await desk.deliver(program) == []
    assert [article["seq"] for article in answered(journal)] == [1, 2]


async def test_the_webhook_example_resumes_after_a_disconnect(desk):
    posted, faults = [], ["disconnect", 503, 302]

    async def hook(request):
        name = ((await request.json())["url"] or "deletion").rpartition("/")[2]
        if name == "c" and faults:
            if (fault := faults.pop()) == "disconnect":
                request.transport.abort()
                fault = 500
            return web.Response(status=fault, headers={"Location": "/login"})
        posted.append(name)
        return web.Response(status=422 if name == "b" else 204)

    await desk.publish(*"abcde")
    await desk.erase("e")
    async with RawTestServer(hook) as server:
        url = f"http://127.0.0.1:{server.port}/"
        program = Program(command=(sys.executable, str(EXAMPLES / "webhook.py"), url))
        pipelines = desk.pipelines(program)
        drain = asyncio.Event()
        running = asyncio.create_task(pipelines.run(drain))
        await until(lambda: "c" in posted)
        drain.set()
        await running
    assert set(posted) == {*"abcd", "deletion"}
    assert posted.count("a") == 1
    assert pipelines.notes == [
        "Pipeline mine set aside 1 article, such as https://courier.example/b: "
        "pipeline mine: HTTP 422"
    ]


async def test_an_article_that_is_always_put_off_does_not_block_the_rest(desk, monkeypatch):
    monkeypatch.setattr(runner, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(runner, "DRAIN_SECONDS", 60)
    script = """while read -r line; do case $line in
        *example/bad*) echo "${line%\\}}"',"error":"HTTP 500","retry":true}';;
        *) printf '%s\\n' "$line";;
    esac; done"""
    await desk.publish("a", "bad", "c")
    [note] = await desk.deliver(Program(command=("sh", "-c", script)))
    assert "set aside 1 article, such as https://courier.example/bad" in note
    assert note.endswith("HTTP 500")
