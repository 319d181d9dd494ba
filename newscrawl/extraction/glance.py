"""A downloader's quick look at a page: a few string searches, and no tree.

It may always answer "unsure", which costs a full extraction. It must never take a listing for a
story, nor date a story earlier than it is.
"""

import re
from datetime import tzinfo
from hashlib import blake2b
from html import unescape
from typing import NamedTuple

from newscrawl.extraction import cues
from newscrawl.extraction.dates import NO_YEAR, Dated, find_dates, read_value
from newscrawl.extraction.moments import Moment, zone_named
from newscrawl.extraction.relative import find_relative
from newscrawl.extraction.skimming import Prose, find_headline, find_prose, text_runs, width

_DAY = 86400
_FIRST_NEWS_ONLINE = 1995
_SHORTEST_HEADLINE = 18
_LONGEST_DATELINE = 110
_DATELINE_RUNS = 14  # pieces of text below the headline that may hold the dateline
_LONGEST_HEAD = 6000  # characters of markup below the headline that are searched for it
_MOST_STATED = 4
_LONGEST_SHELL_TEXT = 200

_JSON_VALUE = re.compile(r'\\?"\s{0,9}:\s{0,9}\\?"([^"\\]{6,60})')
_ATTRIBUTE_VALUE = re.compile(r"""(?:content|datetime)=(?:"([^"]*)|'([^']*)|([^\s>]*))""")
_TIME = re.compile(r"<time\s[^<>]{0,300}>")
_LINKED_HEADING = re.compile(r"<h[1-4][^<>]{0,200}>\s{0,200}<a\s|</h[1-4]>\s{0,200}</a>")
_LINK_TEXT = re.compile(r">([^<>]{12,300})</a>")
_LINK = re.compile(r"<[aA]\s[^<>]{0,500}?(?:href|HREF)=[\"']?[^#\"'\s]")
_NOT_A_HEADLINE = re.compile(
    r"\W{0,3}(?:about (?:us|the|this|our)\b|contact\b|privacy\b|cookie|terms (?:of|and|&)|who we are"
    r"|our (?:story|team|history|mission)|advertis(?:e|ing) (?:with|in)|subscribe\b|archives?\b"
    r"|(?:tag|category|author|topic|search results)\b|editorial (?:policy|guidelines|standards)"
    r"|über uns|impressum|datenschutz|nutzungsbedingungen|allgemeine geschäfts|qui sommes|à propos"
    r"|mentions légales|politique de|conditions (?:générales|d.utilisation)|qui[eé]nes somos"
    r"|acerca de|sobre n[oó]s|pol[ií]tica de (?:priv|cook)|t[eé]rm(?:in)?os |aviso legal|chi siamo"
    r"|о (?:нас|редакции|проекте|газете)|политика конфиденц|пользовательское|关于(?:我们|本)|联系我们"
    r"|隐私|版权声明|会社概要|プライバシー|利用規約|개인정보|이용약관)",
    re.IGNORECASE,
)


class Glance(NamedTuple):
    story: bool | None  # None: only a full extraction can tell
    published: float | None  # the latest Unix time that it can be; None if in doubt
    fingerprint: int  # of the headline and the prose: equal for one story under two addresses
    script_shell: bool  # no text or links until JavaScript runs


def glance(html: str, url: str, fetched: float, timezone: str | None = None) -> Glance:
    """Judge a page that was requested as an article."""
    headline = find_headline(html)
    prose = find_prose(html, headline.end)
    if not prose.paragraphs:
        runs = text_runs(html)
        return Glance(None, None, _fingerprint([headline.title, *runs]), _is_shell(html, runs))

    fingerprint = _fingerprint([headline.title, headline.text, *prose.paragraphs])
    if prose.start is None or not _may_be_headline(headline.text):
        return Glance(None, None, fingerprint, False)
    stated = _stated_dates(html)
    head = html[headline.end : min(prose.start, headline.end + _LONGEST_HEAD)]
    if stated is None or _lists_teasers(html, headline.end, prose, sure=bool(stated)):
        return Glance(None, None, fingerprint, False)
    dates = stated or _dateline(head, fetched)
    if not dates:
        return Glance(None, None, fingerprint, False)
    return Glance(True, _latest(dates, url, fetched, zone_named(timezone)), fingerprint, False)


