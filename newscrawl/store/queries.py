"""Selecting stories: filters as users give them, word queries, and the search through indexes."""

import re
import unicodedata
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Literal

from newscrawl.errors import UsageError
from newscrawl.sites.labels import parse_labels
from newscrawl.store.backends.base import Backend, Span, fetch, scan
from newscrawl.store.records import Selection
from newscrawl.store.schema import ArticleRow, StoryRow
from newscrawl.store.values import DAY, storable
from newscrawl.times import parse_since, parse_until

Names = str | Iterable[str] | None
Time = str | date | timedelta | None

BY_TIME = ("time", "site", "number", "seq")
STORIES_PER_BATCH = 200
LARGEST_SEQ = 2**63 - 2
WESTERNMOST_OFFSET = 12 * 3600

Matcher = Callable[[str], bool]

MOST_NESTING = 50

_QUOTES = '"“”„＂'
_TOKEN = re.compile(
    rf"""[()] | (?P<minus>-)(?=[^\W\d]|[({_QUOTES}])
    | [{_QUOTES}][^{_QUOTES}]*[{_QUOTES}]\*? | [{_QUOTES}] | [^\s,，(){_QUOTES}]+""",
    re.VERBOSE,
)
# Letters of the scripts that set words apart, and do not glue particles on to them.
_SPACED_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u058f\u1e00-\u1fff]"


def selection_of(
    site: Names,
    since: Time,
    until: Time,
    language: Names,
    words: Names,
    after: int | None,
    now: float,
    unreserved: bool = False,
    label: Names = None,
) -> Selection:
    queries = _names(words)
    compile_queries(queries)  # a bad one should fail here, not at the first article
    return Selection(
        sites=_names(site),
        labels=parse_labels(_names(label)),
        since=_time(since, now, parse_since),
        until=_time(until, now, parse_until),
        languages=tuple(tag for name in _names(language) for tag in name.replace(",", " ").split()),
        words=queries,
        after=None if after is None else int(after),  # a DataFrame gives NumPy's integers
        unreserved=unreserved,
    )


async def select_stories(
    backend: Backend, selection: Selection, order: Literal["seq", "number"]
) -> AsyncIterator[list[StoryRow]]:
    """By `seq` this finds the exported stories, by `number` all. It ignores `words`."""
    where: dict[str, Span | list[str]] = {}
    if selection.sites:
        where["site"] = list(selection.sites)
    span = Span(1)
    if selection.after is not None:
        end = None if selection.up_to is None else selection.up_to + 1
        order, span = "seq", Span(min(selection.after, LARGEST_SEQ) + 1, end)
    since = selection.since
    # A date is compared with dates as they are written. Any other time may fall within what
    # a date, or a time without an offset, can mean, and the index has those as if in UTC.
    margin = DAY + WESTERNMOST_OFFSET if since and since % DAY else 0
    if since is not None or selection.until is not None:
        where["time"] = Span(since and since - margin, selection.until)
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
        if since and margin:
            stories = await _possibly_since(backend, stories, since)
        yield [story for story in stories if not languages or _has_language(story, languages)]


async def with_articles(
    backend: Backend, stories: Sequence[StoryRow], words: Sequence[str] = ()
) -> list[tuple[StoryRow, ArticleRow]]:
    """Those of the stories that have an article which satisfies the queries in `words`."""
    rows = await fetch(backend, ArticleRow, [story.id for story in stories])
    found = [(story, rows[story.id]) for story in stories if story.id in rows]
    if not words:
        return found
    matches = compile_queries(words)
    # No phrase runs on from the title into the body.
    return [(s, a) for s, a in found if matches(f"{a.fields['title'] or ''}\0{a.fields['body']}")]


def compile_queries(queries: Iterable[str]) -> Matcher:
    """A test of whether a text satisfies all of the queries."""
    matches = _all([_Parser(query).parse() for query in queries])
    return lambda text: matches(_folded(text))


def _names(given: Names) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(storable(name) for name in ([given] if isinstance(given, str) else given))


def _time(given: Time, now: float, parse: Callable[[str, float], float | None]) -> float | None:
    if given is None:
        return None
    if isinstance(given, timedelta):
        return now - given.total_seconds()
    if not isinstance(given, str | date):
        raise UsageError(f"{given!r} is not a time: give an age such as '2d', a date or a datetime")
    return parse(given if isinstance(given, str) else given.isoformat(), now)


async def _possibly_since(
    backend: Backend, stories: list[StoryRow], since: float
) -> list[StoryRow]:
    doubtful = {
        story.id
        for story in stories
        if story.published_by is not None
        and story.time < since <= min(story.published_by + WESTERNMOST_OFFSET, story.fetched)
    }
    zoneless = {
        key
        for key, row in (await fetch(backend, ArticleRow, doubtful)).items()
        if (published := row.fields["published"]) and not datetime.fromisoformat(published).tzinfo
    }
    return [story for story in stories if story.time >= since or story.id in zoneless]


def _has_language(story: StoryRow, languages: set[str]) -> bool:
    """`zh` takes in `zh-TW` as well."""
    tag = (story.language or "").lower().replace("_", "-")
    return tag in languages or tag.partition("-")[0] in languages


class _Parser:
    """NOT binds tightest, then AND, which may be left out, then OR."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._tokens = deque("NOT" if t["minus"] else t[0] for t in _TOKEN.finditer(query))

    def parse(self) -> Matcher:
        matcher = self._disjunction(0) if self._tokens else _all([])
        if self._tokens:
            raise self._error("a ) has no (")
        return matcher

    def _disjunction(self, depth: int) -> Matcher:
        choices = [self._conjunction(depth)]
        while self._take("OR"):
            choices.append(self._conjunction(depth))
        return lambda text: any(matches(text) for matches in choices)

    def _conjunction(self, depth: int) -> Matcher:
        terms = [self._term(depth)]
        while self._tokens and self._tokens[0] not in ("OR", ")"):
            self._take("AND")
            terms.append(self._term(depth))
        return _all(terms)

    def _term(self, depth: int) -> Matcher:
        if depth > MOST_NESTING:
            raise self._error("it is nested too deeply")
        if not self._tokens:
            raise self._error("a word is missing at its end")
        token = self._tokens.popleft()
        if token == "NOT":
            unwanted = self._term(depth + 1)
            return lambda text: not unwanted(text)
        if token == "(":
            group = self._disjunction(depth + 1)
            if not self._take(")"):
                raise self._error("a ( is not closed")
            return group
        if token in ("AND", "OR", ")"):
            raise self._error(f"a word is missing before {token}")
        if token in set(_QUOTES):
            raise self._error("a quotation mark is not closed")
        phrase = _folded(re.sub(f"[{_QUOTES}]", "", token)).strip()
        if not phrase.strip("* "):
            raise self._error(f"{token} holds no word")
        pattern = _pattern(phrase)
        return lambda text: pattern.search(text) is not None

    def _take(self, token: str) -> bool:
        if found := bool(self._tokens) and self._tokens[0] == token:
            self._tokens.popleft()
        return found

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"cannot search for {self._query!r}: {problem}")


def _all(matchers: list[Matcher]) -> Matcher:
    return lambda text: all(matches(text) for matches in matchers)


def _pattern(phrase: str) -> re.Pattern[str]:
    """A whole word or phrase; a `*` at either end lets the word go on there."""
    core = phrase.strip("*")
    start = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[0]) else ""
    end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[-1]) else ""
    words = (r"\w*".join(map(re.escape, re.split(r"\*+", word))) for word in core.split())
    return re.compile(start + r"\s+".join(words) + end)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
