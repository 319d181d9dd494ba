"""The limit: python bare.py URLS. aiohttp downloads a list of pages and does nothing with them."""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import uvloop

AT_ONCE = 100


async def download(session: aiohttp.ClientSession, urls: Iterator[str]) -> int:
    pages = 0
    for url in urls:
        async with session.get(url, raise_for_status=True) as response:
            pages += bool(await response.read())
    return pages


async def main() -> None:
    urls = iter(Path(sys.argv[1]).read_text().split())
    async with aiohttp.ClientSession() as session:
        pages = await asyncio.gather(*(download(session, urls) for _ in range(AT_ONCE)))
    print(json.dumps({"stored": sum(pages)}))


if __name__ == "__main__":
    uvloop.run(main())
