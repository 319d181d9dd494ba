"""A process that stores and extracts stories until it is done or killed, and names each one
that the store has acknowledged: python -m tests.support.store_writer FOLDER URL FIRST LAST"""

import asyncio
import sys
from pathlib import Path

from newscrawl.store import open_store
from newscrawl.store.words import index
from tests.support.stores import page, prose, result, settings_for

BATCH = 4


def url_of(number: int) -> str:
    return f"https://site{number % 3}.example/news/{1000 + number}.html"


async def write(folder: str, url: str, first: int, last: int) -> None:
    store = await open_store(settings_for(Path(folder), url), create=True)
    for start in range(first, last, BATCH):
        numbers = range(start, min(start + BATCH, last))
        await store.put_pages([page(url_of(number)) for number in numbers])
        # Every second story reprints the one before it.
        await store.put_extracted(
            [await result(store, url_of(n), body=prose(n // 2)) for n in numbers]
        )
        print(numbers.stop, flush=True)
    await store.close()


if __name__ == "__main__":
    index.SEGMENT = 25
    asyncio.run(write(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
