"""A downloader's quick check of a page: a few string searches, and no tree.

It may always answer "unsure", which costs a full extraction. It must never take a hub for a story,
nor date a story earlier than it is.
"""

import re
from collections.abc import Iterator
from datetime import tzinfo
from enum import Enum, auto
from hashlib import blake2b
from html import unescape
from itertools import islice
from typing import NamedTuple

from newscrawl.dates.datelines import LONGEST_DATELINE, PUBLISHED_METAS, is_sentence, kind_of_meta
from newscrawl.dates.in_url import day_in_url
from newscrawl.dates.parse import NO_YEAR, FoundDate, find_dates, read_value
from newscrawl.dates.partial import PartialTime, zone_named
from newscrawl.dates.relative import find_relative
from newscrawl.dates.words import BARE, PUBLISHED, before_date
from newscrawl.extraction.fields.outlets import letters, title_parts
from newscrawl.extraction.page_signs import (
    PASSWORD_FORM,
    Declared,
    declared_type,
    has_notice,
    is_diagnostic,
    names_error,
    names_listing,
    names_static_page,
    tells_of_failure,
)
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind
from newscrawl.text import width
from newscrawl.times import DAY
from newscrawl.urls.classify import link_kind

_MOST_HEADINGS = 6
_MOST_PARAGRAPHS = 60
_ENOUGH_PARAGRAPHS = 6
_LONGEST_PARAGRAPH = 8000  # bytes of markup
_LOOSE_WINDOW = 30_000
_SHORTEST_PARAGRAPH = 60
_SHORTEST_STORY = 200

_TAG = re.compile(r"<[^<>]*+>")
_UNSEEN = re.compile(r"<(noscript|svg|title|template)\b", re.IGNORECASE)
_LOOSE_TEXT = re.compile(rb">([^<>{}]{%d,}+)<(?!/a>|/h\d|/title|/option)" % _SHORTEST_PARAGRAPH)
# Between two paragraphs, these mean that each belongs to a teaser of its own.
_NEXT_ITEM = re.compile(rb"<a\s|</(?:li|article|dd|tr)>|<time")
_HOME_LINK = re.compile(r"""href=["']?(?:https?://[^/"']+)?/?["'>]""")
_OPENING = re.compile(r"[\w ]{1,16}")
_WORDS = re.compile(r"\w+")

_FIRST_NEWS_ONLINE = 1995
_SHORTEST_HEADLINE = 18
_DATELINE_RUNS = 14  # pieces of text below the headline that may hold the dateline
_LONGEST_NAME = 70
_LONGEST_KICKER = 600
_LONGEST_HEAD = 12_000  # bytes of markup below the headline that are searched for it
_MOST_STATED = 4
_PARAGRAPHS_OF_A_NOTICE = 5  # with those of the site's footer
_LONGEST_SHELL_TEXT = 200
_FEW_LINKS = 3

_JSON_VALUE = re.compile(rb'\\?"\s{0,9}:\s{0,9}\\?"([^"\\]{6,60})')
_ATTRIBUTE_VALUE = re.compile(rb"""(?:content|datetime)=(?:"([^"]*)|'([^']*)|([^\s>]*))""")
_META_NAME = re.compile(rb"""<meta (?:name|property)=["']([\w:.-]{1,60})""", re.IGNORECASE)
_ENDS_IN_DATE = re.compile(r"\d{4}[/-]?\d\d?[/-]?\d\d?/?(?:index\.\w+|page/\d+/?|\?.*)?$")
_BODY_NAMES = re.compile(r"""\b(?:class|id)=["']([^"']*)""")
_FRAME_BOX = re.compile(
    rb"""=["'](?:site-|wp-block-)?(?:footer|sidebar|comments|comment-?list|widget-area)["' ]"""
)
_FIGURE = re.compile(r"<figcaption.{0,600}?</figcaption>", re.DOTALL)
_TIME = re.compile(r"<time\s[^<>]{0,300}>")
_LINKED_HEADING = re.compile(r"<h[1-4][^<>]{0,200}>\s{0,200}<a\s|</h[1-4]>\s{0,200}</a>")
_LINK_TEXT = re.compile(r">([^<>]{12,300})</a>")
_LINK = re.compile(rb"<[aA]\s[^<>]{0,500}?(?:href|HREF)=[\"']?[^#\"'\s]")


