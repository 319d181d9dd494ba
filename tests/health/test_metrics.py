import asyncio
import json
import signal
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from newscrawl.demo.web import news_web
from newscrawl.errors import UsageError
from newscrawl.health.metrics import RETIRED_AFTER, Metrics
from newscrawl.settings import MetricsSettings
from tests.support.command import Crawler
from tests.support.faulty_web import answering
from tests.support.site_history import (
    downloads,
    first_harvest,
    harvest_of,
    start_failed,
    with_missing,
)

ODD_NAME = 'the "日报"\\\n'


@pytest.fixture
def sites():
    counts = downloads(5, revisits=9, withdrawn=1)
    return [first_harvest(ODD_NAME, counts), first_harvest("dead", start_failed("timeout"))]


def samples(text: str) -> dict[tuple[str, ...], float]:
    families = text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def scrape(port: int) -> dict[tuple[str, ...], float]:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        return samples(connection.getresponse().read().decode())


def test_the_file_follows_a_harvest_to_its_end(tmp_path, sites):
    file = tmp_path / "textfiles" / "newscrawl.prom"
    metrics = Metrics(MetricsSettings(file=str(file)), serve=False)
    metrics.update(harvest_of(sites, ended=None, downloaders=2))
    assert samples(file.read_text())["newscrawl_workers", "download"] == 2

    metrics.update(harvest_of(sites, downloaders=2), sites)
    metrics.close()
    found = samples(file.read_text())
    assert found["newscrawl_harvest_running",] == found["newscrawl_workers", "download"] == 0
    assert found["newscrawl_harvest_outcomes", "timeout"] == 4
    assert found["newscrawl_sites", "unreachable"] == found["newscrawl_site_needs_person", "dead"]
    assert found["newscrawl_site_pages", ODD_NAME] == 5
    assert [found[f"newscrawl_{n}",] for n in ("revised", "withdrawn", "revisits")] == [0, 1, 9]
    assert list(file.parent.iterdir()) == [file]


def test_listed_and_missing_stories_until_a_site_is_retired(tmp_path, sites):
    file = tmp_path / "newscrawl.prom"
    metrics = Metrics(MetricsSettings(file=str(file)), serve=False)
    metrics.remember([first_harvest("walled", with_missing(4, "forbidden", new=6))])
    metrics.update(harvest_of(sites), sites)
    found = samples(file.read_text())
    assert (found["newscrawl_listed",], found["newscrawl_missing",]) == (40, 4)
    assert found["newscrawl_site_listed", "walled"] == 10
    assert found["newscrawl_site_missing", "walled"] == 4

    later = [first_harvest("new", downloads(5), started=sites[0].started + RETIRED_AFTER + 1)]
    metrics.update(harvest_of(later), later)
    assert "walled" not in file.read_text()


async def test_a_harvest_of_some_sites_keeps_the_alerts_of_the_others(tmp_path):
    file = tmp_path / "newscrawl.prom"
    crawler = Crawler(tmp_path, settings={"metrics.file": str(file), "harvest.patience": 1})
    async with news_web(sites=2, stories=2) as web:
        crawler.follow(web.outlets)
        well, gone = (outlet.name for outlet in web.outlets)
        web.faults[gone] = answering(404)
        await crawler.harvest(codes=[3])
        await crawler.harvest(well)
    found = samples(file.read_text())
    assert found["newscrawl_site_needs_person", gone] == 1
    assert found["newscrawl_sites", "quiet"] == found["newscrawl_sites", "unreachable"] == 1


def test_a_file_that_cannot_be_written_costs_one_warning(tmp_path, sites, caplog):
    (tmp_path / "taken").mkdir()
    metrics = Metrics(MetricsSettings(file=str(tmp_path / "taken")), serve=False)
    metrics.update(harvest_of(sites), sites)
    metrics.update(harvest_of(sites), sites)
    assert caplog.text.count("cannot write metrics.file") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_the_port_keeps_the_last_verdicts_during_the_next_round(sites):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = MetricsSettings(port=taken.getsockname()[1])
        Metrics(settings, serve=False).close()
        with pytest.raises(UsageError, match=r"metrics\.port"):
            Metrics(settings, serve=True)
    with closing(Metrics(settings, serve=True)) as metrics:
        metrics.update(harvest_of(sites), sites)
        metrics.update(harvest_of(sites, number=2, ended=None))
        found = scrape(settings.port)
    assert found["newscrawl_harvest_number",] == 2
    assert found["newscrawl_sites", "unreachable"] == 1


async def test_forever_can_be_watched_by_its_metrics_and_json_logs(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    crawler = Crawler(tmp_path, settings={"metrics.port": port, "log.format": "json"})

    async with news_web(sites=1, stories=3) as web:
        crawler.follow(web.outlets)
        async with crawler.start("harvest", "--forever", "--json") as run:
            found = {}
            while not found.get(("newscrawl_sites", "quiet")) and not run.ended:
                await asyncio.sleep(0.2)
                with suppress(ConnectionError):
                    found = await asyncio.to_thread(scrape, port)
            run.signal(signal.SIGTERM)
            result = await run.wait(0)

    assert found["newscrawl_harvest_number",] >= 2
    assert json.loads(result.stdout.splitlines()[0])["verdicts"]["healthy"] == 1
    logs = [json.loads(line) for line in result.stderr.splitlines()]
    assert {tuple(line) for line in logs} == {("time", "level", "message")}
