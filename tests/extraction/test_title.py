import pytest

from newscrawl.extraction.document import Document
from tests.support.story_pages import (
    CHINESE_HEADLINE,
    HEADLINE,
    json_ld,
    meta,
    metadata,
    prose,
    story,
)

SITE = meta("og:site_name", "Harbour Courier")


@pytest.mark.parametrize(
    "html",
    [
        f"<h1>{HEADLINE}</h1>{prose()}",
        f"<h2>{HEADLINE}</h2>{prose()}<h3>What comes next</h3>{prose()}",
        f"<title>{HEADLINE} | Local | Harbour Courier</title>{prose()}",
        f"<title>Harbour Courier - {HEADLINE}</title>{SITE}{prose()}",
        "<title>Harbour Courier</title><h1><a href=/>Harbour Courier</a></h1>"
        f"<h2>{HEADLINE}</h2>{prose()}",
        f"<title>Harbour Courier</title><h1>{HEADLINE}</h1>{prose()}",
        f"<title>{HEADLINE} - Courier</title><h1>Local news</h1><div>{HEADLINE}</div>{prose()}",
        f"<title>{HEADLINE} - Harbour Courier</title><h1>Harbour Courier</h1>"
        f"<h2>{HEADLINE}</h2>{prose()}",
        story(title=f"{HEADLINE} - Harbour Courier"),
        story(title="Why the ferry fares rise, and by how much | Harbour Courier"),
        story(above='<h1 class="logo"><a href="/">Harbour Courier</a></h1>'),
        story(below="<aside><h1>Sign up to our morning newsletter today</h1></aside>"),
        story(headline=f"<span>Transport</span><span>{HEADLINE}</span>", title=HEADLINE),
        story(headline=HEADLINE.replace(" as", "<br>as"), title=HEADLINE),
        story(headline=HEADLINE.replace("harbour", "har&shy;bour")),
        meta("og:title", f"{HEADLINE} | Harbour Courier") + SITE + prose(),
    ],
)
def test_the_headline_comes_without_the_site(html: str) -> None:
    assert metadata(html).title == HEADLINE


@pytest.mark.parametrize(
    "suffix", ["_新闻频道_海港网", "|渡轮|港口_海港新闻", "-股票频道-海港网", "海港网评论"]
)
@pytest.mark.parametrize("tag", ["h1", "h2", "div"])
def test_chinese_titles_have_no_spaces_around_their_suffixes(suffix: str, tag: str) -> None:
    html = (
        f"<title>{CHINESE_HEADLINE}{suffix}</title><{tag}>{CHINESE_HEADLINE}</{tag}>{prose('zh')}"
    )
    assert metadata(html).title == CHINESE_HEADLINE


@pytest.mark.parametrize(
    "headline", ["Fares - and tempers - rise", "Live | Ferry strike", "观察｜渡轮为何涨价", "Gale"]
)
def test_a_headline_keeps_its_own_separators(headline: str) -> None:
    assert metadata(story(headline=headline, title=f"{headline} - Courier")).title == headline


def test_one_source_does_not_outvote_the_others() -> None:
    teaser = json_ld(headline="why the crossing will cost you more from the spring")
    assert metadata(story(headline="Ferry fares rise", head=teaser)).title == "Ferry fares rise"


def test_the_headline_is_placed_where_the_story_begins() -> None:
    html = story(above=f'<ul><li><a href="/">Home</a></li><li>{HEADLINE}</li></ul>')
    index = metadata(html).headline
    assert index is not None
    assert Document(html).blocks[index].element.tag == "h1"
