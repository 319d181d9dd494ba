import socket
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from newscrawl.errors import UsageError
from newscrawl.output.metrics import Metrics
from newscrawl.settings import MetricsSettings
from tests.support.nights import downloads, first_night, harvest_of, shut_out

ODD_NAME = 'the "日报"\\\n'


@pytest.fixture
def sites():
    return [first_night(ODD_NAME, downloads(5)), first_night("dead", shut_out("timeout"))]


def samples(text: str) -> dict[tuple[str, ...], float]:
    families = text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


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
    assert list(file.parent.iterdir()) == [file]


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
    metrics = Metrics(settings, serve=True)
    connection = HTTPConnection("127.0.0.1", settings.port)
    try:
        metrics.update(harvest_of(sites), sites)
        metrics.update(harvest_of(sites, number=2, ended=None))
        connection.request("GET", "/metrics")
        found = samples(connection.getresponse().read().decode())
    finally:
        connection.close()
        metrics.close()
    assert found["newscrawl_harvest_number",] == 2
    assert found["newscrawl_sites", "unreachable"] == 1
