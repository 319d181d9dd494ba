"""Counts what the extractors made of each site's stories."""

import logging
import random
from collections import OrderedDict
from collections.abc import Iterable

from newscrawl.engine.extractor_messages import Outcome
from newscrawl.records import Article, Extractions
from newscrawl.store.values import instant

log = logging.getLogger(__name__)

FIELDS = ("title", "published", "source", "authors", "body")
DELAYS_KEPT = 50
FAILURES_LOGGED = 20
ARTICLES_REMEMBERED = 20_000


class Tally:
    def __init__(self) -> None:
        self.sites: dict[str, Extractions] = {}
        self.stories = 0
        self.failed = 0
        self._chance = random.Random(0)
        # A story is extracted again when a further part arrives, and is still one article.
        self._counted: OrderedDict[str, None] = OrderedDict()

    def add(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.heading.story in self._counted:
                continue
            self.stories += 1
            counts = self.sites.setdefault(outcome.heading.site, Extractions())
            counts.stories += 1
            article = outcome.result.article
            if article is None:
                counts.failed += 1
                self.failed += 1
                level = logging.WARNING if self.failed <= FAILURES_LOGGED else logging.DEBUG
                log.log(level, "Not extracted: %s: %s", outcome.heading.url, outcome.result.error)
            elif article.is_article:
                # A rule is not expected to match an About page.
                _count(counts.template_hits, outcome.template_hits)
                _count(counts.template_misses, outcome.template_misses)
                self._add_article(counts, article)
                self._counted[outcome.heading.story] = None
                if len(self._counted) > ARTICLES_REMEMBERED:
                    self._counted.popitem(last=False)

    def _add_article(self, counts: Extractions, article: Article) -> None:
        counts.articles += 1
        counts.paywalled += article.paywalled
        counts.body_characters += len(article.body)
        _count(counts.fields, (name for name in FIELDS if getattr(article, name)))
        if article.published and "T" in article.published and article.fetched:
            delay = max(0, round(instant(article.fetched) - instant(article.published)))
            if len(counts.delays) < DELAYS_KEPT:
                counts.delays.append(delay)
            elif (place := self._chance.randrange(counts.articles)) < DELAYS_KEPT:
                counts.delays[place] = delay


def _count(counts: dict[str, int], names: Iterable[str]) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + 1
