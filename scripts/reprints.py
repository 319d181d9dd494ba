"""Measure the marking of reprints on real bodies that are edited as other outlets would.

    python scripts/reprints.py CORPUS

CORPUS holds folders, each with a `labels.jsonl` whose rows may have a `body`. Each body is stored
with its edited copies and with a story that only quotes it, in random order.
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from newscrawl.records import Article, Page
from newscrawl.settings import Settings
from newscrawl.store import open_store
from newscrawl.store.backends.base import batches
from newscrawl.store.duplicates.reprints import minhash
from newscrawl.store.records import Extracted, Selection
from newscrawl.urls.clean import story_id

chance = random.Random(1)
CHINESE = re.compile("[\u4e00-\u9fff]{4}")


def credited(paragraphs: list[str]) -> list[str]:
    if CHINESE.search(paragraphs[0]):
        return [
            "据海港通讯社报道",
            *paragraphs,
            "（责任编辑：王小明）本文转载自海港日报，版权归原作者所有。",
        ]
    notice = "This story first appeared in the Harbour Courier and is republished with permission."
    return ["By the Harbour Wire", *paragraphs, notice]


def thinned(paragraphs: list[str]) -> list[str]:
    kept = chance.sample(range(len(paragraphs)), round(len(paragraphs) * 0.7))
    return [paragraphs[index] for index in sorted(kept)]


def reworded(paragraphs: list[str]) -> list[str]:
    word = r"[\u4e00-\u9fff]|\w+"
    return [re.sub(word, lambda w: "x" if chance.random() < 0.03 else w[0], p) for p in paragraphs]


EDITS: dict[str, Callable[[list[str]], list[str]]] = {
    "new headline": list,
    "and credits": credited,
    "and credits, 30% of paragraphs cut": lambda paragraphs: credited(thinned(paragraphs)),
    "and credits, second half cut": lambda paragraphs: credited(
        paragraphs[: -(len(paragraphs) // 2)]
    ),
    "and credits, 3% of words changed": lambda paragraphs: credited(reworded(paragraphs)),
}


def bodies_in(corpus: Path) -> list[list[str]]:
    """Bodies of four paragraphs or more, less those that share a long one with an earlier body."""
    bodies, seen = [], set()
    for labels in sorted(corpus.glob("*/labels.jsonl")):
        for row in map(json.loads, labels.read_text().split("\n")[:-1]):
            paragraphs = [line for line in (row.get("body") or "").split("\n") if line.strip()]
            long = {line for line in paragraphs if len(line) > 40}
            if len(paragraphs) >= 4 and len(long & seen) < len(long) / 2:
                bodies.append(paragraphs)
            seen |= long
    return bodies


async def stored_marks(articles: list[Article], folder: str) -> dict[str | None, str | None]:
    store = await open_store(Settings(data=folder), create=True)
    hashing = storing = 0.0
    for batch in batches(articles, 50):
        await store.put_pages([page_for(article) for article in batch])
        stories = await store.stories([story_id(str(article.url)) for article in batch])
        start = time.process_time()
        results = [
            Extracted(story.id, story.generation, "1", article, signature=minhash(article.body))
            for story, article in zip(stories, batch, strict=True)
        ]
        hashed = time.process_time()
        await store.put_extracted(results)
        hashing += hashed - start
        storing += time.process_time() - hashed
    marks = {article.url: article.duplicate_of async for article in store.articles(Selection())}
    await store.close()
    each = 1000 / len(articles)
    print(f"CPU an article: {hashing * each:.2f} ms to hash, {storing * each:.2f} ms to store")
    return marks


def page_for(article: Article) -> Page:
    url = str(article.url)
    return Page(
        url=url,
        final_url=url,
        story_url=url,
        site=str(article.site),
        status=200,
        headers={},
        fetched="2024-05-10T02:00:00+00:00",
        content=b"",
    )


def article_for(site: int, number: int, paragraphs: list[str]) -> Article:
    return Article(
        url=f"https://site{site}.example/{number}",
        site=f"site{site}",
        title=f"Headline {site}",
        published=f"2024-05-03T{site:02}:00:00+00:00",
        body="\n\n".join(paragraphs),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    bodies = bodies_in(parser.parse_args().corpus)
    articles, truth = [], {}
    for number, body in enumerate(bodies):
        original = article_for(0, number, body)
        # One edit a story: with more, a hard copy could be found by way of an easy one.
        name = list(EDITS)[number % len(EDITS)]
        copy = article_for(1, number, EDITS[name](body))
        chinese = bool(CHINESE.search(original.body))
        truth[copy.url] = original.url, name, chinese
        words = original.body if chinese else original.body.split()
        own = " ".join(chance.sample(words, len(words)))
        quoting = article_for(9, number, credited([chance.choice(body), own]))
        articles += original, copy, quoting
    chance.shuffle(articles)
    with tempfile.TemporaryDirectory() as folder:
        marks = asyncio.run(stored_marks(articles, folder))

    asked, found = Counter[str](), Counter[str]()
    for url, (original_url, name, chinese) in truth.items():
        for group in (name, "all", *(["Chinese"] if chinese else [])):
            asked[group] += 1
            found[group] += marks[url] == original_url
    for group in (*EDITS, "Chinese", "all"):
        print(f"recall {found[group] / asked[group]:.3f} of {asked[group]:4}  {group}")
    marked = sum(mark is not None for mark in marks.values())
    print(f"precision {found['all'] / marked:.3f} of {marked} marks among {len(marks)} articles")


if __name__ == "__main__":
    main()
