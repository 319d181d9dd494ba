"""Measures the downloader alone, on loopback: python scripts/bench_fetch.py CORPUS

CORPUS is a folder that holds saved stories as *.html.gz, at any depth.
"""

import asyncio
import gzip
import multiprocessing
import resource
import socket
import ssl
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import aiohttp
import trustme
import uvloop
from isal import isal_zlib

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks.detect import inspect
from newscrawl.fetch.connections import fit_open_files
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.records import Kind, Request, Response
from newscrawl.settings import FetchSettings, Settings
from newscrawl.sites.site import Site

ROUNDS, PAGES_PER_ROUND, AT_ONCE = 7, 1000, 500
HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip\r\n"
    b"Content-Length: %d\r\n\r\n"
)


def run_server(
    plain: socket.socket, secure: socket.socket, ca_file: str, pages: list[bytes]
) -> None:
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    stream = isal_zlib.compressobj(3, wbits=31)
    bomb = b"".join(stream.compress(b" " * (1 << 20)) for _ in range(1024)) + stream.flush()
    filler = b"<p>On and on.</p>" * 4096

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, RuntimeError, asyncio.IncompleteReadError):
            while True:
                name = (await reader.readuntil(b"\r\n\r\n")).split()[1][1:]
                if name == b"endless":
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    while True:
                        writer.write(filler)
                        await writer.drain()
                        await asyncio.sleep(0)
                body = bomb if name == b"bomb" else pages[int(name) % len(pages)]
                writer.writelines([HEAD % len(body), body])
                await writer.drain()
        writer.close()

    async def main() -> None:
        async with (
            await asyncio.start_server(talk, sock=plain, backlog=AT_ONCE),
            await asyncio.start_server(talk, sock=secure, backlog=AT_ONCE, ssl=tls),
        ):
            await asyncio.Event().wait()

    uvloop.run(main())


async def cpu_per_page(get: Callable[[str], Awaitable[object]], origin: str) -> float:
    numbers = iter(range(PAGES_PER_ROUND))

    async def work() -> None:
        for number in numbers:
            await get(f"{origin}/{number}")

    started = time.process_time()
    await asyncio.gather(*(work() for _ in range(20)))
    return (time.process_time() - started) / PAGES_PER_ROUND


async def measure_downloads(origin: str, tls_origin: str, ca_file: str) -> None:
    site = Site("bench", (f"{origin}/",))
    downloaders = Downloaders(Settings(fetch=FetchSettings(ca_file=ca_file)), [site])

    async def ours(url: str) -> Response:
        return await downloaders.fetch(Request(0, url, site.name, Kind.ARTICLE, url), site)

    aiohttp.set_zlib_backend(isal_zlib)
    async with aiohttp.ClientSession() as session:

        async def bare(url: str) -> bytes:
            async with session.get(url) as response:
                return await response.read()

        rounds = [
            (await cpu_per_page(bare, origin), await cpu_per_page(ours, origin))
            for _ in range(ROUNDS)
        ]
    limit, cost = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    print(f"CPU per page: {cost:.3f} ms; bare aiohttp with isal: {limit:.3f} ms")

    for url in (f"{origin}/bomb", f"{origin}/endless", f"{tls_origin}/endless"):
        responses = await asyncio.gather(*(ours(url) for _ in range(AT_ONCE)))
        outcomes = dict(Counter(str(response.failure) for response in responses))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"{AT_ONCE} x {url}: {outcomes}, peak memory so far {peak} MB")
    await downloaders.close()


def measure_walls(files: list[Path]) -> None:
    url = "https://news.example/1"
    request, response = Request(0, url, "bench", Kind.ARTICLE, url), Response(url, 200)
    seconds = []
    for file in files:
        source = PageSource(gzip.decompress(file.read_bytes()))
        started = time.process_time()
        found = inspect(request, response, source)
        seconds.append(time.process_time() - started)
        if found:
            print(f"{file.name}: {found[1]}")
    median, mean = statistics.median(seconds) * 1000, statistics.mean(seconds) * 1000
    print(f"walls: {len(files)} pages, median {median:.3f} ms, mean {mean:.3f} ms")


def main(corpus: Path) -> None:
    files = sorted(corpus.rglob("*.html.gz"))
    packed = (file.read_bytes() for file in files)
    pages = [page for page in packed if 150_000 < int.from_bytes(page[-4:], "little") < 340_000]
    size = statistics.mean(int.from_bytes(page[-4:], "little") for page in pages)
    print(f"{len(pages)} pages of {size / 1000:.0f} KB")
    fit_open_files(AT_ONCE)
    with (
        socket.create_server(("127.0.0.1", 0)) as plain,
        socket.create_server(("127.0.0.1", 0)) as secure,
        tempfile.NamedTemporaryFile() as ca,
    ):
        spawn = multiprocessing.get_context("spawn")
        server = spawn.Process(target=run_server, args=(plain, secure, ca.name, pages), daemon=True)
        server.start()
        origin = f"http://127.0.0.1:{plain.getsockname()[1]}"
        tls_origin = f"https://127.0.0.1:{secure.getsockname()[1]}"
        uvloop.run(measure_downloads(origin, tls_origin, ca.name))
        server.kill()
    measure_walls(files)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