_Spans = Iterator[tuple[int, int]]


class Verdict(Enum):
    STORY = auto()
    HUB = auto()  # links and no prose, under a hub's URL
    UNSURE = auto()  # only a full extraction can tell


class Precheck(NamedTuple):
    verdict: Verdict
    fingerprint: int  # of the headline and the prose: equal for one story under two addresses
    published: float | None = None  # the latest Unix time that it can be; None if in doubt
    script_shell: bool = False  # no text or links until JavaScript runs
    has_prose: bool = True


class _Headline(NamedTuple):
    title: str  # the page's <title>
    text: str  # empty where no heading agrees with the title
    start: int
    end: int


class _Prose(NamedTuple):
    paragraphs: list[str]
    start: int | None  # of the first unbroken stretch that is long enough for a story


def precheck(page: PageSource, url: str, fetched: float, timezone: str | None = None) -> Precheck:
    headline = _find_headline(page)
    prose = _find_prose(page, headline.end)
    if not prose.paragraphs:
        runs = _text_runs(page.text())
        is_shell = _is_shell(page, runs)
        is_hub = not is_shell and has_links(page) and link_kind(url, "", "loose") is Kind.HUB
        verdict = Verdict.HUB if is_hub else Verdict.UNSURE
        fingerprint = _fingerprint([headline.title, *runs])
        return Precheck(verdict, fingerprint, script_shell=is_shell, has_prose=False)

    dates = [] if prose.start is None else _story_dates(page, url, fetched, headline, prose.start)
    # A daily bulletin may differ from yesterday's in nothing but its date.
    days = [dated.when.iso() for dated in dates if dated.end]
    fingerprint = _fingerprint([headline.title, headline.text, *days, *prose.paragraphs])
    if not dates or _may_be_error(prose):
        return Precheck(Verdict.UNSURE, fingerprint)
    return Precheck(Verdict.STORY, fingerprint, _latest(dates, url, fetched, zone_named(timezone)))


def stated_time(page: PageSource, url: str, fetched: float, timezone: str | None) -> float | None:
    """The latest Unix time of publication by the metadata alone; None if that is in doubt."""
    dates = _stated_dates(page)
    if not dates or _span(dates) > DAY:
        return None
    return _latest(dates, url, fetched, zone_named(timezone))


def has_links(page: PageSource) -> bool:
    return page.count(b"href=") >= _FEW_LINKS


def _plain(markup: str) -> str:
    return " ".join(unescape(_TAG.sub("", markup)).split())


def _find_headline(page: PageSource) -> _Headline:
    """The heading that <title> repeats, else the first long <h1>, else any text that does."""
    title, after_title = "", 0
    if span := _content(page, b"title", 0):
        title, after_title = _plain(page.text(*span)), span[1]
    known = _letters(title)
    fallback = None
    for tag in (b"h1", b"h2"):
        position = after_title
        for _ in range(_MOST_HEADINGS):
            if not (span := _content(page, tag, position)):
                break
            markup, position = page.text(*span), span[1]
            text = _plain(markup)
            key = _letters(text)
            if key in known and (3 * len(key) > len(known) or width(text) > 30):
                return _Headline(title, text, span[0], position)
            if tag == b"h1" and not fallback and width(text) > 20 and not _HOME_LINK.search(markup):
                fallback = _Headline(title, text, span[0], position)
        if fallback:
            return fallback
    return _text_like_title(page, title, after_title)


