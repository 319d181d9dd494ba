"""What the walk leaves out around a sure headline, and what it must not."""

from newscrawl.extraction.article import extract
from newscrawl.extraction.document import Document

HEADLINE = "Ferry strike ends after nine days"
TITLE = f"<title>{HEADLINE} | Courier</title>"
DATED = f'{TITLE}<meta property="article:published_time" content="2024-05-03">'
LAST = "<p>The last line of the page.</p>"


def prose(name: str, count: int = 12) -> str:
    return "".join(
        f"<p>In the {name} round of talks, on day {day}, the crews and the port came a little "
        "closer on pay, on rosters and on the winter timetable.</p>"
        for day in range(count)
    )


def labels(count: int) -> str:
    return "".join(f"<div>Label {number}</div>" for number in range(count))


STORY = f"<article><h1>{HEADLINE}</h1>{prose('first')}</article>"


def texts(html: str) -> list[str]:
    return [block.text for block in Document(html).blocks]


def test_the_walk_ends_a_little_below_the_story() -> None:
    document = Document(DATED + STORY + labels(40) + LAST)
    assert document.blocks[-1].text == "Label 11"
    assert all(element.start <= element.end <= 25 for element in document.elements)


def test_data_below_the_end_is_still_read() -> None:
    data = '<script type="application/ld+json">{"datePublished": "2024-05-03"}</script>'
    article = extract(f'{DATED}{STORY}{labels(40)}{data}<meta name="author" content="Ana Reyes">')
    assert (article.published, article.authors) == ("2024-05-03", ["Ana Reyes"])


def test_a_story_may_go_on_in_another_box() -> None:
    html = f"{DATED}{STORY}<div>Advertisement</div><article>{prose('second', 30)}</article>"
    assert "second round of talks, on day 29" in extract(html).body


def test_a_streamed_page_is_read_to_its_end() -> None:
    story = STORY.replace("</article>", '<template id="later"></template></article>')
    assert texts(DATED + story + labels(40) + LAST)[-1] == "The last line of the page."


def test_an_unnamed_site_keeps_its_copyright_line() -> None:
    html = f"{DATED.replace(' | Courier', '')}{STORY}{labels(40)}<p>© 2024 <b>Harbour Courier</b>"
    assert extract(html).source == "Harbour Courier"


def test_an_undated_page_is_read_on_for_its_date() -> None:
    assert texts(TITLE + STORY + labels(40) + LAST)[-1] == "The last line of the page."
    dated = STORY.replace("</h1>", "</h1><p>3 May 2024</p>")
    assert texts(TITLE + dated + labels(40) + LAST)[-1] == "Label 11"


def test_the_walk_never_ends_in_prose() -> None:
    html = f"{DATED}{STORY}{labels(11)}{prose('second', 30)}"
    assert "second round of talks, on day 29" in texts(html)[-1]


def test_a_linked_heading_may_be_a_teaser_and_ends_nothing() -> None:
    teasers = f'<div><h2><a href="/ferry">{HEADLINE}</a></h2>{prose("other")}</div>'
    assert texts(DATED + teasers + labels(40) + LAST)[-1] == "The last line of the page."
    assert texts(DATED + STORY.replace("h1", "h2") + labels(40) + LAST)[-1] == "Label 11"


def test_a_heading_that_no_title_repeats_ends_nothing() -> None:
    notice = f"<div><h1>We value your privacy very much</h1>{prose('consent')}</div>"
    assert texts(DATED + notice + labels(40) + LAST)[-1] == "The last line of the page."


def test_a_masthead_is_one_block_and_a_dateline_above_the_headline_stays() -> None:
    html = f"{DATED}<div>{labels(20)}</div><div><p>3 May 2024</p></div>{STORY}"
    assert texts(html)[1:3] == ["3 May 2024", HEADLINE]
