"""One story, one row: which stored stories are duplicates, and which of them is exported.

Duplicates share a `group`, which holds the id that the first of them was exported under. Only the
one with the best copy has a `seq`, and it is exported under that id.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations
from typing import NamedTuple

from msgspec.structs import replace

from newscrawl.dates.partial import period
from newscrawl.extraction.same_story import Copy, Pair, UrlMatch, are_one_story, is_teaser_of
from newscrawl.extraction.words import words_of
from newscrawl.records import Harvest
from newscrawl.store.backends.base import Span, Where, get, having
from newscrawl.store.duplicates.reprints import index_keys, join_groups, leave_groups, minhash
from newscrawl.store.history import unpacked
from newscrawl.store.queries import BY_TIME
from newscrawl.store.revisions import Revisions
from newscrawl.store.schema import GROUP_PREFIX, ArticleRow, BanRow, HarvestRow, PageRow, StoryRow
from newscrawl.store.transaction import UNNUMBERED, Transaction
from newscrawl.store.values import PROVENANCE, content_digest, digest_of
from newscrawl.store.versions import address_id, is_earlier_version, is_revision
from newscrawl.urls.clean import identity, story_id

STORIES_PER_KEY = 8
LEAST_SHARED_KEYS = 2  # of a signature's ten: one alone is often a stock phrase


class Candidates:
    """Finds the few stories that each of a batch may be a duplicate of, through indexes alone."""

    def __init__(
        self, transaction: Transaction, copies: Mapping[str, Copy], signatures: Mapping[str, bytes]
    ) -> None:
        self._transaction = transaction
        self._copies = copies
        self._signatures = signatures
        self._found: defaultdict[object, list[str]] = defaultdict(list)

    async def load(self, stories: list[StoryRow]) -> None:
        transaction = self._transaction
        keys = {key for story in stories for key in (*self._titles(story), *self._phrases(story))}
        await transaction.load_index(keys)
        for key in keys:
            self._found[key] += transaction.index[key]
        named = {key for story in stories for key in self._named(story)}
        pages = await get(transaction.reader, PageRow, named - {address_id(s.id) for s in stories})
        for key in named:
            self._found[key].append(pages[key].story if key in pages else key)
        timed = [story for story in stories if self._minute(story)]
        if timed:
            where: Where = {"time": [s.time for s in timed], "site": list({s.site for s in timed})}
            most = STORIES_PER_KEY * (len(timed) + 4)  # some sites give all stories one time
            rows = await transaction.reader.find(StoryRow, where, limit=most, index=BY_TIME)
            transaction.adopt(rows)
            for row in rows:
                if row.group:
                    self._found[row.site, row.time].append(row.id)
        await transaction.load(set(chain.from_iterable(self._found.values())))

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
        phrased = self._rows(story, self._phrases(story), least=LEAST_SHARED_KEYS)
        rows = named + titled + timed + phrased
        return list({row.id: row for row in rows}.values())

    def with_title_of(self, story: StoryRow) -> list[StoryRow]:
        return self._rows(story, self._titles(story)[:1])

    def _rows(self, story: StoryRow, keys: Iterable[object], least: int = 1) -> list[StoryRow]:
        """The other news of its site that is found under at least so many of the keys."""
        hits = [found for key in keys for found in reversed(self._found.get(key, ()))]
        if not hits:  # as for most stories
            return []
        ids = (key for key, count in Counter(hits).items() if count >= least and key != story.id)
        rows = map(self._transaction.stories.get, ids)
        return [row for row in rows if row and row.group and row.site == story.site]

    def _titles(self, story: StoryRow) -> tuple[str, ...]:
        return _title_keys(story.site, self._copies[story.id])

    def _phrases(self, story: StoryRow) -> list[str]:
        return index_keys(self._signatures[story.id])

    def _minute(self, story: StoryRow) -> list[tuple[str, float]]:
        """The key of its time. A date alone matches many, so it serves only without a signature."""
        copy = self._copies[story.id]
        is_selective = copy.has_time_of_day or (copy.published and not self._signatures[story.id])
        return [(story.site, story.time)] if is_selective else []

    def _named(self, story: StoryRow) -> list[str]:
        copy = self._copies[story.id]
        urls = [url for url in (*copy.requested, copy.canonical, copy.shortlink) if url]
        return [key for url in urls if (key := story_id(url)) != story.id]


class Duplicates:
    """Serves one transaction: `hide` the stories that change, `place` the results, then `show`."""

    def __init__(self, transaction: Transaction) -> None:
        self.revisions = Revisions(transaction)
        self._transaction = transaction
        self._downloaded: set[str] = set()  # the stories whose results come from new pages
        self._staying: set[str] = set()
        self._left: dict[str, str] = {}  # for a new story at an old address, the old one's group
        self._copies: dict[str, Copy] = {}
        self._signatures: Mapping[str, bytes] = {}
        self._groups: dict[str, list[StoryRow]] = {}
        self._hidden: dict[str, _Shown] = {}
        self._harvest: tuple[float, float] | None = None

    async def load_groups(self, stories: Iterable[StoryRow]) -> None:
        group_ids = {story.group for story in stories if story.group} - self._groups.keys()
        if not group_ids:
            return
        self._transaction.adopt(
            await having(self._transaction.reader, StoryRow, "group", group_ids)
        )
        groups: dict[str, list[StoryRow]] = {}
        for story in self._transaction.stories.values():
            if story.group in group_ids:
                groups.setdefault(story.group, []).append(story)
        for members in groups.values():
            first = min(members, key=lambda s: (s.seq is None, s.first_fetched, s.id))
            group = GROUP_PREFIX + address_id(first.exported_id)
            self._groups[group] = members
            for story in members:
                story.group = group
        await self.revisions.load(members[0] for members in groups.values())

    async def hide(self, stories: Sequence[StoryRow]) -> None:
        """Take the stories out of the export and the indexes, before their articles change."""
        await self.load_groups(stories)
        shown = [story for story in stories if story.seq]
        await self._load_titles(shown)
        await leave_groups(self._transaction, shown)
        for story in shown:
            assert story.group and story.seq
            _unindex_title(self._transaction, story, self._copies[story.id])
            self._hidden[story.group] = _Shown(replace(story), self._copies[story.id])
            story.seq = None

    def keep_in_place(self, story: StoryRow) -> None:
        """Its new article is known to be of the same story, however much it differs."""
        self._staying.add(story.id)

    async def hand_over(self, story: StoryRow, kept: StoryRow) -> None:
        """Give the story's place to its copy, as its address now holds another story."""
        await self.hide([story])
        if group := story.group:
            self._groups[group].append(kept)
            self._left[story.id] = group
            if (before := self._hidden.get(group)) and before.story.id == story.id:
                before.story.id = kept.id
        self._leave(story)

    async def remove(self, stories: Sequence[StoryRow]) -> None:
        """Delete stories that have lost their pages. No duplicate stands in for an erased one."""
        await self.hide(stories)
        bans = await get(
            self._transaction.reader, BanRow, (b for s in stories for b in _bans_on(s))
        )
        for story in stories:
            group = story.group or ""
            self._leave(story)
            if not bans.keys().isdisjoint(_bans_on(story)):
                self._groups.pop(group, None)
            if f"url:{address_id(story.id)}" in bans and story.id in self._copies:
                for key in _erasure_keys(story.site, self._copies[story.id]):
                    self._transaction.put_index(key, [address_id(story.id)])
            self._transaction.remove(story)

    async def place(
        self,
        results: Mapping[str, ArticleRow],
        signatures: Mapping[str, bytes],
        changed: Collection[str],
        same_pages: Collection[str],
    ) -> None:
        """Give each story its group. `same_pages`: those that were only extracted again."""
        self._copies |= {key: Copy(row.fields) for key, row in results.items()}
        self._signatures = signatures
        self._downloaded = set(results).difference(same_pages)
        stories = [self._transaction.stories[key] for key in results]
        news = {key for key, row in results.items() if row.fields["is_article"]}
        news -= await self._erased([s for s in stories if s.id in news and s.seq is None])
        for story in stories:
            if story.id not in news:
                self._leave(story)
        unplaced = [s for s in stories if s.id in news and (s.id in changed or not s.group)]
        candidates = Candidates(self._transaction, self._copies, signatures)
        await candidates.load(unplaced)
        # Changed stories leave their groups, and rejoin one by one if they still match. Where all
        # of a group changed, the oldest pages keep its id.
        returning = sorted((story for story in unplaced if story.group), key=_oldest_first)
        for story in returning:
            self._groups[story.group or ""].remove(story)
        for story in returning:
            if await self._stays(story, candidates, story.id in same_pages):
                self._groups[story.group or ""].append(story)
                candidates.add(story)
            else:
                story.group = None
        await self._place_new([story for story in unplaced if not story.group], candidates)

    async def show(self) -> None:
        """Export the best copy of each group that the transaction has touched."""
        groups = [members for members in self._groups.values() if members]
        await self.revisions.load(members[0] for members in groups)
        shared = [story for members in groups if len(members) > 1 for story in members]
        await self._load_copies(shared)
        best = [await self._best(self._latest(members)) for members in groups]
        promoted = [story for story in best if story.seq is None]
        await self.hide([s for story in promoted for s in self._groups[story.group or ""] if s.seq])
        await self._load_titles(promoted)
        for story in promoted:
            copy, before = self._copies[story.id], self._hidden.get(story.group or "")
            is_same = before and _content(before.copy) == _content(copy)
            story.seq = before.story.seq if before and is_same else UNNUMBERED
            self._number(story, before)
            _index_title(self._transaction, story, copy)
            known = self._signatures.get(story.id)
            story.signature = (minhash(copy.fields["body"]) if known is None else known) or None
        await join_groups(self._transaction, [story for story in promoted if story.signature])

    def outdated(self) -> list[StoryRow]:
        """The earlier versions of stories that were edited. One of another date is kept."""
        return [
            story
            for members in self._groups.values()
            if not any(member.pending or member.error for member in members if member.has_html)
            for shown in members
            if shown.seq is not None
            for story in members
            if story is not shown and is_earlier_version(story)
            if story.published_by == shown.published_by and not self.revisions.are_held_by(story)
        ]

    def _number(self, story: StoryRow, before: "_Shown | None") -> None:
        """Make a revision of a story that was edited as it moved, or that is news once more."""
        revisions = self.revisions.of(story)
        if revisions and is_revision(revisions[-1].story) and story.id in self._downloaded:
            earlier = replace(story, id=revisions[-1].story)
        elif before and before.story.id != story.id and self._is_edit(story, before):
            earlier = before.story
        else:
            self.revisions.follow(story)
            return
        self.revisions.add(earlier, story, story.fetched)
        story.seq = UNNUMBERED

    def _is_edit(self, story: StoryRow, before: "_Shown") -> bool:
        old, new = before.copy, self._copies[story.id]
        is_later = story.id in self._downloaded and story.fetched > before.story.fetched
        if not is_later or before.story.id in self._downloaded or _is_alias_of(old, new):
            return False
        if story.extractor_version != before.story.extractor_version:
            # Their texts may differ by the extractor alone, so only the page's word counts.
            modified = period(new.fields.get("modified"))
            return old.title != new.title or bool(modified and modified[0] > before.story.fetched)
        return _story_told(old) != _story_told(new)

    def _latest(self, members: list[StoryRow]) -> list[StoryRow]:
        """Less the copies that a later revision has superseded."""
        revisions = self.revisions.of(members[0])
        holders = [s for s in members if len(revisions) > 1 and s.id == revisions[-1].story]
        return [s for s in members if all(s is h or s.fetched > h.fetched for h in holders)]

    async def _place_new(self, stories: list[StoryRow], candidates: Candidates) -> None:
        transaction = self._transaction
        group_ids = [GROUP_PREFIX + address_id(story.id) for story in stories]
        # The groups that began at these addresses, whatever site they were harvested for.
        earlier = await having(transaction.reader, StoryRow, "group", group_ids)
        transaction.adopt(earlier)
        taken = {row.group: transaction.stories[row.id] for row in earlier if row.seq}
        await self._load_copies(other for story in stories for other in candidates.of(story))
        for story in stories:
            own = GROUP_PREFIX + address_id(story.id)
            others = candidates.of(story) + ([taken[own]] if own in taken else [])
            others = [other for other in others if other.group != self._left.get(story.id)]
            if duplicate := await self._first_duplicate(story, others, candidates):
                await self.load_groups([duplicate])
                story.group = duplicate.group
            elif own in taken or own in self._groups:  # the address is reused
                story.group = GROUP_PREFIX + digest_of([story.id, story.fetched, story.digest])
                story.first_fetched = story.fetched
            else:
                story.group = own
            self._groups.setdefault(story.group or "", []).append(story)
            candidates.add(story)

    async def _stays(self, story: StoryRow, candidates: Candidates, same_pages: bool) -> bool:
        others = self._groups[story.group or ""]
        if story.id in self._staying or (same_pages and self.revisions.are_held_by(story)):
            return True
        # Articles that different extractors made are compared once the others have caught up.
        if same_pages and any(
            other.has_html and other.extractor_version != story.extractor_version
            for other in others
        ):
            return True
        return not others or await self._first_duplicate(story, others, candidates) is not None

    async def _first_duplicate(
        self, story: StoryRow, others: list[StoryRow], candidates: Candidates
    ) -> StoryRow | None:
        if not (others := [other for other in others if other.group]):
            return None
        await self._load_copies(others)
        recurring = len({other.group for other in candidates.with_title_of(story)} | {story.group})
        start, end = await self._latest_harvest()
        for other in others:
            if are_one_story(
                self._copies[other.id],
                self._copies[story.id],
                same_harvest=start < other.fetched < end and start < story.fetched < end,
                recurring=recurring > (1 if story.group else 2),
            ):
                return other
        return None

    async def _best(self, members: list[StoryRow]) -> StoryRow:
        """The newest whole copy, at the story's own address."""
        if len(members) == 1:
            return members[0]
        start, end = await self._latest_harvest()
        before = self._hidden.get(members[0].group or "")
        copies = [self._copies[story.id] for story in members]
        current = [self._copies[story.id] for story in members if not is_earlier_version(story)]

        def rank(story: StoryRow) -> tuple[object, ...]:
            copy = self._copies[story.id]
            # A print or comments page can be longer than the story by what it adds to it.
            rivals = [c for c in copies if copy.paywalled or not _is_alias_of(c, copy)]
            is_shown = story.seq is not None or (before is not None and before.story.id == story.id)
            return (
                any(is_teaser_of(copy, rival) for rival in rivals),
                any(_is_alias_of(copy, other) for other in current),
                -(start if start < story.fetched < end else story.fetched),
                is_earlier_version(story),
                not is_shown,
                len(story.url),
                -story.fetched,
                story.id,
            )

        return min(members, key=rank)

    async def _erased(self, stories: list[StoryRow]) -> set[str]:
        """Those that are an erased story under another address, for as long as that is banned."""
        transaction = self._transaction
        if not stories or not await transaction.reader.ids(BanRow, {}, limit=1):
            return set()
        keys = {key: s.id for s in stories for key in _erasure_keys(s.site, self._copies[s.id])}
        await transaction.load_index(keys)
        suspects = [
            (f"url:{erased}", keys[key]) for key in keys for erased in transaction.index[key]
        ]
        bans = await get(transaction.reader, BanRow, (ban for ban, _ in suspects))
        return {story for ban, story in suspects if ban in bans}

    def _leave(self, story: StoryRow) -> None:
        if story.group in self._groups:
            self._groups[story.group].remove(story)
        story.group = None

    async def _load_copies(self, stories: Iterable[StoryRow]) -> None:
        missing = {story.id for story in stories} - self._copies.keys()
        written = self._transaction.writes.puts[ArticleRow]
        stored = await get(self._transaction.reader, ArticleRow, missing - written.keys())
        for key in missing:
            row = written.get(key) or stored[key]
            assert isinstance(row, ArticleRow)
            self._copies[key] = Copy(row.fields)

    async def _load_titles(self, stories: Sequence[StoryRow]) -> None:
        await self._load_copies(stories)
        keys = [key for story in stories for key in _title_keys(story.site, self._copies[story.id])]
        await self._transaction.load_index(keys)

    async def _latest_harvest(self) -> tuple[float, float]:
        """Its start and end, widened by a second, as fetch times are cut to whole seconds."""
        if self._harvest is None:
            self._harvest = 0, 0
            for row in await self._transaction.reader.find(
                HarvestRow, {"number": Span()}, order="number", descending=True, limit=1
            ):
                harvest = unpacked(row.record, Harvest)
                self._harvest = harvest.started - 1, harvest.updated if harvest.ended else math.inf
        return self._harvest


