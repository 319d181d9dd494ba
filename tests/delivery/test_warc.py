import gzip
import io
import zlib
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from newscrawl.compression import decompress, zstd
from newscrawl.delivery.export import write_pages
from newscrawl.delivery.warc.importer import Imported, PageBuilder, import_warc
from newscrawl.delivery.warc.reader import BrokenWarcError, read_warc
from newscrawl.sites.site import Site
from newscrawl.store.purge import erase, plan_erasure
from newscrawl.store.schema import ContentRow
from tests.support.stores import ALL, listed, page, settings_for, store

__all__ = ["store"]

URL = "https://news.harbour.example/2024/05/03/ferry-fares-rise-4821.html"
HTML = b"<html><h1>Ferry fares rise</h1>" + b"<p>The vote was close.</p>" * 9 + b"</html>"
LIMIT = 1 << 20


def record(body=HTML, http="", *, status="200 OK", **fields):
    block = f"HTTP/1.1 {status}\r\n{http or 'Content-Type: text/html'}\r\n\r\n".encode() + body
    return warc_record(block, **fields)


def resource(body, url=URL):
    return warc_record(body, url, "resource", "Content-Type: text/html\r\n")


def warc_record(block, url=URL, kind="response", more="", day=10):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n{more}"
        f"WARC-Date: 2024-05-{day:02}T02:00:00.25Z\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def skippable(number, content):
    return bytes([number, 0x2A, 0x4D, 0x18]) + len(content).to_bytes(4, "little") + content


DICTIONARY = zstd.train_dict([record(url=f"{URL}?id={number}") for number in range(50)], 1024)


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))


@pytest.fixture
def store_settings(request, tmp_path):
    on_mongo = getattr(request, "param", "") == "mongo"
    return settings_for(tmp_path / "data", request.getfixturevalue("mongo_url") if on_mongo else "")


async def load(store, data, sites=()):
    return await import_warc(store, io.BufferedReader(io.BytesIO(data)), PageBuilder(sites), LIMIT)


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz", "a.warc.zst"])
async def test_an_export_comes_back_as_the_same_pages(store, tmp_path, name):
    wire = {"content-type": "text/plain", "content-encoding": "gzip", "content-length": "12"}
    pages = [
        page(
            "http://harbour.example/go/7", final_url=URL, published_hint="2024-05-03", site="港 %41"
        ),
        page(f"{URL}?page=2", story_url=URL, part=2, headers=wire, content=b"\xff\r\n\r\nWARC/1.1"),
    ]

    async def stream():
        for one in pages:
            yield one

    assert await write_pages(stream(), tmp_path / name) == 2
    data = (tmp_path / name).read_bytes()
    assert [(await load(store, data)).stored for _ in range(2)] == [2, 0]
    assert await listed(store.pages(ALL)) == pages
    if not name.endswith(".zst"):
        records = ArchiveIterator(io.BytesIO(data), check_digests="raise")
        read = [(r.rec_headers.protocol, r.rec_type, r.content_stream().read()) for r in records]
        assert read[1:] == [("WARC/1.1", "response", one.content) for one in pages]


async def test_a_header_cannot_forge_another(store, tmp_path):
    await store.put_pages([page(URL, headers={"x\r\ny": "a\r\n\r\n<b>\udce9"})])
    await write_pages(store.pages(ALL), tmp_path / "a.warc")
    records = ArchiveIterator(io.BytesIO((tmp_path / "a.warc").read_bytes()))
    assert [one.content_stream().read() for one in records][1] == page(URL).content


@pytest.mark.parametrize(
    "data",
    [
        record(url=f"<{URL}?utm_source=feed>"),
        record(gzip.compress(HTML), "Content-Encoding: gzip"),
        record(
            chunked(zlib.compress(HTML)), "Transfer-Encoding: Chunked\r\nContent-Encoding: deflate"
        ),
        record(HTML, "Content-Encoding: gzip\r\nTransfer-Encoding: chunked"),
        record(HTML, "Content-Length: 99999"),
        gzip.compress(record(kind="request") + record()),
        record(status="103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 200 OK"),
        resource(HTML) + resource(b"a log", "metadata://gnu.org/wget.log"),
        skippable(0x50, b"an index") + zstd.compress(record()),
        skippable(0x5D, DICTIONARY.dict_content) + zstd.compress(record(), zstd_dict=DICTIONARY),
        skippable(0x5D, zstd.compress(DICTIONARY.dict_content))
        + zstd.compress(record(kind="request"), zstd_dict=DICTIONARY)
        + zstd.compress(record(), zstd_dict=DICTIONARY),
    ],
    ids=[
        "brackets",
        "gzip",
        "chunks",
        "undone",
        "old length",
        "one member",
        "early hints",
        "resource",
        "skippable frame",
        "dictionary",
        "compressed dictionary",
    ],
)
async def test_archives_from_elsewhere(store, data):
    imported = await load(store, data)
    assert (imported.stored, imported.skipped, imported.problem) == (1, {}, None)
    [one] = await listed(store.pages(ALL))
    assert (one.url, one.site, one.content) == (URL, "harbour.example", HTML)
    assert one.fetched == "2024-05-10T02:00:00+00:00"


