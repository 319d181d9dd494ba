"""The audit itself: it passes a true export, and names each kind of fault."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.publishers.audit import Audit
from tests.publishers.newsroom import KINDS, Newsroom
from tests.publishers.sites import NIGHTS

NOW = datetime(2026, 6, 10, tzinfo=UTC)


def written(count, language="en"):
    newsroom = Newsroom(language, "Asia/Tokyo", set(KINDS), "seed")
    stories = newsroom.write(count, NOW - timedelta(days=6), NOW)
    for story in stories:
        story.url = f"http://news.example/?p={story.number}"
        story.addresses.add(story.url)
    return stories


def row(story, **changes):
    return {
        "id": f"id-{story.number}",
        "url": story.url,
        "title": story.title,
        "published": story.published.isoformat(),
        "authors": story.authors,
        "body": "\n\n".join(story.paragraphs),
    } | changes


def faults(stories, *nights, states_offset=True):
    audit = Audit(states_offset)
    for rows in nights:
        audit.check(rows, stories, stories)
    return {kind: len(found) for kind, found in audit.faults.items()}


def test_a_true_export_has_no_fault():
    stories = written(24)
    rows = list(map(row, stories))
    assert faults(stories, rows, rows) == {}


def test_a_story_that_comes_a_night_late_was_missed():
    [story] = stories = written(1)
    assert faults(stories, [], [row(story)]) == {"missed": 1}


def test_a_comment_page_is_a_double_and_an_attachment_page_is_no_story():
    [story] = stories = written(1)
    comments = row(story, id="b", url=f"{story.url}&cpage=1")
    attachment = row(story, id="c", url=f"{story.url}&attachment=1", body="A caption.")
    assert faults(stories, [row(story), comments, attachment]) == {"doubled": 1, "no story": 1}
    assert faults(stories, [comments]) == {"no story": 1}


def test_a_story_must_keep_its_id():
    [story] = stories = written(1)
    assert faults(stories, [row(story)], [row(story, id="new")]) == {"id changed": 1}


@pytest.mark.parametrize(
    ("field", "wrong", "found"),
    [
        ("title", lambda story: f"{story.title} | The Post", {"title"}),
        ("authors", lambda story: [*story.authors, "A Reader"], {"authors"}),
        ("body", lambda story: "\n\n".join(story.paragraphs[:-1]), {"body"}),
        ("body", lambda story: "\n\n".join([*story.paragraphs, "Nice post!"]), {"body"}),
        ("published", lambda story: None, {"time", "offset"}),
        ("published", lambda story: f"{story.published:%F}", {"time", "offset"}),
        ("published", lambda story: f"{story.published:%FT%T}", {"offset"}),
        ("published", lambda story: f"{story.published:%FT%T}+00:00", {"time", "offset"}),
        ("published", lambda story: story.published.astimezone(UTC).isoformat(), {"offset"}),
    ],
)
def test_a_wrong_field_is_named(field, wrong, found):
    [story] = stories = written(1)
    assert set(faults(stories, [row(story, **{field: wrong(story)})])) == found


def test_any_offset_will_do_where_the_system_states_none():
    [story] = stories = written(1)
    in_utc = row(story, published=story.published.astimezone(UTC).isoformat())
    assert faults(stories, [in_utc], states_offset=False) == {}


@pytest.mark.parametrize("language", sorted({plan.language for plan in NIGHTS}))
def test_no_two_stories_share_a_title_a_slug_or_a_lead(language):
    stories = written(120, language)
    for texts in zip(*((s.title, s.slug, s.paragraphs[0]) for s in stories), strict=True):
        assert len(set(texts)) == 120
