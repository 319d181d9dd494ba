"""A body is whole, or it is a failure."""

import asyncio
import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.compression import GZIP_MAGIC
from newscrawl.fetch.body import FREE_BYTES, Budget, Claim
from newscrawl.fetch.content import decode
from newscrawl.fetch.errors import FetchError
from newscrawl.records import Kind, Reason
from tests.support.raw_servers import PAGE, answer, client, fetch_one, reset, serve

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
ENDLESS = b"HTTP/1.1 200 OK\r\nConnection: close\r\n%s\r\n"


def streamed_zstd(data):
    compressor = zstandard.ZstdCompressor().compressobj()
    return compressor.compress(data) + compressor.flush()


ENCODERS = [
    (b"gzip", gzip.compress),
    (b"X-GZIP", gzip.compress),
    (b"gzip", lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:])),
    (b"deflate", zlib.compress),
    (b"deflate", lambda data: zlib.compress(data, wbits=-15)),
    (b"br", lambda data: brotli.compress(data, quality=4)),
    (b"zstd", streamed_zstd),
    (b"zstd", lambda data: zstandard.compress(data[:99]) + zstandard.compress(data[99:])),
    (b"gzip, br", lambda data: brotli.compress(gzip.compress(data), quality=4)),
    (b"identity", gzip.compress),
]


def endless(head, piece):
    async def script(heard, writer):
        writer.write(head)
        while not writer.is_closing():
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(0)

    return script


@pytest.mark.parametrize(("name", "encode"), ENCODERS)
async def test_every_coding_is_read_and_never_whole_when_cut_or_a_bomb(name, encode):
    header, packed = b"Content-Encoding: " + name, encode(PAGE)
    routes = {
        "/whole": answer(packed, header),
        "/closed": answer(packed, header, framed=False),
        "/half": answer(packed[: len(packed) // 2], header),
        "/nearly": answer(packed[:-9], header, framed=False),
        "/bomb": answer(encode(b"<html>" + b" " * (3 << 20)), header),
    }
    async with serve(routes) as server, client(server.url, max_body_mb=1) as crawler:
        responses = [await crawler.get(server.url + path) for path in routes]
    assert [(response.failure, response.content) for response in responses] == [
        (None, PAGE),
        (None, PAGE),
        (Reason.TRUNCATED, b""),
        (Reason.TRUNCATED, b""),
        (Reason.TOO_LARGE, b""),
    ]


@pytest.mark.parametrize("name", [b"gzip", b"deflate", b"br", b"zstd", b"utf-8"])
async def test_a_plain_page_under_a_coding_is_read(name):
    assert (await fetch_one(answer(PAGE, b"Content-Encoding: " + name))).content == PAGE


def test_gzip_is_whole_without_its_trailer_and_cut_without_more():
    for content in (PAGE, PAGE[:700], random.Random(1).randbytes(3000)):
        packed = gzip.compress(b"<html>") + gzip.compress(content)
        decoded = [decode(packed[:-cut], ["gzip"], 1 << 20) for cut in range(1, 100)]
        assert decoded[:8] == [(b"<html>" + content, True)] * 8
        assert not any(whole for _, whole in decoded[8:])


async def test_a_gzip_page_without_its_trailer_is_read():
    reply = answer(gzip.compress(PAGE)[:-8], b"Content-Encoding: gzip")
    assert (await fetch_one(reply)).content == PAGE


async def test_a_damaged_stream_is_refused():
    packed = bytearray(gzip.compress(PAGE))
    packed[-6] ^= 0xFF
    response = await fetch_one(answer(bytes(packed), b"Content-Encoding: gzip"))
    assert response.failure is Reason.BAD_ENCODING


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["gzip", "deflate", "br", "zstd"]), st.booleans(), st.binary())
def test_any_bytes_decode_within_the_limit_or_are_named(coding, magic, data):
    try:
        decoded = decode(GZIP_MAGIC * magic + data, [coding], 1000)
    except FetchError as error:
        assert error.reason is Reason.BAD_ENCODING
    else:
        assert len(decoded.content) < 100_000


@pytest.mark.parametrize(
    "sent",
    [
        answer()[:-100],
        CHUNKED + b"%x\r\n%s\r\n" % (len(PAGE), PAGE),
        answer(PAGE[:5000], framed=False),
        answer(PAGE[: PAGE.rindex(b"<p>")], framed=False),
        answer(b"", framed=False),
    ],
    ids=["length", "chunks", "mid-text", "between-paragraphs", "nothing"],
)
@pytest.mark.parametrize("drop", [reset, asyncio.StreamWriter.close])
async def test_a_cut_body_is_never_whole(sent, drop):
    async def script(heard, writer):
        writer.write(sent)
        await asyncio.sleep(0.02)
        drop(writer)

    response = await fetch_one(script)
    assert response.failure in (Reason.TRUNCATED, Reason.CONNECTION_RESET)
    assert response.content == b""


async def test_broken_chunks_fail_at_once():
    async def script(heard, writer):
        writer.write(CHUNKED + b"6\r\n<html>\r\n")
        await asyncio.sleep(0.05)
        writer.write(b"nonsense\r\n")

    assert (await fetch_one(script)).failure in (Reason.TRUNCATED, Reason.BAD_RESPONSE)


