import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.dates.parse import parse_feed_date
from newscrawl.discovery import entries, formats
from newscrawl.discovery.entries import LinkList
from newscrawl.discovery.formats import read_feed_or_sitemap
from newscrawl.records import Kind, Labels, Reason
from newscrawl.times import iso
from newscrawl.urls.clean import clean_url

SITE = "https://news.example"
RSS = f"""<?xml version="1.0"?><rss><channel><link>{SITE}/</link>
    <atom:link rel="next" href="/feed?page=2"/>
    <item><title>Q & A</title><description><![CDATA[</item><link>{SITE}/no</link>]]></description>
      <link>{SITE}/show?id=1&b=2&amp;utm_source=rss</link>
      <atom:link rel="via" href="https://wire.example/9"/><source url="https://wire.example/rss"/>
      <pubDate>Fri, 03 May 24 08:57:00 +0200</pubDate></item>
    <item><guid>{SITE}/a/2</guid><enclosure url="{SITE}/2.mp3"/><pubDate>soon</pubDate></item>
    <item><link>https://counter.example/3</link>
      <feedburner:origLink>{SITE}/a/3</feedburner:origLink></item>
    <item><link/><guid isPermaLink="false">{SITE}/no</guid></item>
    <item><link>{SITE}/a/cut-o"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/world/"><entry>
    <source><link href="/no"/><published>2001-01-01T00:00:00Z</published></source>
    <link rel="replies" href="/no"/><link type="application/pdf" href="/no.pdf"/>
    <link href="ferry"/><updated>2024-05-03T10:00:00Z</updated></entry></feed>"""


def read(content: str | bytes) -> LinkList:
    listing = read_feed_or_sitemap(
        content.encode() if isinstance(content, str) else content, f"{SITE}/f"
    )
    assert listing
    return listing


def paths(listing: LinkList) -> list[str]:
    return [link.url.removeprefix(SITE) for link in listing.links]


def sitemap(count: int) -> str:
    forms = ("<url><loc>{}</loc></url>", "<url>\n<loc><![CDATA[ {} ]]></loc><!-- <url> --></url>")
    return "<urlset>" + "".join(forms[n % 2].format(f"{SITE}/a/{n}") for n in range(count))


def test_a_broken_feed_gives_each_whole_item_its_own_address() -> None:
    feed = read(RSS)
    assert paths(feed) == ["/show?id=1&b=2", "/a/2", "/a/3", "/feed?page=2"]
    first, second, _, following = feed.links
    assert (first.kind, first.published) == (Kind.ARTICLE, "2024-05-03T08:57:00+02:00")
    assert (second.date, second.published) == (None, None)
    assert (feed.kind, following.kind, following.next_page) == (Kind.FEED, Kind.FEED, True)


@pytest.mark.parametrize(
    "item",
    [
        '<item><link title="World > Asia" href="/a"/></item>',
        '<item><media:content url="x" alt="a > b"/><link>/a</link></item>',
        '<item><yandex:related><link url="/no">Other</link></yandex:related><link>/a</link></item>',
        "<item><related><item><link>/old</link></item></related><link>/a</link></item>",
        '<entry xml:base="/no/where/"><link xml:base="../" href="../a"/></entry>',
        '<entry><link rel="http://www.iana.org/assignments/relation/alternate" href="/a"/></entry>',
        "<item><description>a<br>b&nbsp;<p>c</description><link>/a</link></item>",
        '<item><enclosure url="/no"><title>1 < 2<link>/a</link></item>',
        "<item><link>/a</link>",
        "<item></p><link>/a</link></item>",
        '<item><enclosure url="/no/><link>/a</link></item>',
    ],
)
def test_an_awkward_item_and_its_neighbour_keep_their_addresses(item: str) -> None:
    feed = read(f"<rss><channel>{item}<item><link>/b</link></item></channel></rss>")
    assert (paths(feed), feed.dropped) == (["/a", "/b"], {})


def rss(*items: str, head: str = "") -> str:
    return (
        f"<rss><channel>{head}{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"
    )


