import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.discovery import links
from newscrawl.discovery.canonical import canonical_on_own_domain
from newscrawl.discovery.links import FoundLinks, LinkFinder
from newscrawl.discovery.story_parts import StoryPart, story_part
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Reason
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site

SITE = "https://news.example"
SCOPE = Scope(Site("news", (f"{SITE}/",)))


def find(html: str, path: str = "/") -> FoundLinks:
    return LinkFinder().find(PageSource(html.encode()), SITE + path, SCOPE)


def anchors(labels: dict[str, str]) -> str:
    return "".join(f'<a href="{path}">{label}</a>' for path, label in labels.items())


def kinds(found: FoundLinks) -> dict[str, Kind]:
    return {link.url.removeprefix(SITE): link.kind for link in found.links}


def place(path: str, html: str) -> StoryPart:
    story, part, parts, canonical = story_part(SITE + path, find(html, path), SCOPE)
    parts = [url.removeprefix(SITE) for url in parts.values()]
    return StoryPart(
        story.removeprefix(SITE), part, parts, canonical and canonical.removeprefix(SITE)
    )


def test_a_bad_link_costs_only_itself_and_the_base_holds() -> None:
    found = find(
        '<base href="/"><a href="http://[broken"><a href="http://x:port/">'
        '<a href=" en/news/4824.html "><a href="https://casino.example/"><a href="/a.pdf">',
        "/en/city/page/2",
    )
    assert kinds(found) == {"/en/news/4824.html": Kind.ARTICLE}
    assert found.dropped == {Reason.BAD_URL: 2, Reason.WHITELIST: 1, Reason.ATTACHMENT: 1}


def test_markup_is_read_as_a_browser_reads_it() -> None:
    found = find("""
        <A data-href="/no" title="a > b href='/no'" HREF = '/a/1?utm_source=x'>one</A>
        <a\nhref=/show?id=2&copy=1&amp;x=&#49;>two<area href="/a/3">
        <!-- <a href="/commented"> --><script>'<a href="/scripted">'</script>
        <a href="#top"><a href="mailto:a@b.example"><a href="/a/1#more"><a name="x"></a>
        <link rel="stylesheet" href="/style"><article href="/no">
    """)
    assert list(kinds(found)) == ["/a/1", "/show?id=2&copy=1&x=1", "/a/3"]
    assert found.dropped == {}


def test_the_best_anchor_of_a_link_decides() -> None:
    html = '<a href="/world/ferry"><img src=x></a><a href="/world/ferry"><h2>{}</h2></a>'
    assert kinds(find(html.format("Ferry"))) == {"/world/ferry": Kind.HUB}
    assert kinds(find(html.format("Ferry fares will rise in May"))) == {
        "/world/ferry": Kind.ARTICLE
    }


def test_feeds_but_not_comment_feeds() -> None:
    declared = '<link rel="alternate" type="application/rss+xml" href="{}">'
    html = "".join(map(declared.format, ["/latest", "/comments/feed/", "/2024/05/ferry/feed/"]))
    found = kinds(find(html + anchors({"/world.rss": "World", "/feeds/all": "RSS"})))
    feeds = [path for path, kind in found.items() if kind is Kind.FEED]
    assert feeds == ["/latest", "/world.rss", "/feeds/all"]


def feed_link(href: str, form: str = "rss+xml") -> str:
    return f'<link rel="alternate" type="application/{form}" href="{href}">'


def test_a_listing_in_several_formats_is_one_feed() -> None:
    html = feed_link("/feed/") + feed_link("/feed/atom/", "atom+xml") + feed_link("/sport/feed/")
    html += feed_link("/feed/json", "feed+json") + feed_link("/local.atom", "atom+xml")
    feeds = [link.url.removeprefix(SITE) for link in find(html).links if not link.spare]
    assert feeds == ["/feed/", "/sport/feed/", "/local.atom"]


def test_a_feed_on_another_domain_counts_only_where_the_head_declares_it() -> None:
    found = find(
        feed_link("https://cdn.example/a") + anchors({"https://rival.example/feed": "RSS"})
    )
    assert kinds(found) == {"https://cdn.example/a": Kind.FEED}
    assert found.dropped == {Reason.WHITELIST: 1}


def test_comment_feeds_in_any_permalink_style() -> None:
    html = "".join(map(feed_link, ["/?feed=rss2&amp;p=7", "/?feed=comments-rss2", "/ferry/feed/"]))
    post = find(f'{html}<link rel="shortlink" href="/?p=7">', "/ferry/")
    assert list(kinds(post).values()) == [Kind.OTHER] * 3
    assert kinds(find(html, "/ferry/"))["/ferry/feed/"] is Kind.FEED


