"""Records of made-up harvests, as the engine would count them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from newscrawl.health.verdicts import HISTORY, add_verdict
from newscrawl.records import Article, Downloads, Extractions, Harvest, Missing, Page, SiteHarvest
from newscrawl.store.records import Extracted
from newscrawl.store.store import Store
from newscrawl.times import DAY, iso
from newscrawl.urls.clean import story_id

START = "https://news.example/"
EPOCH = 1_790_000_000


def downloads(new: int = 0, *, listed: int = 30, **changes: Any) -> Downloads:
    """A site whose front page lists `listed` stories, of which `new` are new."""
    counts: dict[str, Any] = {
        "requests": new + 2,
        "answered": new + 1,
        "stored": new,
        "fresh": new,
        "article_links": listed,
        "listed": listed,
        "outcomes": {"stored": new, "read": 2},
        "stories": {"stored": new},
        "starts": {START: "read"},
        "front": {START: {"articles": listed}},
    }
    return Downloads(**counts | changes)


def with_missing(
    missing: int, reason: str, *, new: int = 0, listed: int = 10, harvests: int = 1, **changes: Any
) -> Downloads:
    """A site whose listed stories were all asked for, some of them in vain."""
    examples = [Missing(f"{START}{reason}/{n}", reason, "", harvests) for n in range(missing)]
    counts: dict[str, Any] = {
        "outcomes": {"stored": new, "read": 2, reason: missing},
        "stories": {"stored": new, reason: missing},
        "missing": {reason: missing},
        "missing_examples": examples[:5],
    }
    return downloads(new, listed=listed, **counts | changes)


def unchanged() -> Downloads:
    return Downloads(requests=2, answered=1, unchanged=1, starts={START: "not_modified"})


def start_failed(reason: str, **changes: Any) -> Downloads:
    counts: dict[str, Any] = {
        "requests": 4,
        "outcomes": {reason: 4},
        "starts": {START: reason},
        "examples": {reason: f"{START}: it went wrong"},
    }
    return Downloads(**counts | changes)


def extractions(articles: int, *, dated: int | None = None, **changes: Any) -> Extractions:
    fields = dict.fromkeys(("title", "body", "source", "authors"), articles)
    counts: dict[str, Any] = {
        "stories": articles,
        "articles": articles,
        "fields": fields | {"published": articles if dated is None else dated},
        "body_characters": 3000 * articles,
        "delays": [5400] * min(articles, 5),
    }
    return Extractions(**counts | changes)


class SiteHistory:
    """One site, judged harvest after harvest."""

    def __init__(self, *yields: int, name: str = "news", apart: float = DAY) -> None:
        self.name, self.apart = name, apart
        self.records: list[SiteHarvest] = []
        self.verdicts: list[str] = []
        for stories in yields:
            self.harvest(downloads(stories))

    @property
    def latest(self) -> SiteHarvest:
        return self.records[0]

    def harvest(self, counted: Downloads, **changes: Any) -> str:
        record: dict[str, Any] = {
            "site": self.name,
            "harvest": len(self.records) + 1,
            "started": self.latest.started + self.apart if self.records else EPOCH,
            "complete": True,
            "downloads": counted,
            "extractions": extractions(counted.stored),
        }
        self.records.insert(0, add_verdict(SiteHarvest(**record | changes), self.records[:HISTORY]))
        self.verdicts.append(self.latest.verdict)
        return self.latest.verdict


def harvest_of(sites: Sequence[SiteHarvest], **changes: Any) -> Harvest:
    """The harvest that these records belong to."""
    counted = [site.downloads for site in sites]
    record: dict[str, Any] = {
        "number": sites[0].harvest,
        "started": sites[0].started,
        "updated": sites[0].started + 75,
        "ended": "finished",
        "sites": len(sites),
        "requests": sum(counts.requests for counts in counted),
        "stored": sum(counts.stored for counts in counted),
        "articles": sum(site.extractions.articles for site in sites if site.extractions),
        "urls": {"done": 90, "failed": 2},
        "outcomes": dict(sum((Counter(counts.outcomes) for counts in counted), Counter())),
        "dropped": {"whitelist": 40, "attachment": 7},
    }
    return Harvest(**record | changes)


def first_harvest(name: str, counted: Downloads, **changes: Any) -> SiteHarvest:
    site = SiteHistory(name=name)
    site.harvest(counted, **changes)
    return site.latest


async def save(store: Store, sites: Sequence[SiteHistory]) -> None:
    for records in zip(*(reversed(site.records) for site in sites), strict=True):
        await store.put_harvest(harvest_of(records), records)


async def put_article(store: Store, url: str, site: str, **fields: Any) -> None:
    fetched = iso(EPOCH)
    page = Page(
        url=url,
        final_url=url,
        story_url=url,
        site=site,
        status=200,
        headers={},
        fetched=fetched,
        content=b"<p>A story.</p>",
    )
    await store.put_pages([page])
    [story] = await store.stories([story_id(url)])
    article = Article(id=story.id, url=url, site=site, fetched=fetched, **fields)
    await store.put_extracted([Extracted(story.id, story.generation, "1", article)])
