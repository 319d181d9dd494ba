"""The headline: the text on which the page's headings and its stated titles agree best."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple
from urllib.parse import unquote

from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.context import is_prose
from newscrawl.extraction.fields.outlets import SiteNames, letters, title_parts
from newscrawl.extraction.fields.ranking import band, flags, ranked
from newscrawl.extraction.structured_data import StructuredData, tidy, visible
from newscrawl.text import width

_LONGEST = 300
_MOST_BLOCKS = 3000
_MOST_HEADINGS = 8
_MOST_ECHOES = 8
_PROSE_WITHIN = 30
_SHORTEST_PLAIN = 24

_HEADLINE_NAMES = re.compile(r"headline|(?:entry|post|art(?:icle|ikel)?|news|story|main)[-_]*tit")
_TITLE_NAMES = re.compile(r"tit|head(?:ing|line)|\bbt\b")
_BRAND_NAMES = re.compile(r"logo|brand|(?:site|blog)[-_]?(?:title|name)|masthead|widget|modal")
_HOME = re.compile(r"(?:https?://[^/]+/?|/)(?:index\.\w+)?")
_WORD = re.compile(r"\w{3,}")


class Title(NamedTuple):
    text: str | None
    blocks: range | None  # where the page shows its headline


@dataclass(slots=True)
class TitleCandidate:
    text: str
    features: set[str] = field(default_factory=set)
    blocks: range | None = None
    place_score: int = 0  # how much the place in `blocks` looks like a headline's


def choose_title(candidates: list[TitleCandidate]) -> Title:
    order = ranked("title", candidates)
    if not order:
        return Title(None, None)
    best = order[0]
    if len(order) == 1:
        return Title(best.text, best.blocks)
    shown = (one for one in order if one is best or _may_stand_for_headline(one.features))
    blocks = next((one.blocks for one in shown if one.blocks), None)
    if "in_pieces" in best.features:
        # A stated title has the colon that a style sheet leaves out between kicker and headline.
        key = letters(best.text)
        stated = (one for one in order if any(name.startswith("from:") for name in one.features))
        best = next((one for one in stated if letters(one.text) == key), best)
    return Title(best.text, blocks)


def _may_stand_for_headline(features: set[str]) -> bool:
    likely = features & {"confirmed", "tag:h1", "overlap>0.6", "named_headline"}
    return bool(likely) and "is_site" not in features


def title_candidates(
    document: Document, data: StructuredData, site: SiteNames, url: str | None
) -> list[TitleCandidate]:
    stated = _stated_titles(document, data)
    if plain := _plain_headline(document, set(stated.values()), site):
        return [plain]
    bare_titles = {text: site.strip(text) for text in dict.fromkeys(stated.values())}
    found: dict[str, TitleCandidate] = {}

    def candidate(text: str) -> TitleCandidate:
        return found.setdefault(text, TitleCandidate(text))

    for text, blocks, element, features in _shown_titles(document, stated):
        one = candidate(visible(text))
        features |= _place_features(document, blocks, element)
        place_score = _place_score(features)
        if one.blocks is None or place_score > one.place_score:
            one.features, one.blocks, one.place_score = features, blocks, place_score
    for origin, text in stated.items():
        bare = bare_titles[text]
        candidate(bare).features.add(f"from:{origin}")
        parts = title_parts(bare)
        if len(parts) > 1:
            candidate(max(parts, key=width)).features.add(f"longest_part:{origin}")
            if len(parts) > 2 and bare == text:
                candidate(bare[: bare.rindex(parts[-2]) + len(parts[-2])]).features.add("less_last")

    keys = {origin: (letters(text), letters(bare_titles[text])) for origin, text in stated.items()}
    words = set(_WORD.findall(" ".join([*stated.values(), unquote(url or "")[:500]]).lower()))
    candidates = [one for one in found.values() if letters(one.text)]
    headings = [letters(one.text) for one in candidates if "tag:h1" in one.features]
    for one in candidates:
        one.features |= _text_features(one, keys, words, headings, site)
    _mark_masthead(candidates, stated.get("title", ""))
    return candidates


def _mark_masthead(candidates: list[TitleCandidate], title: str) -> None:
    """Where both ends of <title> are headings, the one further from the text is the site."""
    parts = title_parts(title)
    ends = {
        one.blocks.start: one.features
        for one in candidates
        if one.blocks and one.text in (*parts[:1], *parts[-1:]) and "tag:other" not in one.features
    }
    if len(ends) == 2:
        upper, lower = ends[min(ends)], ends[max(ends)]
        if lower & {"gap<=4", "gap<=12"} and "named_headline" not in upper:
            upper.add("masthead")


def _plain_headline(document: Document, titles: set[str], site: SiteNames) -> TitleCandidate | None:
    """The common case needs no weighing: a title repeats a heading, and prose follows that."""
    blocks = document.blocks
    for index in _headings(blocks):
        block = blocks[index]
        if block.element.end - block.element.start > 1 or block.element.hidden:
            continue
        text = visible(block.text)
        if width(text) <= _SHORTEST_PLAIN or not _is_stated(block, text, titles, site):
            continue
        if site.matches(text) or _links_home(block.holder):
            continue
        for later in blocks[index + 1 : index + _PROSE_WITHIN]:
            if later.element.tag == "h1":
                return None
            if is_prose(later):
                return TitleCandidate(text, blocks=range(index, index + 1))
    return None


def _headings(blocks: list[Block]) -> Iterator[int]:
    """Each <h1> as it is met, or else the first few <h2>."""
    lesser: list[int] | None = []
    for index, block in enumerate(islice(blocks, _MOST_BLOCKS)):
        if block.element.tag == "h1":
            lesser = None
            yield index
        elif block.element.tag == "h2" and lesser is not None:
            lesser.append(index)
    yield from (lesser or [])[:_MOST_HEADINGS]


def _is_stated(block: Block, text: str, titles: set[str], site: SiteNames) -> bool:
    if text in titles:
        return site.strip(text) == text
    for title in titles:
        if 2 * len(text) > len(title) and title_parts(title)[:1] == [text]:
            return True
    bare = [site.strip(title) for title in titles]
    return text in bare or (len(block.pieces) == 1 and letters(text) in map(letters, bare))


def _links_home(element: Element) -> bool:
    return element.tag == "a" and bool(_HOME.fullmatch(element.attrs.get("href") or ""))


def _stated_titles(document: Document, data: StructuredData) -> dict[str, str]:
    titles = {
        "ld": data.story_value("headline"),
        "og": data.meta("og:title"),
        "meta": data.meta("twitter:title", "articletitle", "dc.title", "headline", "title"),
        "title": tidy(document.title),
    }
    return {origin: text[:_LONGEST] for origin, text in titles.items() if text}


def _shown_titles(
    document: Document, stated: dict[str, str]
) -> list[tuple[str, range, Element, set[str]]]:
    """The main headings, and any other line that repeats much of a stated title."""
    titles = "\n".join(stated.values()).lower()
    shortest = min(map(len, stated.values()), default=0) // 5
    longest = 2 * max(map(len, stated.values()), default=0)
    shown = []
    room = {"h1": _MOST_HEADINGS, "h2": _MOST_HEADINGS // 2, "h3": 1, "": _MOST_ECHOES}
    last = None
    blocks = document.blocks
    for index, block in enumerate(blocks[:_MOST_BLOCKS]):
        element, text = block.element, block.text
        if element.parent and element.parent.tag == "h1":
            element = element.parent
        if len(text) > _LONGEST or element is last or (block.linked and element.tag == "li"):
            continue
        tag = element.tag
        if tag == "h1":
            kind = tag
        elif shortest < len(text) <= longest and text[:40].lower() in titles and width(text) > 8:
            kind = ""
        elif tag in room and not block.linked:
            kind = tag
        else:
            continue
        if not room[kind]:
            continue
        room[kind] -= 1
        span = range(index, index + 1)
        if tag in HEADINGS and element.end - index <= 4:
            last, span = element, range(index, max(element.end, index + 1))
            text = " ".join(blocks[n].text for n in span)
        features = flags(link=block.link_share > 0.8, in_pieces=len(span) > 1)
        # A heading may hold a kicker or a date besides the headline.
        pieces = [" ".join(piece.split()) for n in span for piece in blocks[n].pieces[:20]]
        if tag in ("h1", "h2") and len(pieces := [piece for piece in pieces if piece]) > 1:
            shown.append((max(pieces, key=len), span, element, {"piece"}))
            features.add("in_pieces")
            if _is_glued(pieces, text):
                text = " ".join(pieces)
        shown.append((text, span, element, features))
    if any(element.tag == "h1" and width(text) > 20 for text, _, element, _ in shown):
        return [one for one in shown if one[2].tag == "h1" or one[0][:20].lower() in titles]
    return shown


def _is_glued(pieces: list[str], text: str) -> bool:
    """Whether two pieces meet as in "FerriesFares rise": only a style sheet parts them."""
    return any(
        len(left) > 2
        and right[0].isupper()
        and left[-1] not in "\"'“‘„«(-"
        and left + right in text
        for left, right in pairwise(pieces)
    )


def _place_features(document: Document, blocks: range, element: Element) -> set[str]:
    holder = document.blocks[blocks.start].holder
    names = f"{element.names} {holder.names}"[:400]
    around = element.parent.names[:200] if element.parent else ""
    following = document.blocks[blocks.stop : blocks.stop + _PROSE_WITHIN]
    gap = next((n for n, block in enumerate(following) if is_prose(block)), _PROSE_WITHIN)
    tag = element.tag if element.tag in ("h1", "h2", "h3", "li") else "other"
    return {"shown", f"tag:{tag}", band("gap", gap, 4, 12, _PROSE_WITHIN - 1)} | flags(
        named_headline=_HEADLINE_NAMES.search(names),
        named_title=_TITLE_NAMES.search(names),
        named_brand=_BRAND_NAMES.search(f"{names} {around}"),
        hidden=element.hidden,
        links_home=_links_home(holder),
    )


_PLACE_SCORES = {
    "tag:h1": 5,
    "tag:h2": 3,
    "tag:h3": 2,
    "tag:li": -2,
    "gap<=4": 5,
    "gap<=12": 4,
    "gap<=29": 2,
    "named_headline": 2,
    "named_title": 1,
    "link": -2,
    "piece": -1,
    "hidden": -6,
}


def _place_score(features: set[str]) -> int:
    return sum(_PLACE_SCORES.get(name, 0) for name in features)


def _text_features(
    one: TitleCandidate,
    stated: dict[str, tuple[str, str]],
    words: set[str],
    headings: list[str],
    site: SiteNames,
) -> set[str]:
    key = letters(one.text)
    features = {band("width", width(one.text), 10, 20, 35, 130)}
    shown = "shown" in one.features
    agreeing = 0
    for origin, (whole, bare) in stated.items():
        if key in (bare, whole):
            features.add(f"equals:{origin}")
        elif key in whole and (whole.startswith(key) or 3 * len(key) > len(bare)):
            features.add(f"{'starts' if whole.startswith(key) else 'within'}:{origin}")
        elif bare and bare in key:
            features.add(f"around:{origin}")
            continue
        else:
            continue
        agreeing += 1
    if shown:
        own = _WORD.findall(one.text.lower())
        overlap = sum(word in words for word in own) / len(own) if own else 0
        features.add("confirmed" if agreeing else band("overlap", overlap, 0, 0.3, 0.6))
        features |= flags(only_h1="tag:h1" in one.features and len(headings) == 1)
    else:
        features |= flags(extends_h1=any(h != key and h in key and len(h) > 8 for h in headings))
    separated = len(title_parts(one.text)) > 1
    return features | flags(
        is_site=site.matches(one.text),
        ends_in_site=separated and site.strip(one.text) != one.text,
        separated=separated and not shown,
        barred=not shown and ("|" in one.text or "_" in one.text),
        cut_short=one.text.endswith(("...", "…")),
        han_shown=shown and agreeing and width(one.text) > len(one.text),
    )
