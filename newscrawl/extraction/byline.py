"""The authors: the best supported of the bylines in metadata, marked elements and text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from newscrawl.extraction.document import Element
from newscrawl.extraction.names import BYLINE_CUE, PIECE, clean_names, distinct, is_person
from newscrawl.extraction.outlets import SiteNames, is_agency, letters
from newscrawl.extraction.ranking import band, flags, ranked
from newscrawl.extraction.skimming import width
from newscrawl.extraction.structured import Structured, tidy, visible
from newscrawl.extraction.surroundings import ABOVE, HEAD, Surroundings, is_prose, spaced

_MOST_MARKED = 10
_LONGEST_LINE = 200

_META_NAME = re.compile(r"(?:authors?(?:_?name)?|creator|^byl|byline)$")
_MARK = re.compile(r"[aA](?:uthor(?!i[tz])|utor|uteur)|[bB]y-?[lL]ine|[wW]riter|reporter|signature")
_AUTHOR_PAGE = re.compile(
    r"/(?:authors?|autor(?:en|es|in|e)?|auteurs?|by|profiles?|people|staff|writers?|contributors?"
    r"|journalists?|reporters?|team|redaktion)/[^/]|[?&]author="
)
_INNER_CUE = re.compile(
    r"(?:(?<=[\t|·•,–—])\s?|\s-\s|(?<=\d)\s|(?<=Uhr)\s|(?<=[ap]m)\s)(?=(?:\w+ )?(?:by|von|par|por|door)[\s:])"
    r"|(?<!\w)(?=(?:Authors?|Autor(?:in)?|Auteur|Text|Автор|Penulis)\s?:|By\s|(?:本文)?作者\s?[:：])"
    r"|(?<!\w)(?=\w{0,8}[记記]者[\s:：])|(?<![^\s（(])(?=[撰]?文\s?[/／|｜丨])",
    re.IGNORECASE,
)
_IN_LEAD = re.compile(
    r"[（(【]\w{0,12}?[记記]者\s?([^（）()【】]{2,30})[）)】]|[记記]者(\w{2,4})[／/]"
)
_KOREAN = re.compile(r"(?<![가-힣])([가-힣]{2,4})\s(?:\w{0,3}기자|특파원)(?![가-힣])")


class Byline(NamedTuple):
    names: list[str]
    features: set[str]


def choose_authors(candidates: list[Byline]) -> list[str]:
    order = ranked("authors", candidates)
    return [visible(name) for name in order[0].names] if order else []


def author_candidates(around: Surroundings, data: Structured, site: SiteNames) -> list[Byline]:
    found = [one for one in _stated(data) if one.names]
    everywhere = not any(is_person(name) for one in found for name in one.names)
    shown = [*_marked(around, everywhere), *_written(around)]
    found += [one for one in shown if one.names and _may_be_byline(one)]

    keys = [frozenset(map(letters, one.names)) for one in found]
    origins = [next(name for name in one.features if name.startswith("from:")) for one in found]
    head = around.blocks[max(around.headline.start - 3, 0) : around.lead]
    head_text = " ".join(block.text[:_LONGEST_LINE] for block in head).lower()
    for one, own, origin in zip(found, keys, origins, strict=True):
        agreeing = {o for o, key in zip(origins, keys, strict=True) if key & own and o != origin}
        one.features.update(f"agrees:{name[5:]}" for name in agreeing)
        people = sum(map(is_person, one.names))
        one.features.update(
            {band("names", len(own), 1, 2, 4)},
            flags(
                people=people == len(own),
                no_person=not people,
                site=any(map(site.resembles, one.names)),
                agency=all(map(is_agency, one.names)),
                lower_case=one.names[0].islower(),
                capitals=one.names[0].isupper(),
                in_head=one.names[0].lower() in head_text,
                part_of_other=any(own < key for key in keys),
                has_shorter=any(a != b and b in a for a in own for key in keys for b in key),
            ),
        )
    return found


def _may_be_byline(one: Byline) -> bool:
    features = one.features
    if "in:comment" in features or ("in:caption" in features and "from:text" in features):
        return False
    if "zone:head" in features:
        return True
    return "in:teaser" not in features and not {"zone:away", "after_link"} <= features


def _stated(data: Structured) -> Iterator[Byline]:
    for kind, items in (("story", data.stories), ("page", data.objects)):
        values = (data.texts(item.get("author") or item.get("creator")) for item in items)
        if texts := next(filter(None, values), None):
            yield Byline(_names_in(texts), {"from:ld", f"ld:{kind}"})
            break
    for name in [name for name in data.metas if _META_NAME.search(name[-20:])][:8]:
        if not name.startswith(("twitter", "smartbanner")):
            kind = name if name in ("author", "article:author") else "other"
            texts = [tidy(text) for text in data.metas[name][:20]]
            yield Byline(_names_in(texts), {"from:meta", f"meta:{kind}"})
    if BYLINE_CUE.fullmatch(f"{data.meta('twitter:label1')} "):
        yield Byline(clean_names(data.meta("twitter:data1") or ""), {"from:meta", "meta:label"})


def _names_in(texts: list[str]) -> list[str]:
    return distinct([name for text in texts for name in clean_names(text)])


def _marked(around: Surroundings, everywhere: bool) -> Iterator[Byline]:
    """Elements whose class or link says "author", alone and with their like beside them."""
    elements = around.document.elements if everywhere else around.elements
    marked = [element for element in elements if element.attrs and _is_marked(element)]
    marked = [e for e in marked if 0 < e.end - e.start <= 6]
    marked.sort(key=lambda element: abs(element.start - around.headline.stop))
    groups: dict[tuple[str, str], tuple[int, Byline]] = {}
    for element in sorted(marked[:_MOST_MARKED], key=lambda element: element.index):
        text = _text_of(around, element)
        if not (names := clean_names(text)):
            continue
        kind = (element.tag, element.names[:30])
        last, group = groups.get(kind, (0, None))
        if group and element.start - last <= 3:
            group.names[:] = distinct(group.names + names)
        else:
            features = {"from:mark", *around.describe(element.start, element)} | flags(
                link=element.tag == "a",
                rel=element.attrs.get("rel") == "author",
                itemprop="itemprop" in element.attrs,
                named_name="name" in element.names,
                named_byline="byline" in element.names,
                cued=BYLINE_CUE.match(text),
                several_lines=element.end - element.start > 1,
                long=len(text) > 80,
            )
            group = Byline(names, features)
            yield group
        groups[kind] = (element.start, group)


def _is_marked(element: Element) -> bool:
    get = element.attrs.get
    if element.tag == "a" and (get("rel") == "author" or _AUTHOR_PAGE.search(get("href") or "")):
        return True
    names = get("itemprop") or get("class") or get("id") or get("data-testid")
    return bool(names and _MARK.search(names))


def _text_of(around: Surroundings, element: Element) -> str:
    if len(around.blocks[element.start].text) > 20 * _LONGEST_LINE:
        return ""
    pieces = element.node.text(separator="\0")[: 10 * _LONGEST_LINE].split("\0")
    return PIECE.join(" ".join(words) for piece in pieces if (words := piece.split()))


def _written(around: Surroundings) -> Iterator[Byline]:
    """Bylines that only their words give away, around the headline and at the story's end."""
    blocks = around.blocks
    start = max(around.headline.start - 4, 0)
    head = range(start, min(around.lead + 2, start + 30, len(blocks)))
    tail = range(max(around.end - 1, head.stop), min(around.end + 5, len(blocks)))
    for index in (*head, *tail):
        block = blocks[index]
        if index in around.headline:
            continue
        for names, features in _in_line(around, index):
            if names:
                yield Byline(names, {"from:text", *features, *around.describe(index, block.holder)})


