"""What becomes of a waiting download once it has been compared with its story."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto

from msgspec import Struct

from newscrawl.rights import forbids_mining
from newscrawl.store.backends.base import Reader, get, having
from newscrawl.store.records import Extracted
from newscrawl.store.revisions import current_revisions
from newscrawl.store.schema import ArticleRow, PageRow, RevisionRow, StoryRow
from newscrawl.store.stories import one_per_part
from newscrawl.store.values import instant
from newscrawl.store.versions import EARLIER, REVISION, address_id, as_pages_of, version_id
from newscrawl.store.waiting import StoryPages, with_pages

REVISED_FIELDS = ("title", "body", "authors", "published")
ONE_VISIT = 600  # seconds within which the parts of a story are downloaded
LONGEST_CHAIN = 8  # revisions that are read through to decompress the last of them


class Action(Enum):
    DROP = auto()
    RESTORE = auto()  # its pages stand in for purged ones, and the article stays
    REPLACE = auto()  # its pages and its article become the story's, with no new revision
    REVISE = auto()  # the same, and the story's are kept as a revision
    SUCCEED = auto()  # it is another story, and the stored one becomes an earlier version
    SET_ASIDE = auto()  # it becomes an earlier version itself
    RETRY = auto()  # its extraction failed, so it goes on waiting


class Move(Struct):
    """A stored page that is stored anew under another id."""

    source: PageRow
    target: PageRow
    base: "Move | None" = None  # the page to compress it against


class Revisit(Struct):
    """The decision on one download. It holds for as long as deciding again gives the same."""

    action: Action
    stored: StoryPages
    fetched: float
    starts_chain: bool = False

    @property
    def version(self) -> str:
        """The id for the pages that are kept apart."""
        return version_id(self.stored.story, REVISION if self.action is Action.REVISE else EARLIER)

    @property
    def moves(self) -> list[Move]:
        own, download = self.stored.own, self.stored.download
        if self.action in (Action.DROP, Action.RETRY):
            return []
        if self.action is Action.SET_ASIDE:
            return _moves(download, self.version)
        taken = _moves(download, self.stored.story.id)
        if self.action in (Action.RESTORE, Action.REPLACE):
            return taken
        kept = _moves(own, self.version)
        if self.action is Action.REVISE and not self.starts_chain:
            bases = {(m.source.id, m.source.site): m for m in kept if m.source.codec}
            for move in taken:
                move.base = bases.get((move.target.id, move.target.site))
        return kept + taken

    @property
    def finished(self) -> list[PageRow]:
        """The pages that leave their present ids."""
        stored = self.stored
        if self.action is Action.RETRY:
            return []
        waiting = stored.download if stored.story.has_html else stored.waiting
        replaced = {move.target.id for move in self.moves}
        own = [p for p in stored.own if self.action is Action.SUCCEED or p.id in replaced]
        return waiting + own


async def current_stories(reader: Reader, results: Sequence[Extracted]) -> dict[str, StoryPages]:
    """A result for an older generation is dropped: its story still waits for the right one."""
    stories = await get(reader, StoryRow, (result.story for result in results))
    current = [s for r in results if (s := stories.get(r.story)) and s.generation == r.generation]
    found = await with_pages(reader, current)
    for result in results:
        if (stored := found.get(result.story)) and _is_of_dropped_pages(result, stored):
            del found[result.story]
    return found


async def decide(
    reader: Reader, stories: Mapping[str, StoryPages], results: Sequence[Extracted]
) -> dict[str, Revisit]:
    """For those of the results that were made from a waiting download."""
    compared = {
        result.story: result
        for result in results
        if (stored := stories.get(result.story))
        and stored.story.generation == result.generation
        and stored.download
    }
    articles = await get(reader, ArticleRow, compared)
    revisions = await current_revisions(reader, [stories[key].story for key in compared])
    numbered = {row.story for row in await having(reader, RevisionRow, "story", compared)}
    revisits = {}
    for key, result in compared.items():
        stored, revision = stories[key], revisions[key]
        fetched = max(instant(page.fetched) for page in stored.download)
        action = _action(result, stored, articles.get(key), revision, fetched)
        # A hidden duplicate may hold the revision that the story had before it moved.
        if action is Action.REPLACE and stored.story.seq is None and key in numbered:
            action = Action.REVISE
        revisits[key] = Revisit(action, stored, fetched, revision.number % LONGEST_CHAIN == 0)
    return revisits


def _is_of_dropped_pages(result: Extracted, stored: StoryPages) -> bool:
    """On MongoDB, a reader can see a new generation before the last download has gone."""
    fetched = result.article and result.article.fetched
    was_compared = result.generation == stored.story.generation and (
        stored.download or result.change != "revised"
    )
    return bool(was_compared and fetched and fetched != stored.parts[0].fetched)


def _action(
    result: Extracted, stored: StoryPages, old: ArticleRow | None, now: RevisionRow, fetched: float
) -> Action:
    story, new, change = stored.story, result.article, result.change
    is_older = fetched < story.fetched
    if new is None:  # a page that cannot be read must not hold up those after it
        return Action.SET_ASIDE if stored.has_more else Action.RETRY
    if not (story.group and old):
        if story.error and story.has_html:  # nobody knows yet what the stored pages hold
            return Action.SET_ASIDE if is_older else Action.SUCCEED
        return Action.DROP if is_older and not new.is_article else Action.REPLACE
    if change in ("less", "removed") or not new.is_article:
        return Action.DROP
    if change == "other":
        return Action.SET_ASIDE if is_older else Action.SUCCEED
    if change == "same" or all(getattr(new, name) == old.fields[name] for name in REVISED_FIELDS):
        if is_older:
            return Action.DROP
        is_reserved = forbids_mining(new.rights or ())
        if is_reserved and not forbids_mining(old.fields.get("rights") or ()):
            return Action.REPLACE  # no revision, but exports must learn of it
        return _unchanged(stored, now)
    if is_older and now.number > 1 and not old.fields["paywalled"]:
        return Action.DROP
    is_rest = _completes(stored, now, fetched)
    return Action.REPLACE if story.seq is None or is_rest else Action.REVISE


def _unchanged(stored: StoryPages, now: RevisionRow) -> Action:
    story, first = stored.story, stored.parts[0]
    is_led_to = first.url != first.final_url or now.withdrawn is not None
    has_moved_back = story.seq is None and is_led_to
    if has_moved_back or first.story_url != one_per_part(stored.own)[0].story_url:
        return Action.REPLACE
    return Action.DROP if story.has_html else Action.RESTORE


def _completes(stored: StoryPages, now: RevisionRow, fetched: float) -> bool:
    """Whether these are further parts of the visit that found the latest revision."""
    checksums = {address_id(page.id): page.checksum for page in stored.download}
    replaced = [page for page in stored.own if page.id in checksums]
    is_same_visit = 0 <= fetched - now.seen < ONE_VISIT
    # After a kill, the parts that were stored come again with those that were not.
    is_repeat = all(page.checksum == checksums[page.id] for page in replaced)
    adds_parts = {page.part for page in stored.download} - {page.part for page in stored.own}
    if replaced and adds_parts and (is_repeat or is_same_visit):
        return True
    return is_same_visit and now.number > 1 and all(instant(p.fetched) < now.seen for p in replaced)


def _moves(pages: Sequence[PageRow], story: str) -> list[Move]:
    return list(map(Move, pages, as_pages_of(story, pages)))
