"""Prometheus metrics: a text file for node_exporter, and a loopback port for `--forever`."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from newscrawl.errors import UsageError
from newscrawl.health.summary import all_states, count_changes, listed_by, missing_by_reason
from newscrawl.health.verdicts import count_verdicts, needs_person
from newscrawl.records import Harvest, SiteHarvest
from newscrawl.settings import MetricsSettings
from newscrawl.times import DAY

if TYPE_CHECKING:
    from prometheus_client import Metric

log = logging.getLogger(__name__)

WRITE_EVERY = 10  # seconds, while a harvest runs
RETIRED_AFTER = 35 * DAY  # without a harvest; a site that was taken off the list must stop alerting

_PER_SITE: dict[str, tuple[str, Callable[[SiteHarvest], float]]] = {
    "needs_person": ("1 if the site needs attention", needs_person),
    "pages": ("Pages stored in its latest harvest", lambda site: site.downloads.stored),
    "listed": ("Stories that it lists for the --since period", lambda site: site.downloads.listed),
    "missing": ("Those that are not exported", lambda site: sum(site.downloads.missing.values())),
    "gaps": ("Periods whose stories may be unseen", lambda site: len(site.downloads.gaps)),
    "harvest_timestamp_seconds": ("When its latest harvest began", lambda site: site.started),
}
_CHANGES = {
    "revised": "Stories that the sites' latest harvests found changed",
    "withdrawn": "Stories that they found gone",
    "revisits": "Their requests for stories that were stored before",
}


class Metrics:
    """Every metric is a gauge that describes the latest harvest, or each site's latest."""

    def __init__(self, settings: MetricsSettings, serve: bool) -> None:
        self._file = Path(settings.file).expanduser() if settings.file else None
        self._harvest: Harvest | None = None
        self._sites: dict[str, SiteHarvest] = {}
        self._next_write = 0.0
        self._warned = False
        self._server = None
        port = settings.port if serve else 0
        self.enabled = bool(self._file or port)
        if not self.enabled:
            return
        from prometheus_client import CollectorRegistry, start_http_server

        self._registry = CollectorRegistry()
        self._registry.register(self)
        if port:
            try:
                self._server, _ = start_http_server(port, "127.0.0.1", self._registry)
            except OSError as error:
                raise UsageError(
                    f"cannot listen on metrics.port {port}: {error.strerror}"
                ) from None
            log.info("Metrics are at http://127.0.0.1:%d/metrics", port)

    def reset(self, sites: Iterable[SiteHarvest]) -> None:
        self._sites = {site.site: site for site in sites}

    def remember(self, sites: Iterable[SiteHarvest]) -> None:
        """A site's figures stay until it has newer ones, whichever sites a harvest takes."""
        # A new dict, since the port's thread may be reading the old one.
        self._sites = self._sites | {site.site: site for site in sites}

    def update(self, harvest: Harvest, sites: Sequence[SiteHarvest] = ()) -> None:
        self._harvest = harvest
        if sites:
            self.remember(sites)
        if self._file and (harvest.ended or sites or time.monotonic() >= self._next_write):
            self._next_write = time.monotonic() + WRITE_EVERY
            self._write(self._file)

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def collect(self) -> Iterator["Metric"]:
        if harvest := self._harvest:
            yield from _harvest_gauges(harvest)
            oldest = harvest.started - RETIRED_AFTER
            if sites := [site for site in self._sites.values() if site.started >= oldest]:
                yield from _site_gauges(sites)

    def _write(self, file: Path) -> None:
        from prometheus_client import write_to_textfile

        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_to_textfile(str(file), self._registry)  # renames a finished file into place
        except OSError as error:
            if not self._warned:
                log.warning("cannot write metrics.file %s: %s", file, error.strerror)
            self._warned = True


def _harvest_gauges(harvest: Harvest) -> Iterator["Metric"]:
    running = harvest.ended is None
    for name, meaning, value in (
        ("number", "The number of the latest harvest", harvest.number),
        ("running", "1 while it runs", running),
        ("failed", "1 if it ended with an error", harvest.ended == "failed"),
        ("start_timestamp_seconds", "When it began", harvest.started),
        ("update_timestamp_seconds", "When it last reported, or ended", harvest.updated),
        ("duration_seconds", "How long it has run", harvest.updated - harvest.started),
        ("requests", "Requests that it made", harvest.requests),
        ("pages", "Pages that it stored", harvest.stored),
        ("articles", "Articles that it extracted", harvest.articles),
    ):
        yield _gauge(f"harvest_{name}", meaning, "", {"": value})
    yield _gauge("harvest_outcomes", "Its requests by outcome", "reason", harvest.outcomes)
    yield _gauge("harvest_dropped_links", "Links that a rule dropped", "reason", harvest.dropped)
    yield _gauge("urls", "URLs in the pool", "state", all_states(harvest.urls))
    backlog = {"download": harvest.download_backlog, "extraction": harvest.extraction_backlog}
    yield _gauge("backlog", "Work that waits", "stage", backlog)
    workers = {"download": harvest.downloaders, "extraction": harvest.extractors}
    yield _gauge(
        "workers", "Worker processes", "stage", {k: n * running for k, n in workers.items()}
    )


def _site_gauges(sites: Sequence[SiteHarvest]) -> Iterator["Metric"]:
    yield _gauge("sites", "Sites by their latest verdict", "verdict", count_verdicts(sites))
    yield _gauge("listed", "Stories that the sites list", "", {"": listed_by(sites)})
    missing = missing_by_reason(sites)
    yield _gauge("missing", "Listed stories that are not exported", "", {"": missing.total()})
    yield _gauge("missing_reasons", "The missing stories by reason", "reason", missing)
    changes = count_changes(sites)
    for name, meaning in _CHANGES.items():
        yield _gauge(name, meaning, "", {"": changes[name]})
    for name, (meaning, value) in _PER_SITE.items():
        yield _gauge(f"site_{name}", meaning, "site", {site.site: value(site) for site in sites})


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> "Metric":
    from prometheus_client.core import GaugeMetricFamily

    family = GaugeMetricFamily(f"newscrawl_{name}", meaning, labels=[label] if label else [])
    for key, value in list(values.items()):
        family.add_metric([str(key)] if label else [], float(value))
    return family
