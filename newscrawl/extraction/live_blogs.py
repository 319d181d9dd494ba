"""A live blog's body: an introduction, then entries that each begin with a time in brackets.

No single page need show all entries, so they are gathered across its pages and its downloads.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple, Self, TypeVar

from newscrawl.dates.partial import period
from newscrawl.extraction.markdown.inline import as_link
from newscrawl.extraction.markdown.writer import markup_of
from newscrawl.extraction.words import words_of
from newscrawl.records import Article, Hyperlink, Image

Listed = TypeVar("Listed", Hyperlink, Image)

_TIME = r"\d{4}-\d\d-\d\dT[-+:\d]+|\d\d?[:.h]\d\d[\w .]{0,10}"
_TIME_LINE = re.compile(rf"\[({_TIME})\]")
_TIME_IN_MARKDOWN = re.compile(rf"^(?=\\\[(?:{_TIME})\\\]$)", re.MULTILINE)
_MOST_DELETED = 2  # entries in a row; more have scrolled out of sight below a pinned one


class Entry(NamedTuple):
    time: str  # ISO 8601, or the time of day as the page shows it
    paragraphs: list[str]

    def is_version_of(self, other: "Entry") -> bool:
        if self.time != other.time:
            return False
        own, theirs = (set(words_of(" ".join(one.paragraphs))) for one in (self, other))
        return self.paragraphs == other.paragraphs or len(own & theirs) > 0.7 * len(
            min(own, theirs, key=len)
        )


class LiveBlog(NamedTuple):
    introduction: list[str]
    entries: list[Entry]  # none in any other story

    @classmethod
    def of(cls, paragraphs: Iterable[str]) -> Self:
        blog = cls([], [])
        for text in paragraphs:
            if found := _TIME_LINE.fullmatch(text):
                blog.entries.append(Entry(found[1], []))
            else:
                (blog.entries[-1].paragraphs if blog.entries else blog.introduction).append(text)
        return blog

    @property
    def paragraphs(self) -> list[str]:
        entries = (text for one in self.entries for text in (f"[{one.time}]", *one.paragraphs))
        return [*self.introduction, *entries]

    def holds(self, entries: Sequence[Entry]) -> list[bool]:
        """For each of the entries, whether it is here too, perhaps edited."""
        by_time: dict[str, list[Entry]] = {}
        for own in self.entries:
            by_time.setdefault(own.time, []).append(own)
        return [any(map(one.is_version_of, by_time.get(one.time, ()))) for one in entries]

    def with_older(self, entries: list[Entry]) -> Self:
        """Add entries in the blog's own order. Where times name no day, they go at its old end."""
        if not entries:
            return self
        is_falling = is_newest_first(self.entries if len(self.entries) > 1 else entries)
        every = self.entries + entries if is_falling else entries + self.entries
        if all("T" in one.time[10:11] for one in every):
            every.sort(key=_position, reverse=is_falling)
        return self._replace(entries=every)


def is_newest_first(entries: Sequence[Entry]) -> bool:
    steps = pairwise(map(_position, entries))
    return sum((before > after) - (before < after) for before, after in steps) >= 0


def _position(entry: Entry) -> float:
    if "T" in entry.time[10:11]:
        return (period(entry.time) or (0, 0))[0]
    hour, minute = re.findall(r"\d\d?", entry.time)[:2]
    return 60 * int(hour) + int(minute)


def join_pages(pages: Sequence[LiveBlog]) -> list[str]:
    """An entry that moved on to the next page between two downloads appears once."""
    blog = pages[0]
    for page in pages[1:]:
        held = blog.holds(page.entries)
        blog.entries.extend(
            one for one, is_held in zip(page.entries, held, strict=True) if not is_held
        )
        if not page.entries:  # too few to be told from other text
            seen = set(blog.paragraphs)
            blog.entries[-1].paragraphs.extend(t for t in page.introduction if t not in seen)
    return blog.paragraphs


def with_earlier_entries(article: Article, earlier: Article) -> Article:
    """Keep the entries that have scrolled out of sight, but not those that were deleted."""
    blog, before = (LiveBlog.of(one.body.split("\n\n")) for one in (article, earlier))
    if not (blog.entries and before.entries):
        return article
    step = 1 if is_newest_first(before.entries) else -1
    marked = list(zip(blog.holds(before.entries), before.entries, strict=True))[::step]
    runs = [(held, [one for _, one in run]) for held, run in groupby(marked, key=lambda m: m[0])]
    lost = [
        entry
        for place, (held, run) in enumerate(runs, 1)
        if not held and (place == len(runs) or len(run) > _MOST_DELETED)
        for entry in run
    ]
    # A page may begin to tell its times in another way.
    texts = {tuple(entry.paragraphs) for entry in blog.entries}
    lost = [entry for entry in lost if tuple(entry.paragraphs) not in texts]
    if not lost:
        return article
    whole = blog.with_older(lost[::step])
    introduction, written = _markdown_of(article, blog)
    written |= _markdown_of(earlier, before)[1]
    entries = (written.get(id(entry)) for entry in whole.entries)
    markdown = "\n\n".join(filter(None, (introduction, *entries)))
    return replace(
        article,
        body="\n\n".join(whole.paragraphs),
        markdown=markdown,
        links=article.links + _also_in(markdown, earlier.links, article.links),
        images=article.images + _also_in(markdown, earlier.images, article.images),
    )


def _markdown_of(article: Article, blog: LiveBlog) -> tuple[str, dict[int, str]]:
    """That of the introduction, and of each entry by its `id`."""
    parts = _TIME_IN_MARKDOWN.split(article.markdown)
    if len(parts) != len(blog.entries) + 1:  # stored without it, or a time is set in some style
        parts = _TIME_IN_MARKDOWN.split(markup_of(article.body, [])["markdown"])
    introduction, *entries = (part.strip("\n") for part in parts)
    return introduction, dict(zip(map(id, blog.entries), entries, strict=False))


def _also_in(markdown: str, earlier: list[Listed], known: list[Listed]) -> list[Listed]:
    return [one for one in earlier if one not in known and as_link("", one["url"])[1:] in markdown]