@pytest.mark.parametrize(
    ("root", "listing"),
    [
        ("/blog/wp-json/", "/blog/wp-json/wp/v2/posts?per_page=100&"),
        ("/index.php?rest_route=/", "/index.php?rest_route=/wp/v2/posts&per_page=100&"),
    ],
)
def test_the_api_of_wordpress_leads_to_its_posts(root: str, listing: str) -> None:
    (link,) = find(f'<link rel="https://api.w.org/" href="{root}">').links
    assert link.kind is Kind.FEED
    assert link.url.startswith(SITE + listing)


@pytest.mark.parametrize(
    ("path", "rel", "picture", "kind"),
    [
        ("/2024/05/ferry/boat/", "", 'src="/up/1.png" class="wp-image-4"', Kind.OTHER),
        ("/2024/05/ferry/boat/", "", 'src="/up/Boat-300x200.png"', Kind.OTHER),
        ("/the-boat-at-dawn/", "attachment wp-att-4", 'src="/up/1.png"', Kind.OTHER),
        ("/2024/05/03/ferry/", "", 'src="/up/ferry.png" class="wp-image-4"', Kind.ARTICLE),
        ("/story/88412/ferry", "", 'src="/up/1.png"', Kind.ARTICLE),
    ],
)
def test_the_page_of_a_picture_is_no_story(path: str, rel: str, picture: str, kind: Kind) -> None:
    assert kinds(find(f'<a href="{path}" rel="{rel}"><img {picture}></a>')) == {path: kind}


def test_a_headline_makes_a_story_of_what_ends_like_a_file() -> None:
    labels = {
        "/tech/the-trouble-with.pdf": "The trouble with the world's dullest format",
        "/council/minutes-of-the-meeting.pdf": "Minutes of the meeting of 3 May (PDF, 2 MB)",
        "/council/agenda-for-the-meeting.pdf": "Agenda",
        "/report.pdf": "The harbour board's report on the ferries",
    }
    found = find(anchors(labels))
    assert kinds(found) == {"/tech/the-trouble-with.pdf": Kind.ARTICLE}
    assert found.dropped == {Reason.ATTACHMENT: 3}


def test_different_headlines_show_that_a_removed_parameter_matters() -> None:
    texts = ["Ferry fares will rise in May", "The library is to close for good", "Fog"]
    stories = {f"/read?utm_source=home&spm={n}": text for n, text in enumerate(texts)}
    assert kinds(find(anchors(stories))) == {f"/read?spm={n}": Kind.ARTICLE for n in range(3)}
    one_story = {f"/2024/05/ferry?spm={n}": text for n, text in enumerate(texts)}
    assert list(kinds(find(anchors(one_story)))) == ["/2024/05/ferry"]
    buttons = {f"/ferry/?share={to}": f"Click here to share this by {to}" for to in ("mail", "tw")}
    assert list(kinds(find(anchors(buttons)))) == ["/ferry/"]


def test_stories_that_only_a_fragment_names_are_counted() -> None:
    found = find(anchors({"#!/story/1": "", "/app#/story/2": "", "#top": "", "/app#!": ""}))
    assert (list(kinds(found)), found.dropped) == (["/app"], {Reason.BAD_URL: 2})


