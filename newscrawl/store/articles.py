"""What an extractor's result does to its story, and whether that reaches the export."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.compression import DamagedError
from newscrawl.dates.partial import period
from newscrawl.records import Article
from newscrawl.store.backends.base import Backend, Reader, Writes, get
from newscrawl.store.dictionaries import Packed
from newscrawl.store.pages import PageStore
from newscrawl.store.records import Effect, Extracted
from newscrawl.store.revisits import Action, Move, Revisit, current_stories, decide
from newscrawl.store.schema import ArticleRow, ContentRow, StoryRow
from newscrawl.store.stories import drop_versions, replace_page, update_stories
from newscrawl.store.transaction import GENERATION, Transaction
from newscrawl.store.values import EVIDENCE, PROVENANCE, content_digest, storable, storable_article
from newscrawl.store.versions import is_earlier_version, is_revision
from newscrawl.store.waiting import StoryPages, renew

MOST_ARTICLE_BYTES = 12 << 20  # MongoDB refuses a document over 16 MB
_ASSIGNED = ("id", "seq", "duplicate_of", "revision", "withdrawn", "deleted", "labels")
FIELDS = tuple(f.name for f in fields(Article) if f.name not in _ASSIGNED)


class Prepared(Struct):
    """A result with all that can be worked out before the store is locked."""

    result: Extracted
    error: str | None
    row: ArticleRow | None = None
    size: int = 0
    digest: str | None = None


def prepare(result: Extracted) -> Prepared:
    article = result.article
    if article is None:
        return Prepared(result, storable(result.error or "the extractor gave no article"))
    evidence = {name: value for name in EVIDENCE if (value := getattr(result, name))}
    values, size = storable_article({n: getattr(article, n) for n in FIELDS} | storable(evidence))
    if size > MOST_ARTICLE_BYTES:
        error = f"the article is over {MOST_ARTICLE_BYTES >> 20} MB"
        return Prepared(replace(result, article=None), error)
    row = ArticleRow(result.story, values)
    return Prepared(result, storable(result.error), row, size, content_digest(values))


async def record_batch(
    backend: Backend, pages: PageStore, batch: Sequence[Prepared]
) -> dict[str, Effect]:
    """Pages are copied before the store is locked, so the transaction checks what was decided."""
    results = [item.result for item in batch]
    planned: dict[str, Revisit] = {}
    packed = Packed()

    async def work(
        reader: Reader, writes: Writes
    ) -> tuple[dict[str, Revisit], dict[str, Effect] | None]:
        transaction = await Transaction.open(reader, writes)
        stories = await current_stories(reader, results)
        revisits = await decide(reader, stories, results)
        moves = _moves_of(revisits)
        if moves != _moves_of(planned):
            writes.delete(ContentRow, (row.id for row in packed.contents))
            return revisits, None
        if len(packed.pages) < len(moves):
            raise DamagedError("the HTML of a story that was downloaded again is missing")
        for page in (page for revisit in revisits.values() for page in revisit.finished):
            replace_page(writes, page, None)
        for page in packed.pages:
            replace_page(writes, None, page)
        effects = await _Recorder(transaction).record(batch, stories, revisits)
        transaction.close()
        return revisits, effects

    while True:
        planned, effects = await backend.write(work, packed.contents)
        if effects is not None:
            return effects
        packed = await pages.copies(_moves_of(planned))


def _moves_of(revisits: Mapping[str, Revisit]) -> list[Move]:
    return [move for revisit in revisits.values() for move in revisit.moves]


class _Recorder:
    """Records one batch of results, in the transaction that has moved their revisits' pages."""

    def __init__(self, transaction: Transaction) -> None:
        from newscrawl.store.duplicates.merge import Duplicates  # readers are spared its patterns

        self._transaction = transaction
        self._duplicates = Duplicates(transaction)
        self._revisions = self._duplicates.revisions
        self._results: dict[str, Prepared] = {}  # by the story that each is now the result of

    async def record(
        self,
        batch: Sequence[Prepared],
        stories: Mapping[str, StoryPages],
        revisits: Mapping[str, Revisit],
    ) -> dict[str, Effect]:
        transaction = self._transaction
        transaction.adopt(replace(stored.story) for stored in stories.values())
        items = {
            key: item
            for item in batch
            if (key := item.result.story) in stories
            and stories[key].story.generation == item.result.generation
        }
        for key, item in items.items():
            if key in revisits:
                await self._settle(transaction.stories[key], item, revisits[key])
            else:
                self._results[key] = item
        await self._write_results()

        effects: dict[str, Effect] = {}
        await self._revisions.load(
            transaction.stories[k] for k in items if k in transaction.stories
        )
        for key, item in items.items():
            if story := transaction.stories.get(key):
                revisit = revisits.get(key)
                if effect := self._conclude(story, item.result, stories[key], revisit):
                    effects[key] = effect
        return effects

    async def _settle(self, story: StoryRow, item: Prepared, revisit: Revisit) -> None:
        transaction, action = self._transaction, revisit.action
        if action is Action.SET_ASIDE:
            await update_stories(transaction, [revisit.version])
            row = item.row and ArticleRow(revisit.version, item.row.fields)
            self._results[revisit.version] = replace(item, row=row)
        elif action is Action.RETRY:
            story.error, story.extractor_version = item.error, item.result.extractor_version
        elif action is Action.RESTORE:
            await update_stories(transaction, [story.id])
            story.extracted = story.generation
        elif action is Action.DROP:
            story.error = None if story.group else story.error
        else:
            if action is not Action.REPLACE:
                await self._keep(story, revisit)
            if action is not Action.SUCCEED and story.seq:
                self._duplicates.keep_in_place(story)
            await update_stories(transaction, [story.id])
            self._results[story.id] = item

    async def _keep(self, story: StoryRow, revisit: Revisit) -> None:
        """Copy the story with its article, as it is before the download counts."""
        transaction = self._transaction
        await self._duplicates.load_groups([story])
        kept = transaction.stories[revisit.version] = replace(
            story, id=revisit.version, pending=None, seq=None, signature=None, original=None,
            duplicate_of=None, error=None if story.group else story.error,
        )  # fmt: skip
        story.number = transaction.next_number(GENERATION)
        for row in (await get(transaction.reader, ArticleRow, [story.id])).values():
            transaction.writes.put(ArticleRow(kept.id, row.fields))
        await self._revisions.load([story])
        await self._revisions.move(story, kept)
        if revisit.action is Action.SUCCEED:
            await self._duplicates.hand_over(story, kept)
            return
        if story.seq:
            self._revisions.add(kept, story, revisit.fetched)
        kept.group = None

    async def _write_results(self) -> None:
        transaction, duplicates = self._transaction, self._duplicates
        results = [(transaction.stories[key], item) for key, item in self._results.items()]
        # An earlier revision is only read again: it has no place among the duplicates.
        read = [(story, item) for story, item in results if item.row and not is_revision(story.id)]
        changed = {story.id: story for story, item in read if story.digest != item.digest}
        same_pages = {story.id for story, _ in read if story.extracted == story.generation}
        await duplicates.load_groups(story for story, _ in read)
        await duplicates.hide(list(changed.values()))

        # These keep their `seq`, so nothing that an export shows of them may change.
        unchanged = (story.id for story, _ in read if story.seq)
        before = await get(transaction.reader, ArticleRow, unchanged)
        rows = {}
        for story, item in results:
            story.pending, story.extracted = None, story.generation
            story.extractor_version, story.error = item.result.extractor_version, item.error
            if item.row:
                shown = before.get(story.id, item.row).fields
                provenance = {name: shown[name] for name in PROVENANCE}
                rows[story.id] = ArticleRow(story.id, item.row.fields | provenance)
                transaction.writes.put(rows[story.id])
                _describe(story, item)

        await duplicates.place(
            {story.id: rows[story.id] for story, _ in read},
            {story.id: item.result.signature for story, item in read},
            changed,
            same_pages,
        )
        await duplicates.show()
        # An earlier version that an extractor once took for news stays, in case this one is wrong.
        never_news = [
            s for s, _ in read if is_earlier_version(s) and not s.group and s.id not in same_pages
        ]
        await drop_versions(transaction, duplicates.outdated() + never_news)

    def _conclude(
        self, story: StoryRow, result: Extracted, stored: StoryPages, revisit: Revisit | None
    ) -> Effect | None:
        if revisit or stored.waiting:
            renew(self._transaction, story, pending=stored.has_more)
        if story.seq is not None and result.article:
            if revisit and result.change == "removed":
                if revisit.fetched >= story.fetched and self._revisions.withdraw(
                    story, revisit.fetched
                ):
                    return "withdrawn"
            elif result.change != "less" and result.article.is_article:
                self._revisions.restore(story, revisit.fetched if revisit else story.fetched)
        if story.id in self._revisions.revised:
            return "revised"
        is_same_story = revisit and revisit.action not in (Action.SUCCEED, Action.SET_ASIDE)
        return "kept" if is_same_story and stored.story.group and result.article else None


def _describe(story: StoryRow, item: Prepared) -> None:
    assert item.row
    story.digest, story.language = item.digest, item.row.fields["language"]
    story.time, story.published_by = period(item.row.fields["published"]) or (story.fetched, None)