def _may_be_headline(text: str) -> bool:
    """Sections, tags and standing pages have short names; calendars have dates for names."""
    if width(text) < _SHORTEST_HEADLINE or _NOT_A_HEADLINE.match(text):
        return False
    dated = next(find_dates(text), None)
    return dated is None or width(text) - (dated.end - dated.start) >= 2 * _SHORTEST_HEADLINE


def _stated_dates(html: str) -> list[Dated] | None:
    """The times of publication in the metadata. None if there are as many as a listing has."""
    values = []
    if (at := html.find("article:published_time")) >= 0:
        values.append(_attribute_around(html, at))
    else:
        while (at := html.find("datePublished", at + 1)) >= 0:
            in_json = _JSON_VALUE.match(html, at + len("datePublished"))
            values.append(in_json[1] if in_json else _attribute_around(html, at))
            if len(values) > _MOST_STATED:
                return None if len(set(values)) > 2 else _read_all(values)
    return _read_all(values)


def _read_all(values: list[str]) -> list[Dated]:
    return [dated for value in values if (dated := read_value(unescape(value)))]


def _attribute_around(html: str, at: int) -> str:
    start, end = html.rfind("<", max(at - 300, 0), at), html.find(">", at, at + 300)
    found = _ATTRIBUTE_VALUE.search(html, start, end) if 0 <= start < end else None
    return found[found.lastindex or 0] if found else ""


def _lists_teasers(html: str, start: int, prose: Prose, *, sure: bool) -> bool:
    """Whether links to other stories stand between the headline and the prose."""
    end = min(prose.start or start, start + 4 * _LONGEST_HEAD)
    if _LINKED_HEADING.search(html, start, end):
        return True
    long_links = sum(width(text.strip()) > 30 for text in _LINK_TEXT.findall(html, start, end))
    return long_links > (2 if sure else 0)


def _dateline(head: str, fetched: float) -> list[Dated]:
    """The dates just below the headline. Empty unless one of them can be the publication."""
    found = _read_all([_attribute_around(tag, 1) for tag in _TIME.findall(head)[:3]])
    published = bool(found)
    before = ""
    for run in text_runs(head)[:_DATELINE_RUNS]:
        if width(run) <= _LONGEST_DATELINE:
            dates = list(find_dates(run))
            vague = any(dated.moment.day.year == NO_YEAR for dated in dates)
            if not found and (vague or find_relative(run, fetched, None)):
                return []
            published |= bool(dates) and cues.before_date(f"{before} {run[: dates[0].start]}") in (
                cues.PUBLISHED,
                cues.BARE,
            )
            found += [dated for dated in dates if dated.moment.day.year != NO_YEAR]
        before = run if len(run) < 20 else ""
    return found if published and len(found) <= _MOST_STATED else []


def _latest(dates: list[Dated], url: str, fetched: float, zone: tzinfo | None) -> float | None:
    moments = [dated.moment for dated in dates]
    if any(moment.day.year < _FIRST_NEWS_ONLINE for moment in moments):
        return None
    moments += [dated.moment._replace(day=dated.other_day) for dated in dates if dated.other_day]
    # Midnight is what a system writes that knows only the day.
    moments += [Moment(m.day) for m in moments if m.clock and m.clock.hour == m.clock.minute == 0]
    latest = max(moment.latest(zone) for moment in moments)
    if (day := cues.day_in_url(url)) and Moment(day).earliest() > latest:
        latest = Moment(day).latest(zone)
    return latest if latest <= fetched + 2 * _DAY else None


def _is_shell(html: str, runs: list[str]) -> bool:
    if sum(map(width, runs)) > _LONGEST_SHELL_TEXT or "<script" not in html:
        return False
    return sum(1 for _ in zip(range(3), _LINK.finditer(html), strict=False)) < 3


def _fingerprint(texts: list[str]) -> int:
    digest = blake2b("\n".join(texts).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1
