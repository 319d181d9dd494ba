"""What the report says, read from the store's counters and its newest articles."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, zip_longest
from pathlib import Path

from newscrawl.health.report.edits import Edit, changed_headlines, largest_edits
from newscrawl.health.status import Status, read_status
from newscrawl.records import Article, Harvest, SiteHarvest
from newscrawl.store.records import Selection
from newscrawl.store.store import Store
from newscrawl.times import DAY, iso

MAX_COLUMNS = 30
MOST_HARVESTS = 3000  # a month of --forever
SITE_HARVESTS = 14
SITES_AT_ONCE = 200
NEWEST_ARTICLES = 500
SAMPLES = 9
REVISED_WITHIN, NEWEST_REVISIONS = 7 * DAY, 200

FIELDS = ("title", "body", "published", "source", "authors")
DELAYS = {
    "under 1 h": 3600,
    "1 to 6 h": 6 * 3600,
    "6 to 12 h": 12 * 3600,
    "12 to 24 h": DAY,
    "1 to 3 days": 3 * DAY,
    "over 3 days": float("inf"),
}


@dataclass(frozen=True)
class Column:
    """One column of the chart of articles per harvest."""

    label: str
    title: str
    articles: int


@dataclass
class Quality:
    """Field coverage and delays over some articles."""

    articles: int = 0
    fields: Counter[str] = field(default_factory=Counter)
    delays: Counter[str] = field(default_factory=Counter)

    def add_delays(self, delays: Iterable[float], weight: float = 1) -> None:
        names, limits = list(DELAYS), list(DELAYS.values())
        for delay in delays:
            self.delays[names[bisect_left(limits, delay)]] += round(weight)


@dataclass(frozen=True)
class Trend:
    """One site's latest harvests, oldest first."""

    stored: list[int]
    dated: float | None  # the share, in the latest harvest that brought articles


@dataclass(frozen=True)
class ReportData:
    status: Status
    columns: list[Column]
    trends: dict[str, Trend]
    quality: Quality
    samples: list[Article]
    headlines: list[Edit]
    edits: list[Edit]


async def read_report_data(store: Store, folder: Path, now: float) -> ReportData:
    status = await read_status(store, folder, now)
    names = [site.site for site in status.sites]
    quality, trends = Quality(), {}
    for start in range(0, len(names), SITES_AT_ONCE):
        history = await store.site_history(SITE_HARVESTS, names[start : start + SITES_AT_ONCE])
        for name, records in history.items():
            trends[name] = _trend(records)
            _add_counters(quality, records)
    after = max(0, await store.last_seq() - NEWEST_ARTICLES)
    newest = [article async for article in store.articles(Selection(after=after))]
    revised = await store.recent_revisions(now - REVISED_WITHIN, NEWEST_REVISIONS)
    return ReportData(
        status,
        columns_of(await store.harvests(MOST_HARVESTS)),
        trends,
        # Articles that `extract` made after an import or --no-extract are in no harvest's counters.
        quality if quality.articles else _quality_of(newest),
        _samples(newest),
        changed_headlines(revised),
        largest_edits(revised),
    )


def columns_of(harvests: Sequence[Harvest]) -> list[Column]:
    """A column for each harvest, or for each day where there are many a day."""
    ordered = sorted(harvests, key=lambda harvest: harvest.number)
    days = [(day, list(some)) for day, some in groupby(ordered, lambda h: iso(h.started)[:10])]
    if len(days) > 1 and (len(ordered) <= len(days) or len(ordered) > MAX_COLUMNS):
        return [
            Column(day[5:], day, sum(h.articles for h in some)) for day, some in days[-MAX_COLUMNS:]
        ]
    return [
        Column(f"#{h.number}", f"Harvest {h.number}, {iso(h.started)[:10]}", h.articles)
        for h in ordered[-MAX_COLUMNS:]
    ]


def _trend(records: Sequence[SiteHarvest]) -> Trend:
    counted = (r.extractions for r in records if r.extractions and r.extractions.articles)
    dated = next((c.fields.get("published", 0) / c.articles for c in counted), None)
    return Trend([record.downloads.stored for record in reversed(records)], dated)


def _add_counters(quality: Quality, records: Sequence[SiteHarvest]) -> None:
    counters = [r.extractions for r in records if r.extractions and r.extractions.articles]
    for counts in counters:
        quality.articles += counts.articles
        quality.fields.update(counts.fields)
    # The oldest may be the backlog of a first harvest, whose delays are not typical.
    for counts in counters[:-1] or counters:
        if counts.delays:
            dated = max(counts.fields.get("published", 0), len(counts.delays))
            quality.add_delays(counts.delays, dated / len(counts.delays))


def _quality_of(articles: Sequence[Article]) -> Quality:
    quality = Quality(len(articles))
    for article in articles:
        quality.fields.update(name for name in FIELDS if getattr(article, name))
        if article.published and article.fetched:
            published = datetime.fromisoformat(article.published)
            if published.tzinfo:
                delay = datetime.fromisoformat(article.fetched) - published
                quality.add_delays([delay.total_seconds()])
    return quality


def _samples(articles: Sequence[Article]) -> list[Article]:
    """The newest, from as many sites as there are."""
    by_site: dict[str | None, list[Article]] = {}
    for article in reversed(articles):
        by_site.setdefault(article.site, []).append(article)
    return [article for turn in zip_longest(*by_site.values()) for article in turn if article][
        :SAMPLES
    ]
