import gc
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.extraction.article import VERSION, Reading, extract, extract_story, extractor_version
from newscrawl.extraction.render import is_pager
from newscrawl.extraction.templates import template_for
from newscrawl.records import Page
from newscrawl.settings import Rule
from newscrawl.sites.site import Site, Template
from newscrawl.urls.clean import story_id
from tests.support.story_text import HEAD, HEADLINE, MENU, STORY, TEXT, in_paragraphs

URL = "https://www.courier.example/world/europe/48101.html"
PLAIN_SITE = Site("courier", ("https://www.courier.example/",))
PAGE = f"""<meta name="desk" content="Transport">{HEAD}
    <p class="by">By Ines Marsh and Ola Brandt</p>
    <span class="when">03.05.2024 09:15</span><div class="text">{TEXT}</div>
    <table id="facts"><tr><td>Fare</td><td>4.20</td></tr></table><h5>Sale &amp; return</h5>
    <time datetime="2024-05-01T08:00:00+02:00">Wednesday</time><img src="/boat.jpg">"""


def stored(html: str, part: int = 1) -> Page:
    return Page(
        url=URL,
        final_url=URL,
        site="courier",
        status=200,
        headers={"content-type": "text/html"},
        fetched="2024-05-04T06:00:00+00:00",
        content=html.encode(),
        story_url=URL,
        part=part,
    )


def site_with(*templates: Template, timezone: str | None = None) -> Site:
    return Site("courier", PLAIN_SITE.start, templates=templates, timezone=timezone)


def read_with(html: str = PAGE, **rules: Rule) -> Reading:
    return extract_story([stored(html)], site_with(Template("", rules), timezone="Asia/Seoul"))


def test_a_stored_page_gives_the_same_story_as_the_library_call() -> None:
    article = extract_story([stored(PAGE)], PLAIN_SITE).article
    assert (article.id, article.url, article.site) == (story_id(URL), URL, "courier")
    assert replace(article, site=None, fetched=None) == extract(PAGE, f"{URL}?utm_source=x")


def test_the_charset_of_the_header_is_used() -> None:
    page = replace(
        stored(""),
        content="<h1>Łódź</h1>".encode("iso-8859-2"),
        headers={"content-type": "text/html; charset=iso-8859-2"},
    )
    assert extract_story([page], None).article.title == "Łódź"


def test_parts_are_joined_in_order_without_what_each_repeats() -> None:
    standfirst = "The harbour board says that it had no choice, but islanders are not convinced."
    pages = [
        stored(
            f'{MENU}{HEAD}<div><p class="lead">{standfirst}</p>{in_paragraphs(texts)}'
            f'<p>Page {part} of 3 <a href="?page=2">Next</a></p></div>',
            part,
        )
        for part, texts in ((3, STORY[3:]), (1, STORY[:2]), (2, STORY[2:3]))
    ]
    article = extract_story(pages, PLAIN_SITE).article
    assert article.title == HEADLINE
    assert article.body.split("\n\n") == [standfirst, *STORY]


@pytest.mark.parametrize("failed", [1, 2])
def test_an_error_page_is_no_part_of_a_story(failed: int) -> None:
    error = "<h1>Error</h1><p>An error occurred. Please try again later.</p>"
    pages = [stored(error if part == failed else HEAD + TEXT, part) for part in (1, 2)]
    article = extract_story(pages, PLAIN_SITE).article
    assert (article.title, article.body.split("\n\n")) == (HEADLINE, STORY)


def test_pagers_are_told_from_short_lines() -> None:
    assert all(map(is_pager, ["1 2 3", "上一页 [1] [2] 下一页", "Page 2 of 3", "2/3", "Next »"]))
    assert not any(map(is_pager, ["2024", "3 - 1", "First.", "Next of kin", "From 2019"]))


@pytest.mark.parametrize(
    ("field", "rule", "expected"),
    [
        ("title", Rule(css="h5"), "Sale & return"),
        ("title", Rule(regex="<h5>(.*?)</h5>"), "Sale & return"),
        ("title", Rule(xpath="//h5/text()"), "Sale & return"),
        ("title", Rule(xpath="//*[re:test(name(), '^h[4-6]$')]"), "Sale & return"),
        ("body", Rule(css="div.text, div.text p"), "\n\n".join(STORY)),
        ("body", Rule(xpath="//div/p[position() < 3]"), "\n\n".join(STORY[:2])),
        ("body", Rule(regex='(?s)<div class="text">(.*?)</div>'), "\n\n".join(STORY)),
        ("authors", Rule(css=".by"), ["Ines Marsh", "Ola Brandt"]),
        ("published", Rule(css=".when"), "2024-05-03T09:15:00+09:00"),
        ("published", Rule(css="time"), "2024-05-01T08:00:00+02:00"),
        ("section", Rule(css="meta[name=desk]"), "Transport"),
        ("image", Rule(xpath="//img/@src"), "https://www.courier.example/boat.jpg"),
    ],
)
def test_a_rule_overrules_the_generic_reading(field: str, rule: Rule, expected: object) -> None:
    article, hits, misses, _ = read_with(**{field: rule})
    assert (getattr(article, field), hits, misses) == (expected, [field], [])