async def test_cookies_are_not_imported(store):
    cookies = "Set-Cookie: a=SECRET\r\nSet-Cookie2: b=SECRET\r\nX-Archive-Orig-Set-Cookie: c=SECRET"
    await load(store, record(http=f"Content-Type: text/html\r\n{cookies}"))
    [row] = await store.backend.read(lambda reader: reader.find(ContentRow, {}))
    assert decompress(row.data) == b'{"content-type":"text/html"}\n' + HTML


async def test_what_is_no_whole_page_is_counted(store):
    records = [
        record(status="404 Not Found"),
        record(b"\x89PNG....", "Content-Type: image/png"),
        record(b"<rss><channel/></rss>"),
        record(url="dns:harbour.example"),
        record(b"", kind="revisit"),
        record(b"<html><title>Page not found</title><h1>Page not found</h1></html>"),
        record(more="WARC-Truncated: length\r\n"),
        record(HTML[:90], "Content-Length: 500"),
        record(chunked(HTML)[:90], "Transfer-Encoding: chunked"),
        record(gzip.compress(HTML)[:-20], "Content-Encoding: gzip"),
        record(gzip.compress(HTML * 9000), "Content-Encoding: gzip"),
    ]
    imported = await load(store, b"".join(records))
    assert (imported.stored, imported.problem) == (0, None)
    assert imported.skipped == {
        "status 404": 1,
        "not HTML": 2,
        "unchanged (revisit records)": 1,
        "blocked or error page with status 200": 1,
        "not a web address": 1,
        "truncated": 4,
        "larger than fetch.max_body_mb": 1,
    }


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kept", [0.1, 0.35, 0.8])
async def test_a_file_that_breaks_off_gives_its_whole_pages(store, pack, kept):
    cut = pack(record(url=f"{URL}?id=2"))
    imported = await load(store, pack(record()) + cut[: int(len(cut) * kept)])
    assert imported.stored == 1
    assert "ends in the middle" in imported.problem


@pytest.mark.parametrize("content", [b"", b"noise" * 9, DICTIONARY.dict_content[:40]])
async def test_a_damaged_dictionary_is_named(store, content):
    assert "dictionary is damaged" in (await load(store, skippable(0x5D, content))).problem


@pytest.mark.parametrize("store_settings", ["sqlite", "mongo"], indirect=True)
async def test_every_capture_is_counted_once(store):
    other, erased = (URL.replace("4821", number) for number in ("4822", "4823"))
    await erase(store, await plan_erasure(store, [], [erased]))
    await load(store, record() + record(url=other))
    new = URL.replace("4821", "4824")
    records = [
        record(day=11),
        record(url=other),
        record(url=other, day=9),
        record(url=erased),
        record(url=new),
        record(url=new, day=11),
        record(url=new, day=11),
        record(url=f"{new}?p=2", more=f"Newscrawl-Site: a\r\nNewscrawl-Story-URI: {new}\r\n"),
        record(status="404 Not Found"),
    ]
    imported = await load(store, b"".join(records))
    assert imported == Imported(
        stored=2, further=1, replaced=2, known=2, outdated=1, erased=1, skipped={"status 404": 1}
    )
    assert imported.captures == len(records)
    assert len(await listed(store.pages(ALL))) == 2 + imported.stored


async def test_pages_get_their_site_and_their_story(store):
    sites = [
        Site(name=town, start=(f"https://papers.example/{town}/",)) for town in ("ayr", "oban")
    ]
    url = "https://papers.example/oban/2024/05/03/ferry-fares-rise-4821.html"
    canonical = f'<link rel="canonical" href="{url}">'.encode() + HTML
    await load(store, record(canonical, url=f"{url}?page=2"), sites)
    assert [(p.site, p.story_url) for p in await listed(store.pages(ALL))] == [("oban", url)]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 400), st.integers(0, 30), st.binary(max_size=12))
def test_damage_anywhere_gives_pages_or_a_plain_error(place, length, noise):
    whole = record(chunked(HTML), "Transfer-Encoding: chunked") * 2
    file = io.BufferedReader(io.BytesIO(whole[:place] + noise + whole[place + length :]))
    with suppress(BrokenWarcError):
        assert len(list(read_warc(file, LIMIT, Counter()))) <= 2
