"""One story, one row: the stored stories that are doubles of each other, and which one is shown.

Doubles share a `twin`, which holds the id that the first of them was exported under. Only the one
with the best copy has a `seq`, and it is exported under that id.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from newscrawl.records import Harvest
from newscrawl.store.backend import Span, get, having
from newscrawl.store.candidates import Candidates, index_title, title_keys, unindex_title
from newscrawl.store.copies import Copy, Pair, Tie
from newscrawl.store.groups import join_groups, leave_groups
from newscrawl.store.history import unpacked
from newscrawl.store.ledger import UNNUMBERED, Ledger
from newscrawl.store.reprints import sketch
from newscrawl.store.sameness import are_one_story, is_teaser_of
from newscrawl.store.tables import ArticleRow, BanRow, HarvestRow, StoryRow
from newscrawl.store.values import content_digest, digest_of
from newscrawl.store.versions import address_id, is_earlier_version
from newscrawl.urls.clean import identity

# Begins a `twin` that holds an id. Version 0.1.0 wrote a digest, and exported the story's own id.
_ID = "="


def exported_id(story: StoryRow) -> str:
    return story.twin[1:] if story.twin and story.twin[0] == _ID else story.id


class _Shown(NamedTuple):
    """What was exported for a group when the transaction began."""

    story: str
    seq: int
    copy: Copy


class Doubles:
    """The work of one transaction: `hide` what changes or goes, `place` results, then `show`."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._copies: dict[str, Copy] = {}
        self._sketches: Mapping[str, bytes] = {}
        self._groups: dict[str, list[StoryRow]] = {}
        self._hidden: dict[str, _Shown] = {}
        self._harvest: tuple[float, float] | None = None

    async def load_groups(self, stories: Iterable[StoryRow]) -> None:
        twins = {story.twin for story in stories if story.twin} - self._groups.keys()
        if not twins:
            return
        self._ledger.adopt(await having(self._ledger.reader, StoryRow, "twin", twins))
        groups: dict[str, list[StoryRow]] = {}
        for story in self._ledger.stories.values():
            if story.twin in twins:
                groups.setdefault(story.twin, []).append(story)
        for members in groups.values():
            first = min(members, key=lambda s: (s.seq is None, s.first_fetched, s.id))
            twin = _ID + address_id(exported_id(first))
            self._groups[twin] = members
            for story in members:
                story.twin = twin

    async def hide(self, stories: Sequence[StoryRow]) -> None:
        """Take the stories out of the export and the indexes, before their articles change."""
        await self.load_groups(stories)
        shown = [story for story in stories if story.seq]
        await self._load_titles(shown)
        await leave_groups(self._ledger, shown)
        for story in shown:
            assert story.twin and story.seq
            unindex_title(self._ledger, story, self._copies[story.id])
            self._hidden[story.twin] = _Shown(story.id, story.seq, self._copies[story.id])
            story.seq = None

    async def remove(self, stories: Sequence[StoryRow]) -> None:
        """Delete stories that have lost their pages. No double stands in for an erased one."""
        await self.hide(stories)
        bans = await get(self._ledger.reader, BanRow, (b for s in stories for b in _bans_on(s)))
        for story in stories:
            twin = story.twin or ""
            self._leave(story)
            if not bans.keys().isdisjoint(_bans_on(story)):
                self._groups.pop(twin, None)
            if f"url:{address_id(story.id)}" in bans and story.id in self._copies:
                for key in _erasure_keys(story.site, self._copies[story.id]):
                    self._ledger.put_anchor(key, [address_id(story.id)])
            self._ledger.remove(story)

    async def place(
        self,
        results: Mapping[str, ArticleRow],
        sketches: Mapping[str, bytes],
        changed: Collection[str],
        same_pages: Collection[str],
    ) -> None:
        """Give each story its group. `same_pages`: those that were only extracted again."""
        self._copies |= {key: Copy(row.fields) for key, row in results.items()}
        self._sketches = sketches
        stories = [self._ledger.stories[key] for key in results]
        news = {key for key, row in results.items() if row.fields["is_article"]}
        news -= await self._erased([s for s in stories if s.id in news and s.seq is None])
        for story in stories:
            if story.id not in news:
                self._leave(story)
        unplaced = [s for s in stories if s.id in news and (s.id in changed or not s.twin)]
        candidates = Candidates(self._ledger, self._copies, sketches)
        await candidates.load(unplaced)
        # Those that changed return one by one. Where all did, the oldest pages keep the id.
        returning = sorted((story for story in unplaced if story.twin), key=_seniority)
        for story in returning:
            self._groups[story.twin or ""].remove(story)
        for story in returning:
            if await self._stays(story, candidates, story.id in same_pages):
                self._groups[story.twin or ""].append(story)
                candidates.add(story)
            else:
                story.twin = None
        await self._place_new([story for story in unplaced if not story.twin], candidates)

    async def show(self) -> None:
        """Export the best copy of each group that the transaction has touched."""
        groups = [members for members in self._groups.values() if members]
        shared = [story for members in groups if len(members) > 1 for story in members]
        await self._load_copies(shared)
        best = [await self._best(members) for members in groups]
        rising = [story for story in best if story.seq is None]
        await self.hide([s for story in rising for s in self._groups[story.twin or ""] if s.seq])
        await self._load_titles(rising)
        for story in rising:
            copy, before = self._copies[story.id], self._hidden.get(story.twin or "")
            is_same = before and _content(before.copy) == _content(copy)
            story.seq = before.seq if before and is_same else UNNUMBERED
            index_title(self._ledger, story, copy)
            known = self._sketches.get(story.id)
            story.sketch = (sketch(copy.fields["body"]) if known is None else known) or None
        await join_groups(self._ledger, [story for story in rising if story.sketch])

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
            if story.published_by == shown.published_by
        ]

    async def _place_new(self, stories: list[StoryRow], candidates: Candidates) -> None:
        ledger = self._ledger
        twins = [_ID + address_id(story.id) for story in stories]
        # The groups that began at these addresses, whatever site they were harvested for.
        earlier = await having(ledger.reader, StoryRow, "twin", twins)
        ledger.adopt(earlier)
        taken = {row.twin: ledger.stories[row.id] for row in earlier if row.seq}
        await self._load_copies(other for story in stories for other in candidates.of(story))
        for story in stories:
            own = _ID + address_id(story.id)
            others = candidates.of(story) + ([taken[own]] if own in taken else [])
            if double := await self._first_double(story, others, candidates):
                await self.load_groups([double])
                story.twin = double.twin
            elif own in taken or own in self._groups:  # the address is reused
                story.twin = _ID + digest_of([story.id, story.fetched, story.digest])
                story.first_fetched = story.fetched
            else:
                story.twin = own
            self._groups.setdefault(story.twin or "", []).append(story)
            candidates.add(story)

    async def _stays(self, story: StoryRow, candidates: Candidates, same_pages: bool) -> bool:
        others = self._groups[story.twin or ""]
        # Articles that different extractors made are compared once the others have caught up.
        if same_pages and any(other.has_html and other.stamp != story.stamp for other in others):
            return True
        return not others or await self._first_double(story, others, candidates) is not None

    async def _first_double(
        self, story: StoryRow, others: list[StoryRow], candidates: Candidates
    ) -> StoryRow | None:
        if not (others := [other for other in others if other.twin]):
            return None
        await self._load_copies(others)
        recurring = len({other.twin for other in candidates.with_title_of(story)} | {story.twin})
        start, end = await self._latest_harvest()
        for other in others:
            if are_one_story(
                self._copies[other.id],
                self._copies[story.id],
                same_harvest=start < other.fetched < end and start < story.fetched < end,
                recurring=recurring > (1 if story.twin else 2),
            ):
                return other
        return None

    async def _best(self, members: list[StoryRow]) -> StoryRow:
        """The newest whole copy, at the story's own address."""
        if len(members) == 1:
            return members[0]
        start, end = await self._latest_harvest()
        before = self._hidden.get(members[0].twin or "")
        copies = [self._copies[story.id] for story in members]
        current = [self._copies[story.id] for story in members if not is_earlier_version(story)]

        def rank(story: StoryRow) -> tuple[object, ...]:
            copy = self._copies[story.id]
            # A print or comments page can be longer than the story by what it adds to it.
            rivals = [c for c in copies if copy.paywalled or not _is_alias_of(c, copy)]
            is_shown = story.seq is not None or (before is not None and before.story == story.id)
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
        ledger = self._ledger
        if not stories or not await ledger.reader.ids(BanRow, {}, limit=1):
            return set()
        keys = {key: s.id for s in stories for key in _erasure_keys(s.site, self._copies[s.id])}
        await ledger.load_anchors(keys)
        suspects = [(f"url:{erased}", keys[key]) for key in keys for erased in ledger.anchors[key]]
        bans = await get(ledger.reader, BanRow, (ban for ban, _ in suspects))
        return {story for ban, story in suspects if ban in bans}

    def _leave(self, story: StoryRow) -> None:
        if story.twin in self._groups:
            self._groups[story.twin].remove(story)
        story.twin = None

    async def _load_copies(self, stories: Iterable[StoryRow]) -> None:
        missing = {story.id for story in stories} - self._copies.keys()
        written = self._ledger.changes.puts[ArticleRow]
        stored = await get(self._ledger.reader, ArticleRow, missing - written.keys())
        for key in missing:
            row = written.get(key) or stored[key]
            assert isinstance(row, ArticleRow)
            self._copies[key] = Copy(row.fields)

    async def _load_titles(self, stories: Sequence[StoryRow]) -> None:
        await self._load_copies(stories)
        keys = [key for story in stories for key in title_keys(story.site, self._copies[story.id])]
        await self._ledger.load_anchors(keys)

    async def _latest_harvest(self) -> tuple[float, float]:
        """The fetch times that fall into it, which are cut to whole seconds."""
        if self._harvest is None:
            self._harvest = 0, 0
            for row in await self._ledger.reader.find(
                HarvestRow, {"number": Span()}, order="number", descending=True, limit=1
            ):
                harvest = unpacked(row.record, Harvest)
                self._harvest = harvest.started - 1, harvest.updated if harvest.ended else math.inf
        return self._harvest


def _seniority(story: StoryRow) -> tuple[bool, bool, float]:
    return not is_earlier_version(story), exported_id(story) != story.id, story.fetched


def _content(copy: Copy) -> str:
    return content_digest({**copy.fields, "url": None})


def _is_alias_of(copy: Copy, other: Copy) -> bool:
    if identity(copy.url) == identity(other.url) or other.names_as_canonical(copy):
        return False
    is_edition = copy.name.is_edition > other.name.is_edition
    return copy.names_as_canonical(other) or (is_edition and Pair(copy, other).tie is Tie.EDITION)


def _bans_on(story: StoryRow) -> tuple[str, str]:
    return f"site:{story.site}", f"url:{address_id(story.id)}"


def _erasure_keys(site: str, copy: Copy) -> list[str]:
    """Any two of headline, text and date tell an erased story, of which only hashes remain."""
    facts = [fact for fact in (copy.title, copy.words, copy.published) if fact]
    return [digest_of(["erased", site, *pair]) for pair in combinations(facts, 2)]