def test_what_is_cached_holds_only_where_it_is_true(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(links, "MAX_CACHED_TAGS", 8)
    finder, html = LinkFinder(), anchors({"/a/1": "", "/w/": "", "2.html": "", "?id=3": ""})
    pages = [f"{SITE}/x/one", f"{SITE}/x/two", f"{SITE}/y/", "https://m.news.example/x/one"]
    pages.insert(0, "https://shop.news.example/")
    for scope in (SCOPE, Scope(Site("strict", (f"{SITE}/",), exclude=("/a/",)))):
        for page in pages * 2:
            assert finder.find(PageSource(html.encode()), page, scope) == LinkFinder().find(
                PageSource(html.encode()), page, scope
            )


def test_links_beyond_the_limit_are_counted(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(links, "MAX_LINKS", 3)
    found = find(anchors({f"/a/{n}": "" for n in range(5)}))
    assert (len(found.links), found.dropped) == (3, {Reason.TOO_MANY_LINKS: 2})


@pytest.mark.parametrize(
    ("path", "pager", "following"),
    [
        ("/", {"/page/2": "2", "/page/3": "3", "/page/90": "Last"}, "/page/2"),
        ("/w/?page=2", {"/w/": "1", "/w/?page=3": "3", "/w/?page=4": "4"}, "/w/?page=3"),
        ("/w/", {"/w/2": "2", "/w/3": "3"}, "/w/2"),
        ("/w/index.html", {"/w/index_1.html": "下一页"}, "/w/index_1.html"),
        ("/w/", {"/w/?offset=20": "Older stories"}, "/w/?offset=20"),
        ("/w/", {"/w/?after=abc": "»"}, "/w/?after=abc"),
        ("/w/", {"/w/page/2": "More"}, "/w/page/2"),
        ("/", {"/index4.html": "&Rang;", "/index2.html": "&rang;"}, "/index2.html"),
        ("/index2.html", {"/index.html": "&lang;", "/index3.html": "&rang;"}, "/index3.html"),
        ("/tag/ferry.html", {"/tag/ferry2.html": "&rang;"}, "/tag/ferry2.html"),
        ("/a/17", {"/a/18": "Next"}, None),
        ("/news/17", {"/news/18": "Next"}, None),
        ("/2024/05/03/ferry", {"/news/": "More news"}, None),
        ("/events/2031/05", {"/events/2031/06": "Next"}, None),
        ("/calendar?m=5", {"/calendar?m=6": "»"}, None),
    ],
)
def test_the_next_page(path: str, pager: dict[str, str], following: str | None) -> None:
    found = find(anchors(pager), path)
    marked = [(link.url, link.kind) for link in found.links if link.next_page]
    assert marked == ([(SITE + following, Kind.HUB)] if following else [])
    assert found.links[-1].url == SITE + (following or list(pager)[-1])


def test_later_pages_stay_when_the_next_one_is_missing() -> None:
    assert list(kinds(find(anchors({"/page/5": "5", "/page/9": "9"})))) == ["/page/5", "/page/9"]


@pytest.mark.parametrize(
    ("content", "text", "target"),
    [
        ("0; URL='/news/4823.html'", "Moved", f"{SITE}/news/4823.html"),
        ("300", "", None),
        ("0;url=/", "", None),
        ("5; url=/elsewhere", "A whole story. " * 50, None),
    ],
)
def test_only_a_forwarding_page_forwards(content: str, text: str, target: str | None) -> None:
    assert find(f'<meta content="{content}" http-equiv="Refresh"><p>{text}').refresh == target


@pytest.mark.parametrize(
    ("path", "canonical", "trusted"),
    [
        ("/?p=12", "/2024/05/ferry-fares-rise", True),
        ("/story/8841/old-slug", "/story/8841/new-slug", True),
        ("/story/8841/any-slug", "/story/8841", True),
        ("/amp/a/17", "/a/17", True),
        ("/a/17?print=1", "/a/17", True),
        ("/show?id=7&view=wide", "/show?id=7", True),
        ("/latest/ferry-fares-rise", "/world/ferry-fares-rise", True),
        ("/a/17", "/", False),
        ("/a/17", "/world/", False),
        ("/a/17", "/a/18", False),
        ("/a/17", "//rival.example/a/17", False),
        ("/show.html?id=7", "/show.html", False),
        ("/show.html?id=7", "/show.html?id=8", False),
        ("/read-the-latest-news.php?key=7", "/read-the-latest-news.php", False),
        ("/2024/05/03/ferry-fares-rise", "/2024/05/03/bridge-is-shut", False),
        ("/2024/05/03/weather-for-today", "/2024/05/02/weather-for-today", False),
        ("/ferry-fares-rise-2", "/ferry-fares-rise", False),
        ("/p/kqzvbwxt", "/p/a81bc9de", False),
        ("/world/ferry-fares-rise-17", "/sport/bridge-is-shut-18", False),
    ],
)
def test_canonical(path: str, canonical: str, trusted: bool) -> None:
    html = f'<link rel="canonical" href="{canonical}">'
    assert place(path, html) == StoryPart(path, 1, [], canonical if trusted else None)


def test_a_canonical_link_without_a_scheme_is_no_claim() -> None:
    path = "/business/ferry-fares-rise.html"
    html = f'<link rel="canonical" href="{SITE.partition("://")[2]}{path}">'
    assert place(path, html).canonical is None


def test_a_translation_is_no_copy_of_its_original() -> None:
    english, german = "/business/ferry-deal-4826.html", "/de/business/ferry-deal-4826.html"
    html = f"""<link rel="canonical" href="{english}">
        <link rel="alternate" hreflang="en" href="{english}">
        <link rel="alternate" hreflang="de" href="{german}">"""
    assert place(german, html).canonical is None
    assert place(f"/amp{english}", html).canonical == english


@pytest.mark.parametrize(
    "paths",
    [
        ["/a/4821.html", "/a/4821_2.html", "/a/4821_3.html"],
        ["/a/4821.html", "/a/4821_1.html", "/a/4821_2.html"],
        ["/a/4821_1.html", "/a/4821_2.html", "/a/4821_3.html"],
        ["/show?id=7", "/show?id=7&page=2", "/show?id=7&page=3"],
        ["/?p=46", "/?p=46&page=2", "/?p=46&page=3"],
        ["/ferry-fares/", "/ferry-fares/2/", "/ferry-fares/3/"],
        ["/2024/05/ferry/", "/2024/05/ferry/2/", "/2024/05/ferry/3/"],
    ],
)
def test_every_part_finds_its_story(paths: list[str]) -> None:
    for number, path in enumerate(paths, 1):
        others = {other: str(n) for n, other in enumerate(paths, 1) if other != path}
        html = f'<link rel="canonical" href="{path}">{anchors(others)}'
        assert place(path, html) == StoryPart(paths[0], number, list(others))


@pytest.mark.parametrize("label", ["下一页", "Next page", "Next"])
def test_a_pager_without_numbers_is_enough(label: str) -> None:
    first, second, third = "/a/4821.html", "/a/4821_2.html", "/a/4821_3.html"
    assert place(first, anchors({second: label})) == StoryPart(first, 1, [second])
    assert place(second, anchors({third: label})) == StoryPart(first, 2, [first, third])
    assert place(third, anchors({second: "Previous"})) == StoryPart(first, 3, [first, second])


@pytest.mark.parametrize(
    ("path", "pager"),
    [
        ("/a/17", {"/a/16": "Previous", "/a/18": "Next"}),
        ("/news/2", {"/news/1": "1", "/news/3": "3"}),
        ("/a/20240503_2.html", {"/a/20240503_3.html": "Next"}),
        ("/2024/05/03/2", {"/2024/05/03/3": "Next page"}),
        ("/ferry-fares-rise", {"/ferry-fares-rise-2": "Next"}),
        ("/index.php?page=17", {"/index.php?page=18": "Next"}),
        ("/a/4821_2.html", {"/a/4821_3.html": "Next story"}),
    ],
)
def test_neighbouring_stories_are_not_parts(path: str, pager: dict[str, str]) -> None:
    assert place(path, anchors(pager)) == StoryPart(path, 1, [])


@pytest.mark.parametrize("unit", ["<a ", '<a href="', "<a x='", "<!--", "<meta ", "<a href=x><b>"])
def test_a_megabyte_of_unfinished_markup_is_read(unit: str) -> None:
    assert "/a/1" in kinds(find('<a href="/a/1">one</a>' + unit * (1_000_000 // len(unit))))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [
                *("<a href=", "<link rel=canonical href=", "<base href=", " rel=next", "</a>"),
                *("<meta http-equiv=refresh content=0;", "/a/4821", "_2", "?page=", "&#x", "&#9"),
                *"<>\"'/2 ",
            ]
        )
        | st.text(max_size=3)
    )
)
def test_any_markup_can_be_read(pieces: list[str]) -> None:
    found = find("".join(pieces), "/a/4821_2")
    assert all(SCOPE.refusal(link.url, link.kind) is None for link in found.links)
    assert story_part(f"{SITE}/a/4821_2", found, SCOPE).part >= 1


@pytest.mark.parametrize(
    ("head", "path"),
    [
        ('<link href="/a/2" REL="Canonical">', "/a/2"),
        ('<base href="/b/"><link rel=canonical href=2>', "/b/2"),
        ('<!-- <link rel="canonical" href="/no"> --><link rel="canonical" href="/a/2">', "/a/2"),
        ('<link rel="canonical" href="{{ url }}"><link rel="canonical" href="#">', None),
        ('<link rel="stylesheet" href="/canonical.css">', None),
        ('<link rel="canonical" href="https://wire.example/a/2">', None),
    ],
)
def test_the_canonical_link(head: str, path: str | None) -> None:
    found = canonical_on_own_domain(PageSource(head.encode()), "https://news.example/a/1")
    assert found == (path and f"https://news.example{path}")


@pytest.mark.parametrize("label", ["Older entries", "Next", "Load older updates"])
def test_a_live_blog_is_followed_by_its_cursor(label: str) -> None:
    path = "/world/live/2024/may/03/storm-reaches-the-coast"
    second, third = (f"{path}?page=with:block-{name}" for name in ("66a1", "65f0"))
    assert place(path, anchors({second: label})) == (path, 1, [second], None)
    found = find(anchors({path: "Previous", third: label}), second)
    position = story_part(SITE + second, found, SCOPE, (SITE + path, 2))
    assert position == (SITE + path, 2, {3: SITE + third}, None)


def test_only_a_live_blog_has_older_entries() -> None:
    path = "/world/storm-reaches-the-coast"
    link = anchors({f"{path}?before=66a1": "Older posts"})
    declared = '<script type="application/ld+json">{"@type": "LiveBlogPosting"}</script>'
    assert not place(path, link).parts
    assert place(path, declared + link).parts == [f"{path}?before=66a1"]