def test_items_that_give_no_link_are_counted() -> None:
    feed = read(
        rss(
            *("<title>No address</title>", "<link>/#!/a/1</link>", "<link>/#!/a/2</link>"),
            "<link>/a/3#comment-9</link>",
            "<link>/a/4</link><content:encoded>wp-login.php?action=postpass</content:encoded>",
        )
    )
    assert (paths(feed), feed.dropped) == (["/"], {Reason.BAD_URL: 2, Reason.NOT_NEWS: 2})


def test_a_headline_has_one_checksum_in_every_format() -> None:
    post = {"link": "/a", "date": "2024-05-03", "title": {"rendered": "Q &amp; A: it&#8217;s up"}}
    same = [
        rss("<media:title>No</media:title><title>Q & A: it's UP</title><link>/a</link>"),
        rss("<title><![CDATA[Q &amp; A: <b>it&#8217;s</b> up]]></title><link>/a</link>"),
        "<urlset><url><loc>/a</loc><image:title>No</image:title>"
        "<news:news><news:title>Q &amp; A: it's up</news:title></news:news></url>",
        json.dumps([post]),
    ]
    (headline,) = {read(text).links[0].headline for text in same}
    other, none = read(rss("<title>Q & B</title><link>/a</link>", "<link>/b</link>")).links
    assert none.headline == 0
    assert len({0, headline, other.headline}) == 3


def test_entries_that_cleaning_would_merge_keep_what_tells_them_apart() -> None:
    def item(title: str, query: str) -> str:
        return f"<title>{title}</title><link>/read?utm_source=rss&amp;{query}</link>"

    apart = ["/read?spm=1", "/read?spm=2"]
    assert paths(read(rss(item("Ferry", "spm=1"), item("Library", "spm=2")))) == apart
    assert paths(read(rss(item("Ferry", "spm=1"), item("Ferry", "spm=2")))) == ["/read"]
    assert paths(read("\n".join(SITE + path for path in apart))) == apart


WORDPRESS = "<generator>https://wordpress.org/?v=6.1</generator>"
SEARCH = "<openSearch:totalResults>3</openSearch:totalResults>"
SEARCH += "<openSearch:startIndex>{}</openSearch:startIndex>"


@pytest.mark.parametrize(
    ("head", "path", "following"),
    [
        (WORDPRESS, "/feed/", ["/feed/?paged=2"]),
        (WORDPRESS, "/?paged=2&feed=rss2", ["/?feed=rss2&paged=3"]),
        (SEARCH.format(1), "/posts?alt=rss", ["/posts?alt=rss&start-index=3"]),
        (SEARCH.format(2), "/posts?start-index=2", []),
        ("<title>All about WordPress</title>", "/feed/", []),
    ],
)
def test_a_feed_is_paged_as_its_system_pages(head: str, path: str, following: list[str]) -> None:
    text = rss("<link>/a/2</link>", "<link>/a/1</link>", head=head)
    feed = read_feed_or_sitemap(text.encode(), SITE + path)
    assert feed
    assert paths(feed) == ["/a/2", "/a/1", *following]
    assert all(link.next_page and link.guess for link in feed.links[2:])
    assert not read(rss(head=head)).links


def test_the_rest_listing_of_wordpress() -> None:
    dates = {"date": "2024-05-03T23:40:00", "date_gmt": "2024-05-04T06:40:00"}
    posts = [
        {"link": "/a/1", **dates, "content": {"protected": False}},
        {"link": "/a/2", **dates, "content": {"protected": True}},
        {"link": "/a/3", **dates, "date_gmt": None, "title": 7},
    ]
    path = "/wp-json/wp/v2/posts?per_page=3"
    full, last, empty = (
        read_feed_or_sitemap(json.dumps(page).encode(), SITE + path)
        for page in (posts, posts[:1], [])
    )
    assert full
    assert paths(full) == ["/a/1", "/a/2", "/a/3", f"{path}&page=2"]
    assert [link.protected for link in full.links[:2]] == [False, True]
    assert [link.published for link in full.links[:3:2]] == [
        f"{dates['date']}-07:00",
        dates["date"],
    ]
    assert (full.kind, full.dropped, full.links[3].guess) == (Kind.FEED, {}, True)
    assert last
    assert paths(last) == ["/a/1"]
    assert empty == LinkList(Kind.FEED)
    assert paths(read(json.dumps(posts)[:-9])) == ["/a/1", "/a/2"]


