import asyncio
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from newscrawl.demo.web import news_web
from newscrawl.errors import BusyError, UsageError
from newscrawl.health.alerts import Alerts, Problem
from newscrawl.settings import AlertSettings, Settings
from tests.support.command import Crawler

BLOCKED = Problem("blocked. 20 of 20 requests got 403.", "Ask the publisher.")


class Inbox:
    """A webhook, as apprise's json:// calls it."""

    def __init__(self):
        self.messages, self.refuses = [], set()

    async def receive(self, request):
        if request.path in self.refuses:
            return web.Response(status=500)
        self.messages.append(await request.json() | {"path": request.path})
        return web.Response()

    def take(self, key="title"):
        taken, self.messages = self.messages, []
        return [message[key] for message in taken]


@pytest.fixture
async def inbox():
    inbox = Inbox()
    async with RawTestServer(inbox.receive) as server:
        inbox.url = f"json://127.0.0.1:{server.port}"
        yield inbox


def alerts(folder, *urls):
    return Alerts(Settings(data=str(folder), alerts=AlertSettings(to=urls)))


async def test_one_message_when_sites_break_and_one_when_they_recover(tmp_path, inbox):
    async def night(**findings):
        await asyncio.to_thread(alerts(tmp_path, inbox.url).send, findings)
        return inbox.take()

    assert await night(a=None, b=None) == []
    assert await night(a=BLOCKED, b=BLOCKED) == ["newscrawl: a, b need attention"]
    assert await night(a=BLOCKED, b=BLOCKED) == []
    assert await night(c=None) == []
    assert await night(a=None, b=BLOCKED) == ["newscrawl: a recovered"]
    assert await night(a=BLOCKED, b=BLOCKED) == ["newscrawl: a needs attention"]


async def test_only_the_recipient_that_missed_a_message_gets_it_later(tmp_path, inbox, caplog):
    urls = f"{inbox.url}/works", f"{inbox.url}/t0ken"
    for inbox.refuses, reached in ({"/t0ken"}, ["/works"]), ((), ["/t0ken"]), ((), []):
        await asyncio.to_thread(alerts(tmp_path, *urls).send, {"a": BLOCKED})
        assert inbox.take("path") == reached
    assert "Could not send an alert to address 2" in caplog.text
    assert "t0ken" not in caplog.text + (tmp_path / "alerts.json").read_text()


async def test_a_harvest_that_is_turned_away_has_not_failed(tmp_path, inbox):
    def turned_away():
        with pytest.raises(BusyError), alerts(tmp_path, inbox.url).on_failure():
            raise BusyError("another harvest holds the data folder")

    await asyncio.to_thread(turned_away)
    assert inbox.take() == []


def test_a_wrong_address_is_refused_without_being_shown(tmp_path):
    with pytest.raises(UsageError, match=r"^alerts\.to: address 1 is not one that apprise can"):
        alerts(tmp_path, "slak://t0ken")


async def test_harvests_tell_of_their_own_failure_and_of_a_site(tmp_path, inbox):
    settings = {"alerts.to": inbox.url, "fetch.retries": 0, "harvest.patience": 0}
    crawler = Crawler(tmp_path, settings=settings)
    await crawler.harvest("--sites", "missing.csv", codes=[2])
    [message] = inbox.take("message")
    assert message.startswith("the harvest: failed.")
    assert "missing.csv" in message

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        crawler.site("courier", f"http://127.0.0.1:{closed.getsockname()[1]}/")
        [site] = (await crawler.harvest("--json", codes=[3])).json()["sites"]
    problem, recovery = inbox.take("message")
    assert f"courier: unreachable. {site['evidence']}\n  {site['advice']}" in problem
    assert recovery.startswith("Working again: the harvest.")

    async with news_web(sites=1, stories=2) as simulated:
        crawler.site("courier", simulated.outlets[0].url)
        await crawler.harvest()
    assert inbox.take() == ["newscrawl: courier recovered"]
