"""Made-up pages and articles, and fixtures for a store on each back end."""

import random
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pytest

from newscrawl.records import Article, Page
from newscrawl.settings import Settings, StoreSettings
from newscrawl.store import open_store
from newscrawl.store.backends.base import scan
from newscrawl.store.copy import Copier
from newscrawl.store.duplicates.reprints import minhash
from newscrawl.store.opening import open_backend
from newscrawl.store.records import Extracted, Selection
from newscrawl.store.schema import Row
from newscrawl.store.store import Store
from newscrawl.urls.clean import story_id

T = TypeVar("T")

FETCHED = "2024-05-10T02:00:00+00:00"
ALL = Selection()


@cache
def prose(seed: object, words: int = 120) -> str:
    """Text that shares no phrase with that of another seed."""
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices("aeioubdgklmnprst", k=6)) for _ in range(words))


def page(url: str, text: str | None = None, *, layout: str = "", **fields: Any) -> Page:
    site = fields.setdefault("site", url.split("/")[2])
    html = f"<nav>{prose(site + layout, 600)}</nav><p>{prose(url) if text is None else text}</p>"
    defaults = {
        "final_url": url,
        "story_url": fields.get("final_url", url),
        "status": 200,
        "headers": {"content-type": "text/html; charset=utf-8"},
        "fetched": FETCHED,
        "content": html.encode(),
    }
    return Page(url=url, **(defaults | fields))


async def result(store: Store, url: str, version: str = "1", **fields: Any) -> Extracted:
    """What an extractor might return for the story as it is stored now."""
    [story] = await store.stories([story_id(url)])
    defaults = {"title": "Ferry fares rise", "body": prose(url), "fetched": story.pages[0].fetched}
    article = Article(id=story.id, url=url, site=story.site, **(defaults | fields))
    return Extracted(story.id, story.generation, version, article, signature=minhash(article.body))


async def extract(store: Store, url: str, **fields: Any) -> None:
    await store.put_extracted([await result(store, url, **fields)])


async def extract_waiting(store: Store, **fields: Any) -> None:
    """Give every unextracted story the same article."""
    while ids := await store.unextracted(1):
        [story] = await store.stories(ids)
        article = Article(url=story.pages[0].story_url, site=story.site, title="Fares", **fields)
        await store.put_extracted([Extracted(story.id, story.generation, "1", article)])


async def publish(store: Store, url: str, fetched: str = FETCHED, **fields: Any) -> None:
    """Store a page and its article."""
    await store.put_pages([page(url, fields.get("body"), fetched=fetched)])
    await extract(store, url, **fields)


async def revise(store: Store, url: str, fetched: str, **fields: Any) -> None:
    """Store a further download of a story, and the article that it gives."""
    await store.put_pages([page(url, str(fields), fetched=fetched)])
    await extract(store, url, **fields)


async def listed(items: AsyncIterable[T]) -> list[T]:
    return [item async for item in items]


async def rows_of(store: Store, *tables: type[Row]) -> list[Row]:
    return [row for table in tables async for rows in scan(store.backend, table) for row in rows]


async def exported(store: Store, **filters: Any) -> list[str | None]:
    return [article.url async for article in store.articles(Selection(**filters))]


def settings_for(folder: Path, url: str = "") -> Settings:
    return Settings(data=str(folder), store=StoreSettings(url=url, min_free_mb=0))


@asynccontextmanager
async def opened(settings: Settings, **options: bool) -> AsyncIterator[Store]:
    store = await open_store(settings, **options)
    try:
        yield store
    finally:
        await store.close()


async def copy(origin: Settings, destination: Settings, overwrite: bool = False, **options: Any):
    source, _ = await open_backend(origin, create=False)
    target, _ = await open_backend(destination, create=True)
    try:
        return await Copier(source, target, **options).run(overwrite=overwrite)
    finally:
        await source.close()
        await target.close()


@pytest.fixture(params=["sqlite", "mongo"])
def store_settings(request: pytest.FixtureRequest, tmp_path: Path) -> Settings:
    url = request.getfixturevalue("mongo_url") if request.param == "mongo" else ""
    return settings_for(tmp_path / "data", url)


@pytest.fixture
async def store(store_settings: Settings) -> AsyncIterator[Store]:
    async with opened(store_settings, create=True) as store:
        yield store
