"""The source: the outlet that the page credits, else its publisher."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.fields.authors import PIECE
from newscrawl.extraction.fields.context import Context, is_prose, spaced
from newscrawl.extraction.fields.outlets import (
    MAKER,
    SiteNames,
    has_han,
    is_agency,
    letters,
    title_parts,
    without_domain_ending,
)
from newscrawl.extraction.fields.ranking import band, flags, ranked
from newscrawl.extraction.structured_data import StructuredData, tidy, visible
from newscrawl.text import width

_LONGEST_NAME = 60
_LONGEST_UNMARKED = 36
_LONGEST_LINE = 200
_LONGEST_SCRIPT = 100_000

_CHINESE_CUE = re.compile(
    r"(?<![图圖片据據频頻料金入])(?:[来來]源|出[处處]|[来來]自(?=\s?[:：])|稿源|转自|转载自)"
    r"(?:[于於自]?\s?[:：|｜/]|[于於]|(?=\s))\s*"
)
_SOURCE = (
    "source|quelle|fuente|fonte|bron|źródło|zdroj|forrás|kaynak|sumber|nguồn|källa|kilde|lähde"
    "|sursa|πηγή|источник|джерело|المصدر|منبع|מקור|स्रोत|出典|配信元|提供元|출처"
)
_CUE = re.compile(
    r"(?<!\w)(?<!image )(?<!photo )(?<!video )(?<!data )(?<!chart )(?<!open )"
    rf"(?:{_SOURCE})\s?[:：]\s*",
    re.IGNORECASE,
)
_MAY_HOLD_CUE = re.compile(f"{_SOURCE}|源|處|处|转|自")
_END_OF_NAME = re.compile(
    r"[\t|｜,，;；。)）\]】]|作者|选稿|(?:责任|責任)?(?:编辑|編輯)|责编|[记記]者|发[布表稿]|时间|日期|浏览"
    r"|阅读|点击|字[号体]|分享|[(（\[【]|\s?\d{4}[-/.年]|(?<=[\u3400-\u9fff》])\s|\s[-–—·•]\s|\s\w+\s?:"
)
_NOT_AN_OUTLET = re.compile(
    r"^(?:本站|本网|原创|未知|网络|互联网|综合|转载|其他)(?:原创)?$|https?:|getty|imago|shutterstock"
    r"|评论|分享|关注|举报|收藏|字号|字体|打印|阅读|浏览|点击|正文|首页|[:：]|编辑|作者|记者|[来來]自|下载|扫[码描一]|订阅|跟贴|播报|讨论|赞赏|上传|参与|星期|更新|发[布表]|手机|微[信博]$|^[大中小]$|原创$|^报道$|^更多",
    re.IGNORECASE,
)
_WIRE_IN_LEAD = re.compile(r"[^()]{0,60}\(([^()]{2,30})\)\s?(?:[-–—―:.]|$)")
_CHINESE_WIRE = re.compile(r"(\w{2,4}?[社网])\w{0,10}?\d\d?月\d\d?日[电電]")
_CHINESE_OUTLET = re.compile(r"\w{2,12}(?:[网網报報社刊台]|新闻|财经|在线|客户端|杂志)$")
_SOURCE_NAMES = re.compile(r"source|laiyuan|nickname|media[-_]?name")
_COUNTER = re.compile(r"(?<!\w)[^\W\d]{2}[\s:：(（]{0,3}\d+(?!\w)")  # 瀏覽 272
_PARTS = re.compile(r"[\s·|｜]+")
_REPORTER = re.compile(r"(?:作者|编辑|責任編輯|责任编辑|责编|[记記]者|文[/／])\W{0,3}\w{0,8}")
_IN_SCRIPT = re.compile(
    r"""(?:source(?<!\wsource)|media(?<!\wmedia))(?:_?[nN]ame)?["']?\s?:\s?["']([\u3400-\u9fff][^"'\\]{1,20})["']"""
)
_PLAIN_NAME = re.compile(r"\w+(?:[ -]\w+){0,3}")
_COMPANY = re.compile(
    r"\b(?:gmbh|ltd|llc|inc|s\.?[al]\.?|ag|a/s|kg|group|verlag|limited|publishing)\b", re.I
)
_NO_NAME = re.compile(r"(?:blog|news|home|startseite)(?: archive?)?|.*\b(?:page|seite) \d+")
_NO_HOLDER = re.compile(r"(?i:all|copyright|tou|tod|cc by|by )|版权|[a-z]+ [a-z]+ ")
_COPYRIGHT = re.compile(
    r"(?:©|\([cC]\)|Copyright)[\s©\d,–-]{1,24}(?:by )?([^\W\d][^.,|©·–]{2,40}?)"
    r"\s?(?:[.,|·–]|\s-|\sAll|\s\d{4}|\s\wICP|$)"
)


class Outlet(NamedTuple):
    name: str
    features: set[str]


def credited_outlet(context: Context, data: StructuredData, language: str | None) -> str | None:
    name = next(_credits(context, data, language), None)
    return name and visible(name)