def _text_like_title(page: PageSource, title: str, position: int) -> _Headline:
    """The first element in the body whose text begins as the title does."""
    position = max(page.find(b"<body", position), position)
    opening = _OPENING.match(title)
    if opening and width(opening[0]) >= 12:
        for _ in range(_MOST_HEADINGS):
            if (at := page.find(opening[0].encode().lower(), position)) < 0:
                break
            position = max(page.find(b"<", at, at + 600), at + 1)
            text = _plain(page.text(at, position))
            if page.markup[max(at - 80, 0) : at].rstrip().endswith(b">") and text in title:
                return _Headline(title, text, at, position)
    return _Headline(title, "", position, position)


def _letters(text: str) -> str:
    return "".join(_WORDS.findall(text.lower()))


def _find_prose(page: PageSource, start: int) -> _Prose:
    """The paragraphs after `start`: those in <p>, or else the text between any tags."""
    prose = _gather(page, _paragraphs(page, start))
    if prose.start is None:
        loose = _gather(page, _loose_texts(page, start))
        if loose.start is not None or len(loose.paragraphs) > len(prose.paragraphs):
            return loose
    return prose


def _text_runs(html: str) -> list[str]:
    """The pieces of visible text in some of a page's markup."""
    visible = []
    position = 0
    while unseen := _UNSEEN.search(html, position):
        visible.append(html[position : unseen.start()])
        closer = f"</{unseen[1]}>"
        end = html.find(closer, unseen.end())
        position = len(html) if end < 0 else end + len(closer)
    visible.append(html[position:])
    pieces = map(str.strip, _TAG.split("<>".join(visible)))
    return [" ".join(unescape(piece).split()) for piece in pieces if piece and piece[0] != "<"]


def _content(page: PageSource, tag: bytes, position: int) -> tuple[int, int] | None:
    """The span of what the next element of this name holds."""
    end = page.find(b"</%s>" % tag, position)
    if end < 0:
        return None
    opening = page.rfind(b"<" + tag, max(position, end - _LONGEST_PARAGRAPH), end)
    return (page.find(b">", opening, end) + 1 or end if opening >= 0 else end), end


def _paragraphs(page: PageSource, position: int) -> _Spans:
    for _ in range(_MOST_PARAGRAPHS):
        end = page.find(b"</p>", position)
        if end < 0:
            return
        earliest = max(position, end - _LONGEST_PARAGRAPH)
        start = max(page.rfind(b"<p>", earliest, end), page.rfind(b"<p ", earliest, end))
        position = end + 4
        if start >= 0 and end - start > _SHORTEST_PARAGRAPH:
            yield start, position


def _loose_texts(page: PageSource, position: int) -> _Spans:
    texts = _LOOSE_TEXT.finditer(page.markup, position, position + _LOOSE_WINDOW)
    return (found.span(1) for found in islice(texts, _MOST_PARAGRAPHS))


def _gather(page: PageSource, spans: _Spans) -> _Prose:
    paragraphs: list[str] = []
    story_start = None
    stretch_start = stretch_end = stretch_width = stretch_count = 0
    for start, end in spans:
        markup = page.text(start, end)
        text = _TAG.sub("", markup).strip()
        if (size := width(text)) < _SHORTEST_PARAGRAPH or _is_link(markup, text):
            continue
        if not paragraphs and _is_in_noscript(page, start):
            continue
        paragraphs.append(text)
        if story_start is None:
            if not stretch_count or _NEXT_ITEM.search(page.markup, stretch_end, start):
                stretch_start, stretch_width, stretch_count = start, 0, 0
            stretch_end, stretch_count = end, stretch_count + 1
            stretch_width += size
            if stretch_width >= (_SHORTEST_STORY if stretch_count > 1 else 3 * _SHORTEST_STORY):
                story_start = stretch_start
        elif len(paragraphs) >= _ENOUGH_PARAGRAPHS:
            break
    return _Prose(paragraphs, story_start)


def _is_in_noscript(page: PageSource, position: int) -> bool:
    opening = page.rfind(b"<noscript", max(position - _LOOSE_WINDOW, 0), position)
    return opening >= 0 and page.find(b"</noscript", opening, position) < 0