class _Shown(NamedTuple):
    """What was exported for a group when the transaction began."""

    story: StoryRow
    copy: Copy


def _oldest_first(story: StoryRow) -> tuple[bool, bool, float]:
    return not is_earlier_version(story), story.exported_id != story.id, story.fetched


def _content(copy: Copy) -> tuple[object, ...]:
    """All that an export shows of it."""
    return content_digest(dict(copy.fields)), *(copy.fields[name] for name in PROVENANCE)


def _story_told(copy: Copy) -> tuple[object, ...]:
    return copy.title, words_of(copy.fields["body"]), list(copy.fields["authors"]), copy.published


def _is_alias_of(copy: Copy, other: Copy) -> bool:
    if identity(copy.url) == identity(other.url) or other.names_as_canonical(copy):
        return False
    is_edition = copy.name.is_edition > other.name.is_edition
    return copy.names_as_canonical(other) or (
        is_edition and Pair(copy, other).url_match is UrlMatch.EDITION
    )


def _bans_on(story: StoryRow) -> tuple[str, str]:
    return f"site:{story.site}", f"url:{address_id(story.id)}"


def _erasure_keys(site: str, copy: Copy) -> list[str]:
    """Hashes of each two of headline, text and date, by which an erased story is recognised."""
    facts = [fact for fact in (copy.title, copy.words, copy.published) if fact]
    return [digest_of(["erased", site, *pair]) for pair in combinations(facts, 2)]


def _title_keys(site: str, copy: Copy) -> tuple[str, ...]:
    """Keys in the index table. A story with a time of day is also found by that."""
    day = None if copy.has_time_of_day else copy.published
    return _keys_of_title(site, tuple(copy.title), day and day[:10])


@lru_cache(512)  # a transaction asks for each story's seven times
def _keys_of_title(site: str, title: tuple[str, ...], day: str | None) -> tuple[str, ...]:
    key = digest_of([site, title])
    return (key, digest_of([key, day])) if day else (key,)


def _index_title(transaction: Transaction, story: StoryRow, copy: Copy) -> None:
    for key in _title_keys(story.site, copy):
        others = [other for other in transaction.index[key] if other != story.id]
        transaction.put_index(key, [*others, story.id][-STORIES_PER_KEY:])


def _unindex_title(transaction: Transaction, story: StoryRow, copy: Copy) -> None:
    for key in _title_keys(story.site, copy):
        if story.id in transaction.index[key]:
            transaction.put_index(
                key, [other for other in transaction.index[key] if other != story.id]
            )
