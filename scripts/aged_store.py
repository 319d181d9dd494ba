"""Makes up the data folder of a crawler that has harvested 2,000 sites every night.

The rows are written in bulk, in the order in which harvests write them. A night's stories depend
only on how long ago it was, so the nights of a young store are the last nights of an older one.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from newscrawl.compression import compress
from newscrawl.extraction.article import extractor_version
from newscrawl.pool.admin import remember_stored
from newscrawl.pool.frontier import Frontier
from newscrawl.records import Article, Harvest, SiteHarvest
from newscrawl.settings import Settings
from newscrawl.sites.profile import Profile
from newscrawl.sites.registry import KnownSite
from newscrawl.sites.site import Site
from newscrawl.store import open_store, schema
from newscrawl.store.articles import FIELDS
from newscrawl.store.backends.base import batches
from newscrawl.store.backends.sqlite import SqliteBackend
from newscrawl.store.contents import pieces_of
from newscrawl.store.dictionaries import ZSTD
from newscrawl.store.duplicates.reprints import INDEX_KEYS, KEY_BYTES, SAMPLE
from newscrawl.store.history import packed
from newscrawl.store.profiles import Learned
from newscrawl.store.schema import Row, StoryRow
from newscrawl.store.store import Store
from newscrawl.store.transaction import GENERATION
from newscrawl.store.versions import counter_of
from newscrawl.times import DAY, iso
from newscrawl.urls.clean import story_id

SITES, LIVE_SITES, PORT = 2000, 20, 8417
PER_NIGHT = 2740  # exported articles: a million in a year
SENTENCES, SENTENCE_WORDS = 20, 15
# These stand in one article in 250 of the recent nights, and nowhere else.
RARE_WORD, RARE_HAN = "zeppelin", "飞艇"
_HAN = [chr(code) for code in range(0x4E00, 0x4E00 + 3000)]


def site_name(site: int) -> str:
    return f"outlet-{site}"


def origin(site: int) -> str:
    """Only the live sites are ever asked for anything."""
    return f"http://127.17.0.{site + 1}:{PORT}" if site < LIVE_SITES else f"https://{site}.example"


class Language:
    """Sentences of made-up words, whose frequencies follow Zipf's law."""

    def __init__(self, letters: list[str], lengths: range, space: str) -> None:
        chance = Random(space)
        self.words = [
            "".join(chance.choices(letters, k=chance.choice(lengths))) for _ in range(100_000)
        ]
        zipf = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.sentences = [
            space.join(chance.choices(self.words, cum_weights=zipf, k=SENTENCE_WORDS))
            for _ in range(50_000)
        ]


def latin() -> Language:
    return Language(list("aaeeiioubcdfghklmnprstvw"), range(2, 11), " ")


class Sample(NamedTuple):
    """What a real harvest has left, to be repeated for every night and site."""

    harvest: Harvest
    record: SiteHarvest
    profile: Profile | None


