"""A live blog holds all its entries with their times, across its pages and its downloads."""

import json
from dataclasses import replace

import pytest

from newscrawl.extraction.article import extract_story
from newscrawl.extraction.changes import Change, compare
from newscrawl.extraction.live_blogs import with_earlier_entries
from newscrawl.records import Page

URL = "https://harbour.example/live/storm-reaches-the-coast"
TITLE = "Storm reaches the coast as ferries stay in port"
INTRO = "Follow our reporters along the coast as the first storm of the winter comes ashore today."
PLACES = ["Alder", "Birch", "Cedar", "Dale", "Elm", "Fern", "Glen", "Heath", "Isle", "Kiln"]


def time(n):
    return f"2024-05-03T09:{10 + n}:00+01:00"


def text(n):
    return f"The road at {PLACES[n]} is closed, and {20 + n} homes there have lost their power."


def entries(numbers):
    return [line for n in numbers for line in (f"[{time(n)}]", text(n))]


def page(shown=(), declared=(), part=1, stamp='<time datetime="{time}">{n} min ago</time>'):
    updates = [{"datePublished": time(n), "articleBody": text(n)} for n in declared]
    data = {"@type": "LiveBlogPosting", "datePublished": time(0), "liveBlogUpdate": updates}
    boxes = "".join(
        f"<div class='post'>{stamp.format(time=time(n), n=10 + n)}<p>{text(n)}</p>"
        "<div><a href='/share'>Share</a></div></div>"
        for n in shown
    )
    html = f"""<html><title>{TITLE}</title>
    <script type="application/ld+json">{json.dumps(data)}</script>
    <article><h1>{TITLE}</h1><p>{INTRO}</p><div>{boxes}</div></article></html>"""
    return Page(
        url=URL,
        final_url=URL,
        story_url=URL,
        site="harbour.example",
        status=200,
        headers={},
        fetched="2024-05-03T12:00:00+00:00",
        content=html.encode(),
        part=part,
    )


def article(*pages):
    return extract_story(pages, None).article


def lines(story):
    return story.body.split("\n\n")


@pytest.mark.parametrize(
    "blog",
    [
        page([5, 4, 3, 2, 1]),
        page(declared=[5, 4, 3, 2, 1]),
        page([5, 4, 3], [1, 2, 3, 4, 5]),
        page([5, 4, 3], [5, 4, 3, 2, 1], stamp="<span>09:{n}</span>"),
        page([5, 4, 3], [5, 4, 3, 2, 1], stamp=""),
    ],
)
def test_each_entry_has_its_time(blog):
    assert lines(article(blog)) == [INTRO, *entries([5, 4, 3, 2, 1])]


def test_a_time_of_day_stays_as_it_is_shown():
    blog = page([2, 1], stamp="<span>09:{n}</span>")
    assert lines(article(blog)) == [INTRO, "[09:12]", text(2), "[09:11]", text(1)]


def test_microdata_may_declare_a_live_blog():
    blog = page([5, 4], stamp="<div><b>May</b><b>03</b><b>09:{n} (BST)</b></div>")
    marked = b'<article itemscope itemtype="https://schema.org/LiveBlogPosting">'
    content = blog.content.replace(b"LiveBlogPosting", b"WebPage").replace(b"<article>", marked)
    told = lines(article(replace(blog, content=content)))
    assert told == [INTRO, "[09:15]", text(5), "[09:14]", text(4)]


def test_an_entry_that_moved_to_the_next_page_appears_once():
    story = article(page([6, 5, 4]), page([4, 3, 2], part=2), page([1], part=3))
    assert lines(story) == [INTRO, *entries([6, 5, 4, 3, 2, 1])]


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ([4, 3, 2, 1], [6, 5, 4, 3], [6, 5, 4, 3, 2, 1]),
        ([1, 2, 3, 4], [3, 4, 5, 6], [1, 2, 3, 4, 5, 6]),
        ([3, 2, 1], [9, 8, 7], [9, 8, 7, 3, 2, 1]),
        ([4, 3, 2, 1], [5, 4, 2, 1], [5, 4, 2, 1]),  # one was deleted
    ],
)
def test_entries_that_scrolled_out_of_sight_stay(before, after, kept):
    change, reading = compare([page(before)], [page(after)], None)
    story = with_earlier_entries(reading.article, article(page(before)))
    assert change is Change.REVISED
    assert lines(story) == [INTRO, *entries(kept)]
    assert story.markdown.replace("\\", "") == story.body
    assert with_earlier_entries(reading.article, story) == story  # as when it is extracted again
    assert compare(story, [page(after)], None).change is Change.SAME


def test_a_corrected_entry_replaces_itself():
    old = page([3, 2, 1])
    new = replace(old, content=old.content.replace(b"21 homes", b"31 homes"))
    assert compare([old], [new], None).change is Change.REVISED
    assert with_earlier_entries(article(new), article(old)) == article(new)


def test_a_timetable_is_no_live_blog():
    rows = "".join(f"<tr><td>09:1{n}</td><td><p>{text(n)}</p></td></tr>" for n in range(5))
    html = f"<title>{TITLE}</title><h1>{TITLE}</h1><p>{INTRO}</p><table>{rows}</table>"
    body = article(replace(page(), content=html.encode())).body
    assert text(4) in body
    assert "[" not in body