def _in_line(around: Surroundings, index: int) -> Iterator[tuple[list[str], set[str]]]:
    block = around.blocks[index]
    if not block.text.isascii():
        edges = block.text if len(block.text) < 120 else f"{block.text[:60]} {block.text[-60:]}"
        if "者" in edges and (found := _IN_LEAD.search(edges)):
            yield clean_names(found[1] or found[2]), {"cued"}
            return
        if "기자" in edges and not is_prose(block):
            yield distinct(_KOREAN.findall(edges)), {"cued"}
    if width(block.text) > _LONGEST_LINE:
        return
    text = spaced(block, PIECE).lstrip("-–—|·•(（ \t")
    if BYLINE_CUE.fullmatch(f"{text}{PIECE}") and index + 1 < len(around.blocks):
        text += PIECE + spaced(around.blocks[index + 1], PIECE)[:_LONGEST_LINE]
    inner = None if BYLINE_CUE.match(text) else _INNER_CUE.search(text)
    if cue := BYLINE_CUE.match(text := text[inner.end() :] if inner else text):
        names = clean_names(text)
        # "By Monday the ferry…" and "Von der Fähre…" begin sentences.
        labelled = ":" in cue[0] or "：" in cue[0] or PIECE in text[cue.end() - 1 : cue.end() + 1]
        sure = names and (is_person(names[0]) or is_agency(names[0]) or names[0].istitle())
        if labelled or (sure and not is_prose(block)):
            yield names, {"cued"} | flags(inner=inner, long=len(text) > 80)
    elif around.zone(index) in (ABOVE, HEAD) and _is_beside_date(around, index):
        yield [name for name in clean_names(text) if is_person(name)], {"bare"}


def _is_beside_date(around: Surroundings, index: int) -> bool:
    block = around.blocks[index]
    below = 0 <= index - around.headline.stop < 4
    return below and block.text.isascii() and "20" in block.text and len(block.text) < 70