async def test_a_page_without_end_tags_passes_the_second_time_unless_evidently_cut():
    routes = {
        "/terse": answer(b"<html><body><h1>Ferry</h1><p>Fares rise.</p>\n", framed=False),
        "/open": answer(b"<html><body><article><p>Fares rise.</p>", framed=False),
        "/words": answer(b"<html><body><p>Fares ri", framed=False),
        "/comment": answer(PAGE + b"<!-- " + b"cached " * 99 + b"--> 0.3 s", framed=False),
    }
    async with serve(routes) as server, client(server.url) as crawler:
        failures = [(await crawler.get(server.url + path, tries=1)).failure for path in routes]
    assert failures == [None, Reason.TRUNCATED, Reason.TRUNCATED, None]


async def test_a_dripping_body_times_out():
    async def script(heard, writer):
        for byte in answer():
            writer.write(bytes([byte]))
            await asyncio.sleep(0.002)

    assert (await fetch_one(script, timeout=0.3)).failure is Reason.TIMEOUT


async def test_an_endless_compressed_body_is_too_large():
    stream = zlib.compressobj(wbits=31)
    head = stream.compress(PAGE) + stream.flush(zlib.Z_FULL_FLUSH)
    piece = stream.compress(PAGE * 50) + stream.flush(zlib.Z_FULL_FLUSH)
    script = endless(ENDLESS % b"Content-Encoding: gzip\r\n" + head, piece)
    assert (await fetch_one(script, max_body_mb=1)).failure is Reason.TOO_LARGE


async def test_an_endless_error_page_and_robots_file_are_cut():
    error = await fetch_one(endless(b"HTTP/1.1 503 Busy\r\n\r\n", PAGE))
    assert (error.failure, len(error.content)) == (Reason.SERVER_ERROR, 256 << 10)
    robots = await fetch_one(endless(ENDLESS % b"", b"Disallow: /a\n" * 999), Kind.ROBOTS)
    assert robots.failure is None and robots.content.endswith(b"/a\n")
    assert 500 << 10 < len(robots.content) <= 1 << 20


async def test_many_endless_bodies_share_bounded_memory():
    script = endless(ENDLESS % b"", PAGE * 8)
    async with serve({"*": script}) as server, client(server.url, timeout=200) as crawler:
        tracemalloc.start()
        responses = await asyncio.gather(*(crawler.get(f"{server.url}/{n}") for n in range(25)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert {response.failure for response in responses} == {Reason.TOO_LARGE}
    assert peak < 300 << 20  # of the 500 MB that came


async def test_the_budget_serves_every_download_whoever_gives_up():
    budget, chance = Budget(shared=100, reservable=500), random.Random(4)

    async def download():
        claim = Claim(ceiling=chance.choice([300, 900]))
        try:
            for size in range(0, 300, 30):
                await budget.grow(claim, FREE_BYTES + size)
                await asyncio.sleep(0)
        finally:
            budget.release(claim)

    tasks = [asyncio.create_task(download()) for _ in range(60)]
    for task in chance.sample(tasks, 20):
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.wait(tasks)
    assert sum(not task.cancelled() for task in tasks) >= 40
    after = Claim(ceiling=300)
    await budget.grow(after, FREE_BYTES + 100)
    assert after == Claim(ceiling=300, drawn=100)


@pytest.mark.parametrize(
    ("label", "start"),
    [
        (b"text/html", b"%PDF-1.7\n"),
        (b"text/html", b"\0\0\0\x20ftypisom"),
        (b"video/mp4", b"anything"),
        (b"application/octet-stream", bytes(range(256)) * 4),
    ],
    ids=range(4),
)
async def test_media_is_refused_by_its_first_bytes(label, start):
    async def script(heard, writer):
        head = b"HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\nContent-Type: %s\r\n\r\n" % label
        writer.write(head + start + b"x" * 2000)

    assert (await fetch_one(script)).failure is Reason.WRONG_TYPE


@pytest.mark.parametrize("label", [b"image/jpeg", b"application/pdf", b"application/octet-stream"])
@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (Kind.ARTICLE, PAGE),
        (Kind.ARTICLE, PAGE.decode().encode("utf-16")),
        (Kind.FEED, b"<rss><channel/></rss>"),
        (Kind.SITEMAP, b"https://example.org/1\n"),
        (Kind.SITEMAP, gzip.compress(b"<urlset/>", mtime=0)),
    ],
    ids=range(5),
)
async def test_pages_and_listings_pass_under_a_wrong_type(label, kind, content):
    assert (await fetch_one(answer(content, b"Content-Type: " + label), kind)).content == content


@pytest.mark.parametrize("kind", [Kind.SITEMAP, Kind.HUB])
async def test_a_sitemap_may_be_larger_than_a_page(kind):
    sitemap = b"<urlset>%s</urlset>" % (b"<url><loc>https://example.org/1</loc></url>" * 50_000)
    for reply in (answer(sitemap), answer(gzip.compress(sitemap), b"Content-Encoding: gzip")):
        assert (await fetch_one(reply, kind, max_body_mb=1)).content == sitemap