def test_an_update_bounds_the_date_but_is_no_publication() -> None:
    (link,) = read(ATOM).links
    assert (link.url, link.published) == (f"{SITE}/world/ferry", None)
    assert iso(link.date or 0) == "2024-05-03T10:00:00+00:00"


@pytest.mark.parametrize("encoding", ["gbk", "big5", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("form", ["<rdf:RDF><item><link>{}</link>", "<urlset><url><loc>{}</loc>"])
def test_encodings(encoding: str, form: str) -> None:
    text = f'\n<?xml version="1.0" encoding="{encoding}"?>' + form.format(f"{SITE}/中文")
    assert paths(read(text.encode(encoding))) == ["/%E4%B8%AD%E6%96%87"]


def test_a_server_s_default_charset_does_not_apply_to_a_sitemap() -> None:
    content = f"<urlset><url><loc>{SITE}/中文</loc></url></urlset>".encode()
    listing = read_feed_or_sitemap(content, f"{SITE}/f", "text/xml; charset=iso-8859-1")
    assert paths(listing) == ["/%E4%B8%AD%E6%96%87"]


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="UTF-8"?>'])
def test_a_cut_inside_a_character_spoils_no_other_address(declaration: str) -> None:
    text = f"{declaration}<urlset><url><loc>{SITE}/中文</loc></url><url><loc>{SITE}/中"
    assert paths(read(text.encode()[:-1])) == ["/%E4%B8%AD%E6%96%87"]


def test_a_json_feed_even_when_cut() -> None:
    items = [{"url": f"{SITE}/a/1"}, None, {"id": f"{SITE}/a/2", "url": 7}, {"url": f"{SITE}/a/3"}]
    text = json.dumps({"version": "https://jsonfeed.org/version/1", "items": items})
    assert paths(read(text)) == ["/a/1", "/a/2", "/a/3"]
    assert paths(read(text[:-6])) == ["/a/1", "/a/2"]


def test_a_sitemap_that_breaks_off() -> None:
    text = sitemap(40) + f"<url><loc><![CDATA[{SITE}/a/4"
    assert paths(read(text)) == paths(read(gzip.compress(text.encode())))
    assert paths(read(text)) == [f"/a/{n}" for n in range(40)]


def test_sitemap_entries() -> None:
    listing = read(f"""<br /><b>Warning</b>: slow query<urlset>
        <url><image:image><image:loc>{SITE}/no</image:loc></image:image><loc>{SITE}/ferry</loc>
          <lastmod>2024-06-01</lastmod><news:news>
          <news:publication_date>2024-05-03T09:00Z</news:publication_date></news:news></url>
        <url><loc>{SITE}/2019/05/03/old</loc><lastmod>2024-06-01</lastmod></url>
        <url><loc>{SITE}/world/</loc></url><url><loc>None</loc></url>
        <url><loc>{SITE}/sitemap-2.xml</loc></url></urlset>""")
    assert [
        (link.kind, link.date and iso(link.date)[:10], link.published) for link in listing.links
    ] == [
        (Kind.ARTICLE, "2024-05-03", "2024-05-03T09:00:00+00:00"),
        (Kind.ARTICLE, "2019-05-04", None),
        (Kind.HUB, None, None),
        (Kind.SITEMAP, None, None),
    ]
    assert listing.dropped == {Reason.BAD_URL: 1}


def test_an_index_dates_its_sitemaps_by_their_names() -> None:
    names = ["posts-2019-05.xml", "year-2018.xml", "year-2019.xml", "n-1989.xml", "n-1990.xml"]
    listing = read("<sitemapindex>" + "".join(f"<sitemap>{SITE}/{n}</sitemap>" for n in names))
    assert {link.kind for link in listing.links} == {Kind.SITEMAP}
    months = [link.date and iso(link.date)[:7] for link in listing.links]
    assert months == ["2019-06", "2019-01", "2020-01", None, None]


def test_a_text_sitemap_drops_a_line_that_was_cut() -> None:
    text = f"\ufeff{SITE}/a/1\r\n\r\n{SITE}/a/2?x=1&y=2\r\n{SITE}/a/3456".encode()
    assert paths(read(text)) == ["/a/1", "/a/2?x=1&y=2", "/a/3456"]
    cut = read(gzip.compress(text, compresslevel=0)[:-10])
    assert (paths(cut), cut.dropped) == (["/a/1", "/a/2?x=1&y=2"], {Reason.TRUNCATED: 1})


def test_limits(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(formats, "MAX_SITEMAP_BYTES", 1 << 20)
    monkeypatch.setattr(entries, "MAX_ENTRIES", 3)
    bomb = read(gzip.compress(sitemap(5).encode() + b" " * (20 << 20)))
    assert len(bomb.links) == 3
    assert bomb.dropped == {Reason.TOO_MANY_LINKS: 2, Reason.TOO_LARGE: 1}


def test_declared_entities_are_never_expanded() -> None:
    text = f'<!DOCTYPE rss [<!ENTITY a "1">]><rss><item><link>{SITE}/&a;</link></item></rss>'
    assert paths(read(text)) == ["/&a;"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<!DOCTYPE html><rss>",
        b"<!-- <rss> --><div><feed>",
        b'{"items": []}',
        b'[{"a": 1}]',
        b"\x1f\x8bno",
    ],
)
def test_other_content_is_no_listing(content: bytes) -> None:
    assert read_feed_or_sitemap(content, f"{SITE}/feed.xml", "application/rss+xml") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fri, 03 May 2024 08:57:00 MEST", "2024-05-03T08:57:00+02:00"),
        ("Fri, 3 May 2024 08:57:00+0900", "2024-05-03T08:57:00+09:00"),
        ("Fri, 03 May 2024 08:57:00 CST", "2024-05-03T08:57:00"),
        ("May 3, 2024 1:18 PM", "2024-05-03T13:18:00"),
        ("2024-05-03T08:57:00.123-07:00", "2024-05-03T08:57:00-07:00"),
        ("2024/5/3", "2024-05-03"),
        ("3 Mai 24", "2024-05-03"),
        ("Fri, 03 May 2024 10:00 -0500", "2024-05-03T10:00:00-05:00"),
        *[(text, None) for text in ("03/05/2024", "2024-02-31", "1970-01-01T00:00:00Z")],
    ],
)
def test_dates(text: str, expected: str | None) -> None:
    when = parse_feed_date(text)
    assert (when and when.iso) == expected


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([RSS, ATOM, sitemap(3), f"{SITE}/a\n", '{"items": [{"url": "/a"}]}']),
    st.integers(0, 900),
    st.integers(0, 20),
    st.binary(max_size=12),
    st.booleans(),
)
def test_any_bytes_can_be_read(text: str, at: int, cut: int, noise: bytes, packed: bool) -> None:
    content = gzip.compress(text.encode(), mtime=0) if packed else text.encode()
    listing = read_feed_or_sitemap(content[:at] + noise + content[at + cut :], f"{SITE}/f")
    assert listing is None or all(clean_url(link.url) == link.url for link in listing.links)


@pytest.mark.parametrize(
    "entry",
    [
        "<dc:creator><![CDATA[Mara Holm]]></dc:creator>",
        "<author>mara@news.example (Mara Holm)</author><author>desk@news.example</author>",
        "<author><name>Mara Holm</name><uri>/mara</uri></author>",
    ],
)
def test_an_entry_gives_its_title_and_author_as_plain_text(entry: str) -> None:
    title = "<title>Q &amp; A: &lt;b&gt;fares&lt;/b&gt;</title>"
    [link] = read(f"<rss><item>{title}<link>{SITE}/a/1</link>{entry}</item></rss>").links
    assert link.labels == Labels("Q & A: fares", "Mara Holm")