def _is_link(markup: str, text: str) -> bool:
    """Whether a paragraph begins with a long link, as a teaser in a list does."""
    end = markup.find("</a>")
    if end < 0:
        return False
    start = markup.rfind("<a ", 0, end)
    linked = width(_plain(markup[max(start, 0) : end]))
    return 2 * linked > width(text) or (linked > 20 and len(_plain(markup[: max(start, 0)])) < 25)


def _story_dates(
    page: PageSource, url: str, fetched: float, headline: _Headline, lead: int
) -> list[FoundDate]:
    """The dates of a page that is headed and dated as a story is. Empty for any other."""
    if not _may_be_headline(headline.text or headline.title) or _is_declared_other(page, url):
        return []
    if _is_past_content(page, headline, lead) or _links_away(page, headline):
        return []
    stated = _stated_dates(page)
    head = page.text(headline.end, min(lead, headline.end + _LONGEST_HEAD))
    if stated and _span(stated) <= DAY:
        # One linked heading may be the author's or the section's.
        teasers = len(_LINKED_HEADING.findall(head))
        return stated if teasers < 3 or not headline.text else []
    if not headline.text or _LINKED_HEADING.search(head) or _has_teaser(head):
        return []
    if stated:
        return stated
    above = page.text(max(headline.start - _LONGEST_KICKER, 0), headline.start)
    above = above[above.rfind("</a>") + 1 :].partition(">")[2]
    return _dateline(head, fetched) or _dated_address(url) or _time_tags(above)


def _may_be_error(prose: _Prose) -> bool:
    if is_diagnostic(_plain(prose.paragraphs[0])):
        return True
    if len(prose.paragraphs) > _PARAGRAPHS_OF_A_NOTICE:
        return False
    texts = [_plain(text) for text in prose.paragraphs[:2]]
    return any(map(has_notice, texts)) or tells_of_failure(" ".join(texts))


def _is_declared_other(page: PageSource, url: str) -> bool:
    start = max(page.find(b"<body"), 0)
    tag = page.text(start, max(page.find(b">", start, start + 2000), start))
    declared = declared_type(" ".join(_BODY_NAMES.findall(tag)), url)
    return declared not in (None, Declared.POST) or page.find(PASSWORD_FORM.encode()) >= 0


def _is_past_content(page: PageSource, headline: _Headline, lead: int) -> bool:
    """Whether the first prose may be a footer's, a sidebar's or a comment's, on an empty page."""
    for tag in (b"footer", b"aside", b"nav"):
        if page.rfind(b"<" + tag, 0, lead) > max(page.rfind(b"</" + tag, 0, lead), headline.start):
            return True
    return bool(_FRAME_BOX.search(page.markup, headline.end, lead))


def _links_away(page: PageSource, headline: _Headline) -> bool:
    """A listing of whole stories is headed by the first one's link, and has its own title."""
    is_link = page.find(b"<a ", headline.start, headline.end) >= 0
    return is_link and letters(headline.text) not in letters(headline.title)


def _span(dates: list[FoundDate]) -> float:
    starts = [dated.when.earliest() for dated in dates]
    return max(starts) - min(starts)


def _may_be_headline(text: str) -> bool:
    """Sections, tags and static pages have short names; calendars have dates for names."""
    if width(text) < _SHORTEST_HEADLINE:
        return False
    if len(text) > _LONGEST_NAME:
        return True
    for part in {text, *title_parts(text)[:1]}:
        if names_static_page(part, "") or names_listing(part) or names_error(part):
            return False
    dated = next(find_dates(text), None)
    return dated is None or width(text) - (dated.end - dated.start) >= 2 * _SHORTEST_HEADLINE


