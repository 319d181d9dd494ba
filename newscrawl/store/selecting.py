"""Finding the stories of a Selection through indexes, a batch at a time."""

import re
import unicodedata
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Literal

from newscrawl.store.backend import Backend, Span, fetch, scan
from newscrawl.store.protocol import Selection
from newscrawl.store.tables import ArticleRow, StoryRow

BY_TIME = ("time", "site", "number", "seq")
STORIES_PER_BATCH = 200
LARGEST_SEQ = 2**63 - 2
# Letters of the scripts that set words apart, and do not glue particles on to them.
_SPACED_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u058f\u1e00-\u1fff]"


async def select_stories(
    backend: Backend, selection: Selection, order: Literal["seq", "number"]
) -> AsyncIterator[list[StoryRow]]:
    """By `seq` this finds the exported stories, by `number` all. It ignores `words`."""
    where: dict[str, Span | list[str]] = {}
    if selection.sites:
        where["site"] = list(selection.sites)
    span = Span(1)
    if selection.after is not None:
        order, span = "seq", Span(min(selection.after, LARGEST_SEQ) + 1)
    if selection.since is not None or selection.until is not None:
        where["time"] = Span(selection.since, selection.until)
        if selection.after is None:
            extent = await backend.read(lambda r: r.extent(StoryRow, order, where, BY_TIME))
            if extent is None:
                return
            span = Span(extent[0], None if selection.until is None else extent[1] + 1)
    index = ("site", order, "time") if selection.sites else (order, "time")
    languages = {language.lower().replace("_", "-") for language in selection.languages}
    async for stories in scan(
        backend, StoryRow, where | {order: span}, order=order, index=index, size=STORIES_PER_BATCH
    ):
        yield [story for story in stories if not languages or _speaks(story, languages)]


async def with_articles(
    backend: Backend, stories: Sequence[StoryRow], words: Sequence[str] = ()
) -> list[tuple[StoryRow, ArticleRow]]:
    """Those of the stories that have an article with all of the words."""
    rows = await fetch(backend, ArticleRow, [story.id for story in stories])
    mentions = _word_test(words)
    return [(s, rows[s.id]) for s in stories if s.id in rows and mentions(rows[s.id])]


def _speaks(story: StoryRow, languages: set[str]) -> bool:
    """`zh` takes in `zh-TW` as well."""
    tag = (story.language or "").lower().replace("_", "-")
    return tag in languages or tag.partition("-")[0] in languages


def _word_test(words: Sequence[str]) -> Callable[[ArticleRow], bool]:
    patterns = [_pattern(folded) for word in words if (folded := _folded(word).strip())]

    def mentions(row: ArticleRow) -> bool:
        text = _folded(f"{row.fields['title'] or ''}\n{row.fields['body']}")
        return all(pattern.search(text) for pattern in patterns)

    return mentions if patterns else lambda row: True


def _pattern(phrase: str) -> re.Pattern[str]:
    """A whole word or phrase; a `*` at either end lets the word go on there."""
    core = phrase.strip("*")
    start = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[0]) else ""
    end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[-1]) else ""
    return re.compile(start + r"\s+".join(map(re.escape, core.split())) + end)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