def test_fields_of_ones_own_go_under_extra() -> None:
    article, _, misses, _ = read_with(
        fare=Rule(css="#facts > tbody > tr > td:last-child"),
        rows=Rule(xpath="count(//table/tr)"),
        url=Rule(regex=r"<td>(\d\.\d0)"),
        ticker=Rule(css=".ticker"),
    )
    assert article.extra == {"fare": "4.20", "rows": "1", "url": "4.20", "ticker": None}
    assert (article.url, misses) == (URL, ["ticker"])


def test_a_rule_that_finds_nothing_usable_falls_back_and_is_counted() -> None:
    article, hits, misses, _ = read_with(body=Rule(css=".gone"), published=Rule(css="h5"))
    assert (hits, misses) == ([], ["body", "published"])
    assert replace(article, extractor="") == replace(read_with().article, extractor="")


def test_a_body_rule_that_matches_makes_an_article() -> None:
    html = "<h1>Contact</h1><div>Made at last.</div>"
    assert not read_with(html, title=Rule(css="h1")).article.is_article
    assert read_with(html, body=Rule(css="div")).article.is_article


def test_a_body_rule_does_not_make_an_error_page_an_article() -> None:
    html = "<div>An error occurred. Please try again later.</div>"
    assert not read_with(html, body=Rule(css="div")).article.is_article


def test_a_channel_without_a_port_covers_every_port() -> None:
    template = Template("courier.example/world/", {})
    assert template_for("https://courier.example:8443/world/1", [template]) is template


def test_the_garbage_collector_is_left_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(gc, "disable", lambda: pytest.fail("another thread may never undo this"))
    assert extract(PAGE).is_article


@pytest.mark.parametrize(
    ("channels", "winner"),
    [
        (["", "courier.example/world/", "courier.example/world/europe/", "/world/"], 2),
        (["courier.example/", "/world/", "courier.example/sport/long/name/"], 1),
        (["other.example/world/", "", "courier.ex"], 1),
    ],
)
def test_the_longest_channel_wins(channels: list[str], winner: int) -> None:
    templates = (
        Template(channel, {"n": Rule(xpath=f"string({number})")})
        for number, channel in enumerate(channels)
    )
    assert extract_story([stored(PAGE)], site_with(*templates)).article.extra == {"n": str(winner)}


def test_the_stamp_changes_with_what_changes_articles_and_with_nothing_else() -> None:
    title, body = {"title": Rule(css="h1")}, {"body": Rule(css="div")}
    assert (
        extractor_version(None)
        == extractor_version(PLAIN_SITE)
        == extractor_version(Site("other", (), priority=9))
        == VERSION
    )
    assert extractor_version(site_with(Template("", title | body))) == extractor_version(
        site_with(Template("", body | title))
    )
    sites = [
        site_with(Template("", title)),
        site_with(Template("", body)),
        site_with(timezone="UTC"),
    ]
    assert len({VERSION, *map(extractor_version, sites)}) == 4


FRAGMENTS = [
    *(HEAD, TEXT, MENU, "<p>", "</p>", "<table><td>", "<a href='http://['>", "</a>", "<ul><li>"),
    *("<br>", "<frameset>", "<svg>", "<time>", "<nav>", "<div hidden>", "<title>", "\0", "\ud800"),
    *("<script>", "</script>", '{"articleBody":"\\ud800 word. ', '"}', "[" * 2000, "x", "&#x200b;"),
    '<script type="application/ld+json">{"@type":[{}],"articleBody":7,"wordCount":"²"}</script>',
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.binary() | st.lists(st.sampled_from(FRAGMENTS) | st.text(), max_size=14).map("".join),
    st.sampled_from([None, "", "not a url", "http://[", URL]),
)
def test_any_page_has_a_reading(html: bytes | str, url: str | None) -> None:
    article = extract(html, url)
    assert article == extract(html, url)
    assert article.body.encode().decode() == article.body
    assert article.body or not article.is_article


def test_memory_does_not_follow_the_pages() -> None:
    def read(number: int) -> None:
        extract(f'{HEAD}<div class="c{number}" title="{"x" * 200_000}">{TEXT}</div>', URL)

    read(0)
    tracemalloc.start()
    try:
        for number in range(50):
            read(number)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1_000_000