def _stated_dates(page: PageSource) -> list[FoundDate]:
    """The times of publication in the metadata."""
    values: list[bytes] = []
    head_end = page.find(b"</head>")
    if (at := page.find(b"article:published_time", 0, head_end)) >= 0:
        values.append(_attribute_around(page.markup, at))
    wanted, at = 2 if values else _MOST_STATED, -1
    while len(values) < wanted and (at := page.find_in_whole(b"datePublished", at + 1)) >= 0:
        in_json = _JSON_VALUE.match(page.whole, at + len("datePublished"))
        values.append(in_json[1] if in_json else _attribute_around(page.whole, at))
    if dates := _read_all(list(dict.fromkeys(values))):
        return dates
    metas = _META_NAME.finditer(page.markup, 0, max(head_end, 0))
    named = (meta for meta in metas if kind_of_meta(meta[1].decode().lower()) in PUBLISHED_METAS)
    values = [_attribute_around(page.markup, meta.end()) for meta in islice(named, _MOST_STATED)]
    return _read_all(values)


def _read_all(values: list[bytes]) -> list[FoundDate]:
    texts = (unescape(value.decode(errors="replace")) for value in values)
    return [dated for text in texts if (dated := read_value(text))]


def _attribute_around(html: bytes, at: int) -> bytes:
    start, end = html.rfind(b"<", max(at - 300, 0), at), html.find(b">", at, at + 300)
    found = _ATTRIBUTE_VALUE.search(html, start, end) if 0 <= start < end else None
    return found[found.lastindex or 0] if found else b""


def _has_teaser(head: str) -> bool:
    texts = (_plain(text) for text in _LINK_TEXT.findall(head))
    return any(width(text) > 30 and not any(find_dates(text)) for text in texts)


def _time_tags(markup: str) -> list[FoundDate]:
    return _read_all([_attribute_around(tag.encode(), 1) for tag in _TIME.findall(markup)[:3]])


def _dated_address(url: str) -> list[FoundDate]:
    day = day_in_url(url)
    return (
        [FoundDate(PartialTime(day), 0, 0)] if day and not _ENDS_IN_DATE.search(url[-30:]) else []
    )


def _dateline(head: str, fetched: float) -> list[FoundDate]:
    """The dates just below the headline. Empty unless one of them can be the publication."""
    found = _time_tags(head)
    published = bool(found)
    label = ""
    for run in _text_runs(_FIGURE.sub("", head))[:_DATELINE_RUNS]:
        if width(run) <= LONGEST_DATELINE:
            dates = list(find_dates(run))
            whole = [dated for dated in dates if dated.when.day.year != NO_YEAR]
            if not found and (dates != whole or find_relative(run, fetched, None)):
                return []
            if whole:
                cue = before_date(f"{label} {run[: whole[0].start]}")
                in_sentence = is_sentence(run) and not whole[0].when.clock
                published |= cue == PUBLISHED or (cue == BARE and not in_sentence)
            found += whole
        label = run if len(run) < 20 else ""
    return found if published and len(found) <= _MOST_STATED else []


def _latest(dates: list[FoundDate], url: str, fetched: float, zone: tzinfo | None) -> float | None:
    times = [dated.when for dated in dates]
    if any(when.day.year < _FIRST_NEWS_ONLINE for when in times):
        return None
    times += [dated.when._replace(day=dated.other_day) for dated in dates if dated.other_day]
    # Midnight is what a system writes that knows only the day.
    times += [PartialTime(m.day) for m in times if m.clock and m.clock.hour == m.clock.minute == 0]
    latest = max(when.latest(zone) for when in times)
    if (day := day_in_url(url)) and PartialTime(day).earliest() > latest:
        latest = PartialTime(day).latest(zone)
    return latest if latest <= fetched + 2 * DAY else None


def _is_shell(page: PageSource, runs: list[str]) -> bool:
    if sum(map(width, runs)) > _LONGEST_SHELL_TEXT or page.find(b"</script") < 0:
        return False
    return len(list(islice(_LINK.finditer(page.markup), _FEW_LINKS))) < _FEW_LINKS


def _fingerprint(texts: list[str]) -> int:
    digest = blake2b("\n".join(texts).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1
