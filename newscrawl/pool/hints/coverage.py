"""Whether a site's main listings name all of its stories, so that its other pages can be spared.

A main listing is a feed or sitemap that goes back to old or known stories, or a start page that
has further pages. One fresh story that they do not name refutes them.
"""

from collections.abc import Collection

from newscrawl.records import Kind

_MOST_STORIES = 20_000  # of one site in one harvest; with more, nothing is spared


class Coverage:
    """One site's, for one harvest. Stories are known by the hashes of their URLs."""

    def __init__(self) -> None:
        self._has_main_listing = False
        self._in_feeds: set[int] = set()  # and in sitemaps, of those that were read to their end
        self._on_start_pages: set[int] = set()
        self._unlisted: set[int] = set()
        self._earlier_pages: dict[str, set[int]] = {}  # by next page: the stories so far
        self._start_pages: set[str] = set()  # the next pages of those

    @property
    def is_full(self) -> bool:
        return self._has_main_listing and not self._unlisted

    @property
    def is_contradicted(self) -> bool:
        return self._has_main_listing and bool(self._unlisted)

    def continues_start(self, url: str) -> bool:
        return url in self._start_pages

    def note_unchanged_feed(self) -> None:
        self._has_main_listing = True

    def note_page(
        self,
        url: str,
        kind: Kind,
        stories: Collection[int],
        next_page: str | None,
        *,
        is_start: bool,
        is_last: bool,
    ) -> None:
        """`stories`: the new ones. `is_last`: the page goes back to old or known ones."""
        earlier = self._earlier_pages.pop(url, ())
        so_far = {*stories} if kind is Kind.HUB else {*earlier, *stories}
        if len(so_far) > _MOST_STORIES:
            return
        if kind is not Kind.HUB and is_last:
            self._cover(self._in_feeds, so_far)
        elif kind is Kind.HUB and ((is_start and next_page) or self.continues_start(url)):
            self._cover(self._on_start_pages, stories)
            self._start_pages.add(next_page or url)
        if next_page and not is_last:
            self._earlier_pages[next_page] = so_far

    def note_polled(self, stories: Collection[int]) -> None:
        self._on_start_pages.update(stories)

    def note_fresh(self, url: str) -> None:
        story = hash(url)
        is_listed = story in self._in_feeds or story in self._on_start_pages
        if not is_listed and len(self._unlisted) < _MOST_STORIES:
            self._unlisted.add(story)

    def take_redundant(self, next_page: str) -> bool:
        """Whether the pages before this one listed only what the feeds do. It says so once."""
        stories = self._earlier_pages.get(next_page)
        if not stories or not stories <= self._in_feeds:
            return False
        self._earlier_pages[next_page] = set()
        return True

    def _cover(self, listed: set[int], stories: Collection[int]) -> None:
        self._has_main_listing = True
        listed.update(stories)
        self._unlisted.difference_update(stories)
