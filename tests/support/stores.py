"""Made-up pages and articles, and fixtures for a store on each back end."""

import random
from collections.abc import AsyncIterable, AsyncIterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pytest

from newscrawl.records import Article, Page
from newscrawl.settings import Settings, StoreSettings
from newscrawl.store import open_store
from newscrawl.store.duplicates.reprints import minhash
from newscrawl.store.records import Extracted, Selection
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


async def result(store: Store, url: str, stamp: str = "1", **fields: Any) -> Extracted:
    """What an extractor might return for the story as it is stored now."""
    [story] = await store.stories([story_id(url)])
    defaults = {"title": "Ferry fares rise", "body": prose(url), "fetched": story.pages[0].fetched}
    article = Article(id=story.id, url=url, site=story.site, **(defaults | fields))
    return Extracted(story.id, story.generation, stamp, article, signature=minhash(article.body))


async def extract(store: Store, url: str, **fields: Any) -> None:
    await store.put_extracted([await result(store, url, **fields)])


async def extract_waiting(store: Store, **fields: Any) -> None:
    """Give every unextracted story the same article."""
    for story in await store.stories(await store.unextracted(100)):
        article = Article(url=story.pages[0].story_url, site=story.site, title="Fares", **fields)
        await store.put_extracted([Extracted(story.id, story.generation, "1", article)])


async def publish(store: Store, url: str, fetched: str = FETCHED, **fields: Any) -> None:
    """Store a page and its article."""
    await store.put_pages([page(url, fields.get("body"), fetched=fetched)])
    await extract(store, url, **fields)


async def listed(items: AsyncIterable[T]) -> list[T]:
    return [item async for item in items]


async def exported(store: Store, **filters: Any) -> list[str | None]:
    return [article.url async for article in store.articles(Selection(**filters))]


def settings_for(folder: Path, url: str = "") -> Settings:
    return Settings(data=str(folder), store=StoreSettings(url=url, min_free_mb=0))


@pytest.fixture(params=["sqlite", "mongo"])
def store_settings(request: pytest.FixtureRequest, tmp_path: Path) -> Settings:
    url = request.getfixturevalue("mongo_url") if request.param == "mongo" else ""
    return settings_for(tmp_path / "data", url)


@pytest.fixture
async def store(store_settings: Settings) -> AsyncIterator[Store]:
    opened = await open_store(store_settings, create=True)
    yield opened
    await opened.close()
