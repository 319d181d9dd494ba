"""The source: the outlet that the page credits, else its publisher."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from newscrawl.extraction.dates import find_dates
from newscrawl.extraction.names import PIECE
from newscrawl.extraction.outlets import (
    SiteNames,
    is_agency,
    letters,
    title_parts,
    without_domain_ending,
)
from newscrawl.extraction.ranking import band, flags, ranked
from newscrawl.extraction.skimming import width
from newscrawl.extraction.structured import Structured, tidy, visible
from newscrawl.extraction.surroundings import Surroundings, is_prose, spaced

_LONGEST_NAME = 60
_LONGEST_LINE = 200

_CHINESE_CUE = re.compile(
    r"(?<![图圖片据據频頻料金入])(?:[来來]源|出[处處]|[来來]自(?=\s?[:：])|稿源|转自|转载自)"
    r"(?:[于於自]?\s?[:：|｜/]|[于於]|(?=\s))\s*"
)
_CUE = re.compile(
    r"(?:^|(?<=[\t|·•(])\s?|(?<=\d)\s)(?:source|quelle|fuente|fonte|bron|źródło|zdroj|forrás|kaynak"
    r"|sumber|nguồn|källa|kilde|lähde|sursa|πηγή|источник|джерело|المصدر|منبع|מקור|स्रोत|出典|配信元"
    r"|提供元|출처)\s?[:：]\s*",
    re.IGNORECASE,
)
_END_OF_NAME = re.compile(
    r"[\t|｜,，;；。)）\]】]|作者|选稿|(?:责任|責任)?(?:编辑|編輯)|责编|[记記]者|发[布表稿]|时间|日期|浏览"
    r"|阅读|点击|字[号体]|分享|[(（\[【]|\s?\d{4}[-/.年]|(?<=[\u3400-\u9fff》])\s|\s[-–—·•]\s|\s\w+\s?:"
)
_NOT_AN_OUTLET = re.compile(
    r"^(?:本站|本网|原创|未知|网络|互联网|综合|转载|其他)(?:原创)?$|https?:|getty|imago|shutterstock"
    r"|评论|分享|关注|举报|收藏|字号|字体|打印|阅读|浏览|点击|正文|首页|[:：]|编辑|作者|记者",
    re.IGNORECASE,
)
_WIRE_IN_LEAD = re.compile(r"[^()]{0,60}\(([^()]{2,30})\)\s?(?:[-–—―:.]|$)")
_CHINESE_OUTLET = re.compile(r"\w{2,12}(?:[网網报報社刊台]|新闻|财经|在线|客户端|杂志)$")
_SOURCE_NAMES = re.compile(r"source|media|laiyuan|\bfrom|origin|author|name")
_IN_SCRIPT = re.compile(
    r"""["']?\b(?:source|media)(?:_?[nN]ame)?["']?\s?:\s?["']([\u3400-\u9fff][^"'\\]{1,20})["']"""
)
_COMPANY = re.compile(
    r"\b(?:gmbh|ltd|llc|inc|s\.?[al]\.?|ag|a/s|kg|group|verlag|limited|publishing)\b", re.I
)
_COPYRIGHT = re.compile(
    r"(?:©|\([cC]\)|Copyright)[\s©\d,–-]{1,24}(?:by )?([^\W\d][^.,|©·–]{2,40}?)\s?(?:[.,|·–]|\s-|\sAll|\s\d{4}|$)"
)


class Outlet(NamedTuple):
    name: str
    features: set[str]


def credited_outlet(
    around: Surroundings, data: Structured, language: str | None, authors: list[str]
) -> str | None:
    name = next(_credits(around, data, language, authors), None)
    return name and visible(name)


def _credits(
    around: Surroundings, data: Structured, language: str | None, authors: list[str]
) -> Iterator[str]:
    """The page's credits, the surest first."""
    start, count = around.headline.stop, len(around.blocks)
    head = [*range(start, min(around.lead + 1, start + 16, count))]
    head += range(around.headline.start - 1, max(around.headline.start - 4, -1), -1)
    tail = range(max(around.end - 2, start), min(around.end + 6, count))
    yield from _marked(around, head, in_head=True)
    if language == "zh":
        stated = data.meta("source", "contentsource", "mediaid", "og:source", "article:source")
        if stated and (name := _outlet_name(stated)) and not name.isascii():
            yield name
        yield from _beside_time(around, head)
    yield from _marked(around, list(tail), in_head=False)
    for index in around.prose[:2]:
        if (wire := _WIRE_IN_LEAD.match(around.blocks[index].text)) and is_agency(wire[1]):
            yield wire[1]
    if language == "zh":
        for _, node in around.document.scripts[:60]:
            if found := _IN_SCRIPT.search(node.text(), 0, 100_000):
                yield found[1]
    if len(authors) == 1 and is_agency(authors[0]):
        yield authors[0]


def _marked(around: Surroundings, lines: list[int], in_head: bool) -> Iterator[str]:
    for index in lines:
        block = around.blocks[index]
        if len(block.text) > _LONGEST_LINE:
            continue
        text = spaced(block, PIECE)
        chinese = _CHINESE_CUE.search(text)
        if not (cue := chinese or _CUE.search(text)):
            continue
        if is_prose(block) and not cue[0].rstrip().endswith((":", "：")):
            continue
        if around.regions(block.holder) & {"caption", "comment", "teaser"}:
            continue
        rest = text[cue.end() :]
        if not rest and index + 1 < len(around.blocks):
            rest = around.blocks[index + 1].text
        name = _outlet_name(rest)
        # Under a picture or a chart, "Source:" credits that and not the story.
        if name and (chinese or is_agency(name) or not block.images or _is_first(around, index)):
            yield name


def _is_first(around: Surroundings, index: int) -> bool:
    return (
        index == around.headline.stop
        and next(find_dates(around.blocks[index].text), None) is not None
    )


def _outlet_name(text: str) -> str | None:
    name = _END_OF_NAME.split(text.lstrip(" \t:：")[:_LONGEST_LINE], maxsplit=1)[0].strip(" .")
    if 2 <= len(name) and width(name) <= _LONGEST_NAME and not _NOT_AN_OUTLET.search(name):
        return name if any(map(str.isalpha, name)) else None
    return None


def _beside_time(around: Surroundings, head: list[int]) -> Iterator[str]:
    """On Chinese portals the outlet stands next to the time, with no word to say so."""
    timed = (n for n in head[:8] if len(around.blocks[n].text) < 80)
    index = next((n for n in timed if any(find_dates(spaced(around.blocks[n])))), None)
    if index is None:
        return
    start = max(index - 2, around.headline.stop) if index >= around.headline.stop else index
    unsure = []
    for element in around.elements_in(start, index + 2)[:40]:
        if element.end - element.start == 1 and not element.hidden:
            text = element.text[:80]
            for dated in reversed(list(find_dates(text))):
                text = text[: dated.start] + text[dated.end :]
            text = text.strip(" ·|")
            if (name := _outlet_name(text)) and name == text and width(name) <= 36:
                if _CHINESE_OUTLET.match(name) or "source" in element.names:
                    yield name
                elif _SOURCE_NAMES.search(element.names):
                    unsure.append(name)
    yield from unsure


def choose_publisher(candidates: list[Outlet]) -> str | None:
    order = ranked("publisher", candidates)
    return order[0].name if order else None


def publisher_candidates(around: Surroundings, site: SiteNames, title: str | None) -> list[Outlet]:
    found: dict[str, set[str]] = {}
    for origin, name in _publisher_names(around, site, title):
        if not 2 <= len(name) <= _LONGEST_NAME * 2 or "://" in name or name == title:
            continue
        found.setdefault(name, set()).add(f"from:{origin}")
        if len(parts := title_parts(name)) > 1:
            found[name].add("with_slogan")
            found.setdefault(parts[0], set()).add(f"from:{origin}")
    outlets = []
    for name, features in found.items():
        key = letters(without_domain_ending(name))
        alike = sum(
            len(origins) for other, origins in found.items() if letters(other) == letters(name)
        )
        initials = "".join(word[0] for word in name.split()).lower()
        features = features | {
            band("alike", alike, 1, 2),
            band("words", len(name.split()), 1, 2, 4),
        }
        features |= flags(
            domain=without_domain_ending(name) != name,
            company=_COMPANY.search(name),
            lower_case=name.islower(),
            is_host=key in site.labels or key.removeprefix("the") in site.labels,
            initials_are_host=initials in site.labels,
            holds_host=any(label in key for label in site.labels if len(label) > 2),
        )
        outlets.append(Outlet(name, features))
    return outlets


def _publisher_names(
    around: Surroundings, site: SiteNames, title: str | None
) -> Iterator[tuple[str, str]]:
    yield from site.stated.items()
    known = letters(title or "")
    parts = [part for part in title_parts(tidy(around.document.title)[:300])]
    others = [part for part in parts if letters(part) not in known and known not in letters(part)]
    if len(parts) > 1 and others:
        named = [part for part in others if site.resembles(part)]
        yield "title", (named or others)[-1]
    if not site.stated:
        for block in around.blocks[-12:]:
            if found := _COPYRIGHT.search(block.text, 0, _LONGEST_LINE):
                if not found[1].lower().startswith(("all", "copyright", "tou", "tod", "版权")):
                    yield "copyright", visible(found[1])
                break
