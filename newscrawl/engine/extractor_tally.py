"""Counts what the extractors made of each site's stories."""

import logging
import random
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from datetime import datetime

from newscrawl.engine.extractor_messages import Outcome
from newscrawl.records import Article, Extractions
from newscrawl.store.values import instant
from newscrawl.text import counted, printable

log = logging.getLogger(__name__)

FIELDS = ("title", "published", "source", "authors", "body")
DELAYS_KEPT = 50
FAILURES_LOGGED = 20
ARTICLES_REMEMBERED = 20_000
ODD_PAGES = 2  # so many failures may be the pages' own fault
ODD_SHARE = 0.05  # and so may this share of a larger harvest


class Tally:
    def __init__(self) -> None:
        self.sites: dict[str, Extractions] = {}
        self.stories = 0
        self.failed = 0
        self._chance = random.Random(0)
        # A story is extracted again when a further part arrives, and is still one article.
        self._counted: OrderedDict[str, None] = OrderedDict()
        self._failed: set[str] = set()

    def add(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            story, article = outcome.heading.story, outcome.result.article
            counts = self.sites.setdefault(outcome.heading.site, Extractions())
            if story in self._failed:
                self._failed.remove(story)
                counts.failed -= 1
                self.failed -= 1
            elif story not in self._counted:
                counts.stories += 1
                self.stories += 1
            if article is None:
                self._failed.add(story)
                counts.failed += 1
                self.failed += 1
                level = logging.WARNING if self.failed <= FAILURES_LOGGED else logging.DEBUG
                log.log(level, "Not extracted: %s: %s", outcome.heading.url, outcome.result.error)
            elif article.is_article and story not in self._counted:
                # A rule is not expected to match an About page.
                _count(counts.template_hits, outcome.template_hits)
                _count(counts.template_misses, outcome.template_misses)
                self._add_article(counts, article)
                self._counted[story] = None
                if len(self._counted) > ARTICLES_REMEMBERED:
                    self._counted.popitem(last=False)

    def _add_article(self, counts: Extractions, article: Article) -> None:
        counts.articles += 1
        counts.paywalled += article.paywalled
        counts.body_characters += len(article.body)
        _count(counts.fields, (name for name in FIELDS if getattr(article, name)))
        published = datetime.fromisoformat(article.published) if article.published else None
        if published and published.tzinfo and article.fetched:
            delay = max(0, round(instant(article.fetched) - published.timestamp()))
            if len(counts.delays) < DELAYS_KEPT:
                counts.delays.append(delay)
            elif (place := self._chance.randrange(counts.articles)) < DELAYS_KEPT:
                counts.delays[place] = delay


def extraction_failure(
    sites: Mapping[str, Extractions], *, unextracted: int, out_of_time: bool
) -> str | None:
    """What went wrong, if it was the extraction as such and not the odd page."""
    tried = sum(counts.stories for counts in sites.values())
    failed = sum(counts.failed for counts in sites.values())
    # A time limit explains a backlog, as long as the extractors were getting on.
    left = 0 if out_of_time and tried else unextracted
    advice = "The log has the errors. Mend their cause, and run `newscrawl extract`."
    if failed + left > max(ODD_PAGES, ODD_SHARE * (tried + left)) or 0 < failed == tried:
        pages = counted(tried + left, "page")
        return f"Extraction failed for {failed + left:,} of {pages}. {advice}"
    for name, counts in sites.items():
        if counts.failed > max(ODD_PAGES, counts.stories / 2):
            pages = f"{counts.stories:,} pages of {printable(name)}"
            return f"Extraction failed for {counts.failed:,} of {pages}. {advice}"
    return None


def _count(counts: dict[str, int], names: Iterable[str]) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + 1
