"""Stored articles and pages for notebooks and scripts: plain, synchronous iterators."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakSet

from msgspec.structs import asdict

from newscrawl.delivery.history import read_history
from newscrawl.delivery.rows import pages, rows
from newscrawl.records import Article, Page
from newscrawl.settings import Settings, StoreSettings
from newscrawl.store import open_store
from newscrawl.store.backends.base import public_url
from newscrawl.store.queries import Names, Time, selection_of
from newscrawl.store.records import Selection
from newscrawl.store.store import Store

T = TypeVar("T")

ITEMS_PER_BATCH = 32


def open_archive(place: str | os.PathLike[str] = "data") -> "Archive":
    """Open a data folder or a `mongodb://` URL for reading. A harvest may be running on it."""
    return Archive(place)


class Archive:
    """Each iterator has a connection of its own, which ends with it.

    Filters: `site` and `language` take one name or several. `since` and `until` take an age
    ("2d"), a date or a time, and go by publication, else by the fetch time. `words` takes a
    query on the title and the body, such as `ferry OR "fare rise"`. `after` takes a `seq`.
    `label` takes "client=Acme", or several of those.
    `unreserved` leaves out what publishers reserve against mining or training.
    """

    def __init__(self, place: str | os.PathLike[str]) -> None:
        self._place = os.fspath(place)
        if "://" in self._place:
            self._settings = Settings(store=StoreSettings(url=self._place))
        else:
            self._settings = Settings(data=str(Settings(data=self._place).folder))
        self._iterators: WeakSet[Generator[Any, None, None]] = WeakSet()
        self.sites()  # a wrong place should fail here, not at the first article

    def articles(
        self,
        *,
        site: Names = None,
        label: Names = None,
        since: Time = None,
        until: Time = None,
        language: Names = None,
        words: Names = None,
        after: int | None = None,
        revisions: bool = False,
        unreserved: bool = False,
    ) -> Iterator[Article]:
        """The articles, by rising `seq`; with `revisions`, each after its earlier versions.

        With `after` there are deletions too, where all but `id`, `seq` and `deleted` is None.
        """
        selection = selection_of(
            site, since, until, language, words, after, time.time(), unreserved, label
        )
        return self._iterate(lambda store: rows(store, selection, revisions=revisions), selection)

    def history(self, url: str) -> list[Article]:
        """The revisions of the story at this address, oldest first. It is an error if none is."""

        async def read(store: Store) -> AsyncIterator[Article]:
            for article in await read_history(store, url):
                yield article

        return list(self._iterate(read))

    def pages(
        self,
        *,
        site: Names = None,
        label: Names = None,
        since: Time = None,
        until: Time = None,
        language: Names = None,
        words: Names = None,
        after: int | None = None,
        unreserved: bool = False,
    ) -> Iterator[Page]:
        """The pages as they were downloaded, news or not, with a story's parts together."""
        selection = selection_of(
            site, since, until, language, words, after, time.time(), unreserved, label
        )
        return self._iterate(lambda store: pages(store, selection), selection)

    def sites(self) -> list[dict[str, Any]]:
        """Each site's name and counters."""
        return list(self._iterate(_site_totals))

    def close(self) -> None:
        """End the iterators that were left half-way."""
        for iterator in list(self._iterators):
            iterator.close()

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        url = self._settings.store.url
        return f"newscrawl.open({public_url(url) if url else self._place!r})"

    def _iterate(
        self, read: Callable[[Store], AsyncIterator[T]], selection: Selection | None = None
    ) -> Iterator[T]:
        iterator = _synchronously(_read_in_batches(self._settings, read, selection or Selection()))
        self._iterators.add(iterator)
        return iterator


async def _site_totals(store: Store) -> AsyncIterator[dict[str, Any]]:
    for site, totals in (await store.totals()).items():
        yield {"site": site, **asdict(totals)}


async def _read_in_batches(
    settings: Settings, read: Callable[[Store], AsyncIterator[T]], selection: Selection
) -> AsyncGenerator[list[T], None]:
    store = await open_store(settings, upgrade=False)
    try:
        await store.check_labels(selection)
        batch = []
        async for item in read(store):
            batch.append(item)
            if len(batch) == ITEMS_PER_BATCH:
                yield batch
                batch = []
        if batch:
            yield batch
    finally:
        await store.close()


def _synchronously(batches: AsyncGenerator[list[T], None]) -> Generator[T, None, None]:
    """Run on a loop in another thread, since a notebook's own loop is already running."""
    runner = asyncio.Runner()
    thread = ThreadPoolExecutor(1, thread_name_prefix="newscrawl")

    async def next_batch() -> list[T]:
        return await anext(batches, [])

    def finish() -> None:
        with runner:
            runner.get_loop().run_until_complete(batches.aclose())

    try:
        while batch := thread.submit(lambda: runner.run(next_batch())).result():
            yield from batch
    finally:
        with suppress(RuntimeError):  # at the interpreter's exit no thread takes more work
            thread.submit(finish)
        thread.shutdown(wait=False)
