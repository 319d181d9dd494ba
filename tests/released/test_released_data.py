"""Data that 0.1.0 left in the middle of a harvest, through the commands and the library alone."""

import asyncio
import json
from io import BytesIO

from warcio import ArchiveIterator, StatusAndHeaders, WARCWriter

import newscrawl
from tests.released import web as stories
from tests.released.saved import set_night


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_warc(path):
    with path.open("rb") as file:
        return {
            record.rec_headers["WARC-Target-URI"]: {
                "fields": {
                    name: value
                    for name, value in record.rec_headers.headers
                    if name == "WARC-Date" or name.startswith("Newscrawl-")
                },
                "status": record.http_headers.get_statuscode(),
                "headers": dict(record.http_headers.headers),
                "content": record.content_stream().read(),
            }
            for record in ArchiveIterator(file)
            if record.rec_type == "response"
        }


def cut_to(released, today):
    """Today's value less the keys that were added since the release."""
    if isinstance(released, dict) and isinstance(today, dict):
        return {key: cut_to(released[key], today[key]) for key in released if key in today}
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        return list(map(cut_to, released, today))
    return today


def without(value, *keys):
    return {key: value[key] for key in value if key not in keys}


def archive_of(crawler):
    return newscrawl.open(crawler.store or crawler.data)


def articles_of(crawler):
    with archive_of(crawler) as archive:
        return list(archive.articles())


def assert_each_story_once(articles, night):
    wanted = [story for story in stories.WANTED if story.night <= night]
    assert sorted((a.site, a.body) for a in articles) == sorted((s.site, s.body) for s in wanted)


def assert_rows_kept(articles, released, *, but=()):
    today = {article.id: article for article in articles}
    for row in (without(row, *but) for row in released):
        assert {key: getattr(today[row["id"]], key) for key in row} == row


async def test_it_exports_what_the_release_exported(crawler, saved):
    rows, records = read_lines(saved / "articles.jsonl"), read_warc(saved / "pages.warc.gz")

    today, _ = await asyncio.gather(
        crawler.articles(), crawler.run("export", "-o", "pages.warc.gz")
    )
    assert cut_to(rows, today) == rows
    exported = read_warc(crawler.folder / "pages.warc.gz")
    assert exported.keys() == records.keys()
    assert cut_to(records, exported) == records

    with archive_of(crawler) as archive:
        assert_rows_kept(archive.articles(), rows)
        contents = {page.final_url: page.content for page in archive.pages()}
        herald = [article.id for article in archive.articles(site="herald", since="2025-03-10")]
    assert contents == {url: record["content"] for url, record in records.items()}
    assert herald == [row["id"] for row in rows if row["site"] == "herald"]


async def test_why_status_and_report_say_what_the_release_said(crawler, saved):
    why = json.loads((saved / "why.json").read_text())
    facts = [without(answer, "detail") for answer in why.values()]
    report, *answers = await asyncio.gather(crawler.run("report"), *map(crawler.why, why))
    assert cut_to(facts, answers) == facts
    assert all(word in report.stdout for word in ("courier", "herald", "healthy"))

    status = json.loads((saved / "status.json").read_text())
    status["sites"] = [without(site, "evidence", "advice") for site in status["sites"]]
    assert cut_to(status, await crawler.status()) == status


async def test_the_harvest_resumes_and_another_night_follows(crawler, saved, web):
    rows, stored = read_lines(saved / "articles.jsonl"), read_warc(saved / "pages.warc.gz")

    summary = (await crawler.harvest("--json")).json()
    resumed = articles_of(crawler)
    assert summary["harvest"] == 3
    assert_each_story_once(resumed, night=3)
    assert_rows_kept(resumed, rows)
    delivered = {item["id"] for item in read_lines(crawler.folder / "delivered.jsonl")}
    assert delivered == {article.id for article in resumed} - {row["id"] for row in rows}

    # This night brings a reprint and a double of stories that the release stored.
    set_night(crawler, web, 4)
    await crawler.harvest()
    later = articles_of(crawler)
    assert_each_story_once(later, night=4)
    assert {(a.id, a.body) for a in resumed} < {(a.id, a.body) for a in later}
    assert {a.url: a.duplicate_of for a in later if a.duplicate_of} == {
        stories.REPRINT.url: stories.ORIGINAL.url,
        stories.LATE_REPRINT.url: stories.PLAIN.url,
    }

    # A harvest may ask for these two, to test a sitemap's date or a listed story's 404.
    optional = {stories.OLD.url, stories.GONE.url}
    pages = {url for story in stories.LISTED for url in story.addresses} - optional
    unstored = pages - stored.keys() - {stories.ERASED.url, stories.FORBIDDEN.url}
    assert {url for url in web.requests if url in pages} == unstored  # some are revisited


async def test_it_is_extracted_again(crawler, saved, web):
    rows = read_lines(saved / "articles.jsonl")
    (crawler.folder / "sites" / "courier.toml").unlink()  # the store remembers its template
    rule = '[[template]]\nheadline = { css = "h1" }\n'
    crawler.site("herald", f"{stories.HERALD}/", more=rule)

    summary = (await crawler.run("extract", "--all", "--json")).json()

    articles = articles_of(crawler)
    assert summary["failed"] == 0
    assert_rows_kept(articles, rows, but=("seq", "extractor", "extra", "image"))
    # All stories have one image, which the profile of a site with enough of them calls its default.
    assert len({(article.site, article.image) for article in articles}) == 2
    new = {article.url for article in articles} - {row["url"] for row in rows}
    assert new == {stories.UNEXTRACTED.url, stories.HALF_STORED.url}
    for article in articles:
        extras = {"courier": {"desk": "City"}, "herald": {"headline": article.title}}
        assert article.extra == extras[article.site]
    assert not web.requests


async def test_an_erased_story_stays_banned(crawler):
    page = stories.story_page(stories.ERASED).encode()
    with (crawler.folder / "offered.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)
        headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
        for url in (stories.ERASED.url, stories.GONE.url):
            writer.write_record(
                writer.create_warc_record(url, "response", BytesIO(page), http_headers=headers)
            )

    await crawler.run("import", "offered.warc", "--site", "courier")

    with archive_of(crawler) as archive:
        urls = {page.url for page in archive.pages()}
    assert urls & {stories.ERASED.url, stories.GONE.url} == {stories.GONE.url}