class Archive:
    """The rows that the nights leave."""

    def __init__(self, nights: int, recent: int, now: float, sample: Sample) -> None:
        self.nights, self._recent, self._now = nights, recent, now
        self._harvest, self._record, self._profile = sample
        self._languages = {"en": latin(), "zh": Language(_HAN, range(1, 4), "")}
        html = f"{{}}\n<p>{' '.join(self._languages['en'].sentences[:SENTENCES])}</p>".encode()
        self._frame, self._page_bytes = compress(html), len(html)
        self._version = extractor_version(Site("", (), profile=sample.profile))
        self._seq = self._number = 0
        self._counts = [Counter[str]() for _ in range(SITES)]
        self._signed: list[str] = []
        self._keys = bytearray()

    def night(self, number: int) -> Iterator[Row]:
        age = self.nights - number
        chance, started = Random(age), self._now - (age + 1) * DAY
        story = None
        for place in range(PER_NIGHT):
            site = chance.randrange(SITES)
            url = f"{origin(site)}/{iso(started)[:10].replace('-', '/')}/story-{age}-{place}"
            fields = self._fields(chance, site, url, started)
            if age < self._recent and place % 250 == 0:
                fields["body"] += f" {RARE_WORD} {RARE_HAN}"
            before, story = story, self._story(site, story_id(url), url, started, fields)
            self._seq += 1
            story.seq, story.group = self._seq, schema.GROUP_PREFIX + story.id
            story.signature = chance.randbytes(INDEX_KEYS * KEY_BYTES + 4 * SAMPLE)
            if before and place % 10 == 1:
                story.original, story.duplicate_of = before.id, before.url
            self._signed.append(story.id)
            self._keys += story.signature[: INDEX_KEYS * KEY_BYTES]
            yield from self._with_page(site, story, fields)
            yield from self._besides(site, story, fields, place % 100)
        record = packed(replace(self._record, harvest=number, started=started))
        for name in map(site_name, range(SITES)):
            yield schema.HistoryRow(f"{number}:{name}", name, number, record)
        harvest = replace(self._harvest, number=number, started=started, updated=started + 3600)
        yield schema.HarvestRow(str(number), number, packed(harvest))

    def last_rows(self) -> Iterator[Row]:
        """The index of reprints and headlines, sorted for speed, and each site's own rows."""
        keys = np.frombuffer(self._keys, ">u8")
        for part in np.array_split(np.argsort(keys), 100):
            for key, place in zip(keys[part].tolist(), part.tolist(), strict=True):
                yield schema.IndexRow(f"{key:016x}", self._signed[place // INDEX_KEYS])
        for key in sorted(self._signed):  # as wide and as random as a headline's hash
            yield schema.IndexRow(key, key)
        for site in range(SITES):
            yield schema.SiteRow(site_name(site))
        yield schema.MetaRow("seq", str(self._seq))
        yield schema.MetaRow(GENERATION, str(self._number))

    async def finish(self, store: Store) -> None:
        async def count(_, writes) -> None:
            for site, counts in enumerate(self._counts):
                writes.count(site_name(site), **counts)

        await store.backend.write(count)
        names = [site_name(site) for site in range(SITES)]
        await store.put_sites([KnownSite(n, n, (origin(s) + "/",)) for s, n in enumerate(names)])
        for name, counts in zip(names, self._counts, strict=True):
            learned = Learned(self._profile, self._number, counts["pages"])
            await store.put_learned(name, Learned(), learned)

    def _fields(self, chance: Random, site: int, url: str, fetched: float) -> dict:
        language = "zh" if site % 20 == 19 else "en"
        title, *sentences = chance.choices(self._languages[language].sentences, k=1 + SENTENCES)
        body = ". ".join(sentences)
        article = Article(
            url=url, site=site_name(site), title=title, body=body, markdown=body,
            published=iso(fetched - chance.randrange(DAY)), published_from="metadata",
            language=language, fetched=iso(fetched), extractor=self._version, rights=[],
        )  # fmt: skip
        return {name: getattr(article, name) for name in FIELDS}

    def _story(self, site: int, key: str, url: str, fetched: float, fields: dict) -> StoryRow:
        self._number = number = self._number + 1
        time = np.datetime64(fields["published"][:19]).astype(float).item()
        return StoryRow(
            key, site_name(site), url, number, fetched, fetched, time, number, extracted=number,
            extractor_version=self._version, digest=key[:24], language=fields["language"],
            published_by=time,
        )  # fmt: skip

    def _with_page(self, site: int, story: StoryRow, fields: dict) -> Iterator[Row]:
        key, url, size = story.id, story.url, len(self._frame)
        self._counts[site].update(pages=1, raw_bytes=self._page_bytes, stored_bytes=size)
        if counter := counter_of(story):
            self._counts[site][counter] += 1
        yield from pieces_of(f"{key}.0", self._frame)
        yield schema.PageRow(
            key, key, url, url, url, 1, story.site, 200, fields["fetched"], None, 0, ZSTD, None,
            f"{key}.0", self._page_bytes, size,
        )  # fmt: skip
        yield schema.ArticleRow(key, fields)
        yield story

    def _besides(self, site: int, story: StoryRow, fields: dict, percentile: int) -> Iterator[Row]:
        """What some articles bring with them, and the export does not show."""
        key, url, fetched = story_id(other := story.url + "-b"), story.url, story.fetched
        if percentile < 3:
            earlier = self._story(site, f"{story.id}-r{key}", url, fetched, fields)
            yield from self._with_page(site, earlier, fields | {"title": "As it first stood"})
            for number, holder in enumerate((earlier.id, story.id), 1):
                yield schema.RevisionRow(f"{story.id}:{number}", story.id, number, holder, fetched)
        elif percentile < 9:
            hidden = self._story(site, key, other, fetched, fields)
            hidden.group = story.group if percentile < 5 else None
            changes = {"url": other, "is_article": bool(hidden.group)}
            yield from self._with_page(site, hidden, fields | changes)
        elif percentile < 11:
            yield schema.MissingRow(key, story.site, story.time, other, "A title", "not_found")
        elif percentile < 12:
            self._seq += 1
            yield schema.DeletionRow(key, self._seq, story.site)
            yield schema.GapRow(f"{key}:{story.site}", story.site, fetched - DAY, fetched, True)


async def fill(settings: Settings, archive: Archive) -> None:
    store = await open_store(settings, create=True)
    per_commit = 5000  # MongoDB's journal holds no more
    if isinstance(store.backend, SqliteBackend):
        per_commit = 300_000
        await store.backend._writing.run(lambda c: c.execute("PRAGMA cache_size = -1000000"))
    with closing(Frontier(settings.folder / "pool", store.identity)) as frontier:

        def rows() -> Iterator[Row]:
            for number in range(1, archive.nights + 1):
                frontier.meta.harvest = frontier.meta.recorded = number
                for row in archive.night(number):
                    if isinstance(row, StoryRow):
                        remember_stored(frontier, row.site, [row.url], row.fetched)
                    yield row
            yield from archive.last_rows()

        for batch in batches(rows(), per_commit):
            await _write(store, batch)
        for name in frontier.sites_by_name:
            frontier.site(name).completed = archive.nights
        frontier.commit(sync=True)
    await archive.finish(store)
    await store.close()


async def _write(store: Store, rows: list[Row]) -> None:
    async def work(_, writes) -> None:
        for row in rows:
            if not isinstance(row, schema.ContentRow):
                writes.put(row)

    await store.backend.write(work, [row for row in rows if isinstance(row, schema.ContentRow)])
