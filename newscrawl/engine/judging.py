"""Tells stories from other pages for a downloader, at the least cost that is safe."""

import logging
from datetime import UTC, datetime

from newscrawl.extraction.article import extract
from newscrawl.extraction.glance import Glance, glance
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Request
from newscrawl.scope.classify import link_kind
from newscrawl.scope.dates import date_in_url, end_of_day_in_url
from newscrawl.scope.shapes import shape_of
from newscrawl.scope.site import Site
from newscrawl.scope.urls import path_of, stem
from newscrawl.times import DAY

log = logging.getLogger(__name__)

CONVINCING = 2  # stories in a row, after which a site's addresses of that shape are believed
SPOT_CHECK = 32  # and then, one in so many is still examined
_REMEMBERED = 100_000  # each of shapes and stems
_PARAGRAPHS_OF_A_STORY = 5


class Judge:
    """A glance settles most stories. A doubtful page is worth the whole extractor, unless its
    site's pages of that shape have kept proving to be stories, and its date is not needed.
    Where a feed or the address gives the day, a page of such a shape needs no glance either.
    """

    def __init__(self) -> None:
        self._streaks: dict[tuple[str, str], int] = {}
        self._stems: set[int] = set()

    def look(
        self, request: Request, page: PageSource, site: Site, now: float, continues: bool
    ) -> Glance:
        """`continues`: the page has a next page, which a listing must not lose."""
        try:
            is_listing = request.lists_stories or path_of(request.url) == "/"
            if request.kind is Kind.ARTICLE and not is_listing:
                return self._as_story(request, page, site, now, continues)
            seen = glance(page, request.url, now, site.timezone)
            if seen.script_shell or is_listing:
                return seen._replace(story=False)
            if not seen.has_prose and link_kind(request.url, "", "loose") is Kind.HUB:
                return seen._replace(story=False)
            return _examine(request, page, site, seen)
        except Exception:
            log.debug("Could not tell what %s is", request.url, exc_info=True)
            return Glance(request.kind is Kind.ARTICLE, None, 0, script_shell=False)

    def _as_story(
        self, request: Request, page: PageSource, site: Site, now: float, continues: bool
    ) -> Glance:
        if len(self._streaks) >= _REMEMBERED:
            self._streaks.clear()
        shape = (site.name, shape_of(request.url))
        streak = self._streaks.pop(shape, 0)
        is_usual = streak >= CONVINCING and streak % SPOT_CHECK and not continues
        seen = self._on_trust(request, page) if is_usual else None
        seen = seen or glance(page, request.url, now, site.timezone)
        if seen.script_shell:
            return seen._replace(story=False)
        if not seen.story:
            if is_usual and seen.has_prose and not _needs_date(request):
                seen = seen._replace(story=True)
            else:
                seen = _examine(request, page, site, seen)
        if seen.story:
            self._streaks[shape] = streak + 1
        return seen

    def _on_trust(self, request: Request, page: PageSource) -> Glance | None:
        """Not for an address whose stem comes again: its page may be a twin, and the pool needs
        a fingerprint to tell. The pool goes by a feed's date, where there is one.
        """
        day = None if request.published else end_of_day_in_url(request.url)
        if not (request.published or day) or page.count(b"</p>") < _PARAGRAPHS_OF_A_STORY:
            return None
        if (key := hash(stem(request.url))) in self._stems:
            return None
        if len(self._stems) >= _REMEMBERED:
            self._stems.clear()
        self._stems.add(key)
        return Glance(True, day, 0, script_shell=False)


def _needs_date(request: Request) -> bool:
    """Only the page can say whether its links lead into an archive that is not wanted."""
    return not (request.any_age or request.published or date_in_url(request.url))


def _examine(request: Request, page: PageSource, site: Site, seen: Glance) -> Glance:
    article = extract(page.html, request.url)
    # The site's own rules may find a story where the generic extractor sees none.
    has_rules = request.kind is Kind.ARTICLE and bool(site.templates or site.parser)
    published = seen.published or _latest(article.published)
    return seen._replace(story=article.is_article or has_rules, published=published)


def _latest(published: str | None) -> float | None:
    """The latest instant that an ISO time can mean, whatever its missing hour or zone."""
    if not published:
        return None
    moment = datetime.fromisoformat(published)
    if moment.tzinfo:
        return moment.timestamp()
    return moment.replace(tzinfo=UTC).timestamp() + (DAY / 2 if "T" in published else 1.5 * DAY)