def _credits(context: Context, data: StructuredData, language: str | None) -> Iterator[str]:
    """The page's credits, the surest first."""
    start, count = context.headline.stop, len(context.blocks)
    head = [*range(start, min(context.lead + 1, start + 30, count))]
    head += range(context.headline.start - 1, max(context.headline.start - 4, -1), -1)
    tail = range(max(context.end - 2, start), min(context.end + 6, count))
    yield from _marked(context, head)
    if language == "zh":
        stated = data.meta("source", "contentsource", "mediaid", "og:source", "article:source")
        if stated and (name := _outlet_name(stated)) and not name.isascii():
            yield name

    yield from _marked(context, tail)
    for index in context.prose[:2]:
        text = context.blocks[index].text
        if "(" in text and (wire := _WIRE_IN_LEAD.match(text)) and is_agency(wire[1]):
            yield wire[1]
    if language == "zh":
        yield from _unmarked(context)
        for index in context.prose[:2]:
            if wire := _CHINESE_WIRE.match(context.blocks[index].text):
                yield wire[1]
        for node in context.document.scripts[:60]:
            text = node.text()[:_LONGEST_SCRIPT]
            if not text.isascii() and (found := _IN_SCRIPT.search(text)):
                yield found[1]


def _marked(context: Context, lines: Iterable[int]) -> Iterator[str]:
    """The names after "Source:" or 来源 in these blocks."""
    for index in lines:
        block = context.blocks[index]
        if len(block.text) > _LONGEST_LINE or (block.text.isascii() and ":" not in block.text):
            continue
        if not _MAY_HOLD_CUE.search(block.text.lower()):
            continue
        text = spaced(block, PIECE)
        chinese = _CHINESE_CUE.search(text)
        if not (cue := chinese or _CUE.search(text)):
            continue
        in_sentence = is_prose(block) or block.text.endswith("。")
        if in_sentence and not (
            cue[0].rstrip().endswith((":", "：")) and (chinese or not cue.start())
        ):
            continue
        if context.regions(block.holder) & {"caption", "comment", "teaser"}:
            continue
        rest = text[cue.end() :]
        if not rest and index + 1 < len(context.blocks):
            rest = context.blocks[index + 1].text
        name = _outlet_name(rest)
        # Under a picture or a chart, "Source:" credits that and not the story.
        if name and (chinese or not block.images or any(find_dates(text))):
            yield name


def _outlet_name(text: str) -> str | None:
    name = _END_OF_NAME.split(text.lstrip(" \t:：")[:_LONGEST_LINE], maxsplit=1)[0].strip(" .")
    if len(name) >= 2 and width(name) <= _LONGEST_NAME and not _NOT_AN_OUTLET.search(name):
        return name if any(map(str.isalpha, name)) else None
    return None


def _unmarked(context: Context) -> Iterator[str]:
    """On Chinese portals the outlet stands by the headline and the time, with no word to say so."""
    start = context.headline.stop
    lines = [
        block
        for block in context.blocks[start : min(start + 8, context.lead)]
        if len(block.text) < 80
    ]
    beside_time, first_below = [], []
    for block in lines:
        text = spaced(block, PIECE)
        dates = list(find_dates(text, "zh"))
        for dated in reversed(dates):
            text = f"{text[: dated.start]}{PIECE}{text[dated.end :]}"
        for part in _PARTS.split(_COUNTER.sub("", _REPORTER.sub("", text))):
            if part != _outlet_name(part) or not has_han(part) or width(part) > _LONGEST_UNMARKED:
                continue
            if _CHINESE_OUTLET.match(part) or _SOURCE_NAMES.search(block.holder.names):
                yield part
            elif dates:
                beside_time.append(part)
            elif block is lines[0] and (block.linked or "name" in block.holder.names):
                first_below.append(part)
        if beside_time:
            break
    # Of two names beside the time, the first is the channel.
    yield from first_below + beside_time[::-1]


def choose_publisher(candidates: list[Outlet]) -> str | None:
    order = ranked("publisher", candidates)
    return order[0].name.rstrip("©®™ ") if order else None


def publisher_candidates(context: Context, site: SiteNames, title: str | None) -> list[Outlet]:
    name = site.stated.get("site_name")
    if name and name == site.stated.get("publisher", name) and _is_plain(name):
        return [Outlet(name, set())]
    found: dict[str, set[str]] = {}
    for origin, name in _publisher_names(context, site, title):
        if not 2 <= len(name) <= _LONGEST_NAME * 2 or "://" in name or name == title:
            continue
        if MAKER.match(name):  # of the site, not of its stories
            continue
        found.setdefault(name, set()).add(f"from:{origin}")
        if len(parts := title_parts(name)) > 1:
            found[name].add("with_slogan")
            found.setdefault(parts[0], set()).add(f"from:{origin}")
        elif (bare := without_domain_ending(name)) != name and "." not in bare:
            found.setdefault(bare, set()).update((f"from:{origin}", "ending_cut"))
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


def _is_plain(name: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name)) and not name.islower() and not MAKER.match(name)


def _publisher_names(
    context: Context, site: SiteNames, title: str | None
) -> Iterator[tuple[str, str]]:
    yield from site.stated.items()
    known = letters(title or "")
    whole = tidy(context.document.title)[:300]
    if title:  # a colon parts the site from the headline only right beside the headline
        whole = whole.replace(f"{title}：", f"{title} | ").replace(f"{title} : ", f"{title} | ")
    parts = title_parts(whole)
    others = [part for part in parts if letters(part) not in known and known not in letters(part)]
    others = [
        part for part in others if not (_NO_NAME.fullmatch(part.lower()) or any(find_dates(part)))
    ]
    if len(parts) > 1 and others:
        named = [part for part in others if site.resembles(part)]
        yield "title", (named or others)[-1]
    if not site.stated:
        for line in islice(context.document.last_lines(), 12):
            if found := _COPYRIGHT.search(line, 0, _LONGEST_LINE):
                if not _NO_HOLDER.match(found[1]):
                    yield "copyright", visible(found[1])
                break
