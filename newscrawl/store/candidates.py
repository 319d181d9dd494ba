"""Finds the few stored stories that a new one may be a double of, through indexes alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from newscrawl.store.backend import Where, get
from newscrawl.store.copies import Copy
from newscrawl.store.ledger import Ledger
from newscrawl.store.reprints import anchors_of
from newscrawl.store.selecting import BY_TIME
from newscrawl.store.tables import PageRow, StoryRow
from newscrawl.store.values import digest_of
from newscrawl.store.versions import address_id
from newscrawl.urls.clean import story_id

STORIES_PER_KEY = 8
LEAST_ANCHORS = 2  # of a sketch's ten: one alone is often a stock phrase


def title_keys(site: str, copy: Copy) -> list[str]:
    """Keys in the table of anchors. A story with a time of day is also found by that."""
    key = digest_of([site, copy.title])
    by_day = copy.published and not copy.has_time_of_day
    return [key, digest_of([key, (copy.published or "")[:10]])] if by_day else [key]


def index_title(ledger: Ledger, story: StoryRow, copy: Copy) -> None:
    for key in title_keys(story.site, copy):
        others = [other for other in ledger.anchors[key] if other != story.id]
        ledger.put_anchor(key, [*others, story.id][-STORIES_PER_KEY:])


def unindex_title(ledger: Ledger, story: StoryRow, copy: Copy) -> None:
    for key in title_keys(story.site, copy):
        if story.id in ledger.anchors[key]:
            ledger.put_anchor(key, [other for other in ledger.anchors[key] if other != story.id])


class Candidates:
    """For one batch of results, whose stories can be doubles of each other too."""

    def __init__(
        self, ledger: Ledger, copies: Mapping[str, Copy], sketches: Mapping[str, bytes]
    ) -> None:
        self._ledger = ledger
        self._copies = copies
        self._sketches = sketches
        self._found: defaultdict[object, list[str]] = defaultdict(list)

    async def load(self, stories: list[StoryRow]) -> None:
        ledger = self._ledger
        anchors = {key for story in stories for key in self._titles(story) + self._phrases(story)}
        await ledger.load_anchors(anchors)
        for key in anchors:
            self._found[key] += ledger.anchors[key]
        named = {key for story in stories for key in self._named(story)}
        pages = await get(ledger.reader, PageRow, named - {address_id(s.id) for s in stories})
        for key in named:
            self._found[key].append(pages[key].story if key in pages else key)
        timed = [story for story in stories if self._minute(story)]
        if timed:
            where: Where = {"time": [s.time for s in timed], "site": list({s.site for s in timed})}
            most = STORIES_PER_KEY * (len(timed) + 4)  # some sites give all stories one time
            rows = await ledger.reader.find(StoryRow, where, limit=most, index=BY_TIME)
            ledger.adopt(rows)
            for row in rows:
                if row.twin:
                    self._found[row.site, row.time].append(row.id)
        await ledger.load(set(chain.from_iterable(self._found.values())))

    def add(self, story: StoryRow) -> None:
        """Let the rest of the batch find the story."""
        keys = (*self._titles(story), *self._phrases(story), *self._named(story))
        for key in (*keys, *self._minute(story), address_id(story.id)):
            self._found[key] = [*self._found[key][-2 * STORIES_PER_KEY :], story.id]

    def of(self, story: StoryRow) -> list[StoryRow]:
        """The likeliest first."""
        named = self._rows(story, [*self._named(story), address_id(story.id)])
        titled = self._rows(story, reversed(self._titles(story)))
        timed = self._rows(story, self._minute(story))[:STORIES_PER_KEY]
        phrased = self._rows(story, self._phrases(story), least=LEAST_ANCHORS)
        rows = named + titled + timed + phrased
        return list({row.id: row for row in rows}.values())

    def with_title_of(self, story: StoryRow) -> list[StoryRow]:
        return self._rows(story, self._titles(story)[:1])

    def _rows(self, story: StoryRow, keys: Iterable[object], least: int = 1) -> list[StoryRow]:
        """The other news of its site that is found under at least so many of the keys."""
        hits = Counter(found for key in keys for found in reversed(self._found.get(key, ())))
        ids = (key for key, count in hits.items() if count >= least and key != story.id)
        rows = map(self._ledger.stories.get, ids)
        return [row for row in rows if row and row.twin and row.site == story.site]

    def _titles(self, story: StoryRow) -> list[str]:
        return title_keys(story.site, self._copies[story.id])

    def _phrases(self, story: StoryRow) -> list[str]:
        return anchors_of(self._sketches[story.id])

    def _minute(self, story: StoryRow) -> list[tuple[str, float]]:
        """A whole day's stories are worth reading only for a text too short for a sketch."""
        copy = self._copies[story.id]
        is_telling = copy.has_time_of_day or (copy.published and not self._sketches[story.id])
        return [(story.site, story.time)] if is_telling else []

    def _named(self, story: StoryRow) -> list[str]:
        copy = self._copies[story.id]
        urls = [url for url in (*copy.requested, copy.canonical, copy.shortlink) if url]
        return [key for url in urls if (key := story_id(url)) != story.id]
