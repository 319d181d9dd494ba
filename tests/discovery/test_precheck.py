from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.discovery.precheck import Precheck, Verdict, precheck
from newscrawl.extraction.page_source import PageSource
from tests.support.story_pages import FETCHED, HEADLINE, SENTENCES, json_ld, meta, prose, story

URL = "https://example.com/local/ferry-fares"
STATED = meta("article:published_time", "2024-05-03T09:15:00+02:00")


def look(html: str, url: str = URL, timezone: str | None = None) -> Precheck:
    return precheck(PageSource(html.encode(errors="surrogatepass")), url, FETCHED, timezone)


@pytest.mark.parametrize(
    ("html", "timezone", "latest"),
    [
        (story(head=STATED), None, "2024-05-03T09:15+02:00"),
        (story(head=json_ld(datePublished="2024-05-03T09:15Z")), None, "2024-05-03T09:15Z"),
        (story('<time datetime="2024-05-03T09:15Z">Friday</time>'), None, "2024-05-03T09:15Z"),
        (story("<p>3 May 2024</p>"), "Europe/Berlin", "2024-05-03T23:59:59+02:00"),
        (story("<p>3 May 2024</p>"), None, "2024-05-03T23:59:59-12:00"),
        (story("<p>03/04/2024</p>"), "UTC", "2024-04-03T23:59:59Z"),
        (story("<p>2024年5月3日 09:15</p>", language="zh"), "Asia/Shanghai", "2024-05-03T09:15+08"),
        (story(head=json_ld(datePublished="2024-05-03T00:00Z")), "UTC", "2024-05-03T23:59:59Z"),
        (
            story(
                "<p>3 May 2024</p>",
                headline="The great flood of 14 June 2019 and what the harbour learnt from it",
            ),
            "UTC",
            "2024-05-03T23:59:59Z",
        ),
        (
            f"<title>{HEADLINE}</title><h2>{HEADLINE}</h2><font>3 May 2024</font><div>"
            + f"{SENTENCES['en']}<br><br>" * 3,
            "UTC",
            "2024-05-03T23:59:59Z",
        ),
    ],
)
def test_a_story_is_dated_as_late_as_it_can_be(
    html: str, timezone: str | None, latest: str
) -> None:
    seen = look(html, timezone=timezone)
    assert (seen.verdict, seen.published) == (
        Verdict.STORY,
        datetime.fromisoformat(latest).timestamp(),
    )


@pytest.mark.parametrize(
    "html",
    [
        story("<p>3 hours ago</p><p>The quay in 2019: 2 June 2019</p>"),
        story("<p>Photo: 2 June 2019</p>"),
        story("<figure><figcaption>The quay, 2 June 2019</figcaption></figure>"),
        story("<p>The bridge shut on 2 June 2019.</p>"),
        story(head=json_ld(datePublished="1970-01-01T00:00:00Z")),
        story(
            below='<aside><a href="/1">Lock shuts</a><time datetime="2019-06-02"></time></aside>'
        ),
    ],
)
def test_a_fresh_story_never_looks_old(html: str) -> None:
    assert look(html).published is None


def teasers(form: str) -> str:
    title = '<a href="/news/1">Lock keepers vote on a new rota for the summer</a>'
    return form.format(title=title, date="3 May 2024", summary=SENTENCES["en"]) * 8


LISTS = [
    "<article><h2>{title}</h2><time datetime=2024-05-03>{date}</time><p>{summary}</p></article>",
    "<li><span>{date}</span> {title}<p>{summary}</p></li>",
    "<div><div>{date}</div><p>{summary}</p>{title}</div>",
    "<p>{date} {title} {summary}</p>",
    "<div><h3>{title}</h3><p>{date}</p><p>{summary}</p><p>{summary}</p></div>",
    "{date}<br>{title}<br>{summary}<br><br>",
]
NAMES = ["Local", "Tag: ferries", "Stories from 3 May 2024", "News from the harbour and the coast"]


@pytest.mark.parametrize("form", LISTS)
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("head", ["", STATED, meta("og:type", "article")])
@pytest.mark.parametrize("introduction", ["", prose("en", 2)])
def test_a_listing_is_never_a_story(form: str, name: str, head: str, introduction: str) -> None:
    html = f"<head><title>{name}</title>{head}</head><h1>{name}</h1>{introduction}{teasers(form)}"
    if not (head == STATED and introduction):  # then only its length tells it from a brief
        assert look(html).verdict is Verdict.UNSURE
    assert (
        look(html.replace(STATED, ""), "https://example.com/2024/05/03/").verdict is Verdict.UNSURE
    )


@pytest.mark.parametrize(
    "html",
    [
        story(headline="About the Harbour Courier", head=STATED),
        story("<p>3 May 2024</p>", headline="Privacy policy", title="Privacy policy | Courier"),
        story("<p>Last updated 3 May 2024</p>", headline="What we promise to all our readers"),
        story(headline="Serving the coast since 1901", above="<div>Saturday, 4 May 2024</div>"),
    ],
)
def test_a_static_page_is_never_a_story(html: str) -> None:
    assert look(html).verdict is Verdict.UNSURE


def test_the_fingerprint_follows_the_story_and_not_its_surroundings() -> None:
    first = story(head=STATED, below='<a href="/1;jsessionid=1">Lock keepers vote on a rota</a>')
    second = story(
        head=STATED, below='<a href="/2;jsessionid=2">The quay reopens</a><p>12 views</p>'
    )
    assert look(first).fingerprint == look(second, f"{URL}-again").fingerprint
    for old, new in (("dredged", "widened"), ("spring", "autumn"), ("05-03", "05-02")):
        assert look(first).fingerprint != look(first.replace(old, new)).fingerprint


@pytest.mark.parametrize(
    ("html", "is_shell"),
    [
        ('<title>Courier</title><div id="app"></div><script src="/app.js"></script>', True),
        (f"<noscript>{prose()}</noscript><script>show('{SENTENCES['en']}')</script>", True),
        (f"<div id=app></div><script>app.innerHTML = `{story(head=STATED)}`</script>", True),
        (story(head="<script>count()</script>"), False),
        ("<script>count()</script>" + '<a href="/1">Local</a>' * 3, False),
        ("", False),
    ],
)
def test_script_shells(html: str, is_shell: bool) -> None:
    assert look(html).script_shell is is_shell


MARKUP = [
    *(
        "<title>",
        "</title>",
        "<h1>",
        "</h1>",
        "<p>",
        "</p>",
        "<a ",
        "</a>",
        "<script>",
        "<!--",
        "<",
    ),
    *(
        ">",
        "</head>",
        STATED,
        '"datePublished":"',
        "<time ",
        "3 May 2024",
        "\ud800",
        HEADLINE,
        prose(),
    ),
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=16).map("".join))
def test_only_a_story_has_a_date_whatever_the_markup(html: str) -> None:
    seen = look(html)
    assert seen.verdict is Verdict.STORY or seen.published is None


def test_links_without_prose_are_a_hub_only_under_a_hub_s_url() -> None:
    html = "".join(f'<a href="/news/{number}.html">Ferry {number}</a>' for number in range(9))
    assert look(html, "https://example.com/world/").verdict is Verdict.HUB
    assert look(html, "https://example.com/2024/05/03/ferry").verdict is Verdict.UNSURE
    assert look("<h1>World</h1>", "https://example.com/world/").verdict is Verdict.UNSURE
