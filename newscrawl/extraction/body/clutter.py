"""Leaves out what a site puts between and below a story's paragraphs. clutter.toml has the words.

The model judges mostly by place, and these stand in the story's own place: links to other stories,
appeals to the reader, captions, archives and comments. Each rule asks for more than a word.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import pairwise, takewhile
from operator import attrgetter

from selectolax.lexbor import LexborNode

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.body.paywall import is_filler, is_locked
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.context import CLOCK_ALONE, is_prose
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.text import width, word_lists
from newscrawl.urls.classify import classify
from newscrawl.urls.clean import clean_url, host_of

_LONGEST_LABEL = 60
_LONGEST_NOTICE = 100
_LONGEST_INSERT = 350
_LONGEST_PREAMBLE = 90  # before an appeal. More is a paragraph of the story that ends in one.
_SHORTEST_HEADLINE = 25
_LAST_LINES = 4
_FEWEST_MONTHS = _FEWEST_TEASERS = 3
_LONGEST_TEASER = 8  # blocks
_MOST_LINKS = 40
_FEWEST_WORDS = 100  # in which any language repeats some
_NO_HOST = "https://host.invalid/"

_WORDS = {name: "|".join(patterns) for name, patterns in word_lists(__file__).items()}
_POINTER = re.compile(rf"\W*(?:{_WORDS['pointers']})(?:(\W*$)|(\s?[:：|»>】\]])|\b)")
_LABEL = re.compile(rf"\W*(?:{_WORDS['labels']})\W*")
_APPEAL = re.compile(rf"[^\w\"“„«‘'「]*(?:please |then |dann )?(?:{_WORDS['appeals']})")
_COMMENTS = re.compile(rf"(?:{_WORDS['comments']})\W*")
_ENDING = re.compile(_WORDS["endings"])
_NOTICE = re.compile(rf"\W*(?:{_WORDS['notices']})\W*")
_REPLY = re.compile(rf"\W*(?:{_WORDS['replies']})\W*")
_CREDIT = re.compile(_WORDS["credits"])
_QUESTION_END = re.compile(r"[!?] |[！？]")
_QUOTATION_MARKS = frozenset('"“”„«»「')
_BEFORE_LINK = re.compile(r"[^:：|]{0,40}[:：|?]|\W*")
_BLURRED = re.compile("blur|obfuscat|scrambl")
_COUNTED = re.compile(r".{3,20}\(\d{1,3}\)|\d{4}年\d+月")
_WORD_AND_YEAR = re.compile(r"[^\W\d]+ \d{4}")
_IS_A = re.compile(r"(?: \(\d\d\)|, \d\d,)? (?:is (?:an?|[Tt]he)|ist|est|es|é|è|är|er) ")
_LINE_NUMBERS = re.compile(r"1(?: \d+)*")
_SHORTCODE = re.compile(r"\[[a-z_]{2,30}(?: [a-z_]+=|#)[^\]]*\](?:.{0,200}\[/[a-z_]+\])?")


def without_clutter(chosen: list[int], document: Document, metadata: Metadata) -> list[int]:
    blocks = document.blocks
    prose = [index for index in chosen if is_prose(blocks[index])]
    clutter = {index for index in chosen if _is_insert(blocks[index])}
    clutter.update(_archive(chosen, blocks), _teaser_links(chosen, document, metadata.url))
    clutter.update(_scrambled(chosen, blocks))
    if prose:
        clutter.update(_below_headings(chosen, prose, blocks), _thread(chosen, prose[0], blocks))
        clutter.update(_filler(prose, document, metadata))
        clutter.update(_dated_teasers(prose, blocks, metadata.url or _NO_HOST))
        clutter.update(_ending([n for n in chosen[-_LAST_LINES:] if n > prose[0]], blocks))
        clutter.update(n for n in prose[1:][-2:] if _is_biography(blocks[n], metadata.authors))
    # A notice may be all that a page has to say.
    return [index for index in chosen if index not in clutter] or chosen


def _is_insert(block: Block) -> bool:
    """Whether a block's own words give it away."""
    if block.text in _QUOTATION_MARKS:  # set large, as an ornament
        return True
    if block.holder.hidden and block.text.startswith(('{"', '[{"')):
        return True
    if (
        block.text.startswith("[")
        and _SHORTCODE.fullmatch(block.text)
        and block.element.tag != "pre"
    ):
        return block.holder.tag != "code"
    if block.element.tag == "pre" and _LINE_NUMBERS.fullmatch(block.text):
        return (
            "line" in block.element.names
            or "gutter" in (block.element.parent or block.element).names
        )
    if len(block.text) > _LONGEST_INSERT or block.element.tag in ("pre", "td", "th"):
        return False
    text = block.text.lower()
    if pointer := _POINTER.match(text):
        is_alone, has_colon = pointer[1] is not None, pointer[2] is not None
        if is_alone or block.link_share > (0.2 if has_colon else 0.6):
            return True
        if has_colon and " " in pointer[0] and not text.endswith("."):
            return True
    if len(text) < _LONGEST_LABEL and block.element.tag != "li" and _LABEL.fullmatch(text):
        return True
    if (len(text) < _LONGEST_NOTICE or "rights reserved" in text) and _NOTICE.fullmatch(text):
        return True
    if block.images and block.element.tag not in HEADINGS and _CREDIT.search(text):
        return True
    return is_appeal(text) and not _is_quoted(block.element)


def is_appeal(text: str) -> bool:
    """A question or an exclamation may lead up to it. A statement may be the story's."""
    starts = [0, *map(re.Match.end, _QUESTION_END.finditer(text, 0, _LONGEST_PREAMBLE))]
    for start in starts:
        if _APPEAL.match(text, start):
            return _QUOTATION_MARKS.isdisjoint(text)
    return False


def _is_quoted(element: Element) -> bool:
    return "blockquote" in (element.tag, element.parent and element.parent.tag)


def _ending(last: list[int], blocks: list[Block]) -> list[int]:
    """A line of tags, or the heading of a biography and what stands below it."""
    for place, index in enumerate(last):
        text = blocks[index].text
        if (
            len(text) < _LONGEST_INSERT
            and not text.endswith(".")
            and _ENDING.fullmatch(text.lower())
        ):
            return [index] if text.replace("：", ":").partition(":")[2] else last[place:]
    return []


def _is_biography(block: Block, authors: list[str]) -> bool:
    text = block.text
    return any(text.startswith(name) and _IS_A.match(text, len(name)) for name in authors)


def _is_small_part(part: list[int], chosen: list[int], blocks: list[Block]) -> bool:
    size = sum(len(blocks[index].text) for index in part)
    return size > 0 and 3 * size < sum(len(blocks[index].text) for index in chosen)


def _scrambled(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Random letters that a paywall shows blurred in place of the text: no word comes twice."""
    boxes = {box for index in chosen if (box := blocks[index].element.parent)}
    boxes = {box for box in boxes if _BLURRED.search(box.attrs.get("class") or "")}
    blurred = [index for index in chosen if blocks[index].element.parent in boxes]
    words = [word for index in blurred for word in blocks[index].text.split()]
    return blurred if len(words) >= _FEWEST_WORDS and len(set(words)) > 0.97 * len(words) else []


def _filler(prose: list[int], document: Document, metadata: Metadata) -> list[int]:
    """Mock Latin after a real opening. The stock passage may be quoted, or be a page's own text."""
    blocks = document.blocks
    filler = list(takewhile(lambda index: is_filler(blocks[index].text), reversed(prose)))
    is_stock = any("lorem ipsum" in blocks[index].text.lower() for index in filler)
    if len(filler) == len(prose) or (is_stock and not is_locked(document, metadata)):
        return []
    return filler


def _archive(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Links to a site's months or categories, each a line or all folded into one."""
    months = {
        index: count
        for index in chosen
        if blocks[index].link_share > 0.3 and (count := _months_in(blocks[index]))
    }
    return list(months) if sum(months.values()) >= _FEWEST_MONTHS else []


def _months_in(block: Block) -> int:
    lines = block.pieces if block.element.tag in ("ul", "ol", "nav") else [block.text]
    return sum(
        bool(_COUNTED.fullmatch(line))
        or (bool(_WORD_AND_YEAR.fullmatch(line)) and any(find_dates(f"1 {line}")))
        for line in lines[:_MOST_LINKS]
    )


def _teaser_links(chosen: list[int], document: Document, url: str | None) -> list[int]:
    """Lines that are only the headline of another of the site's stories, or a label and that."""
    blocks = document.blocks
    links = [index for index in chosen if blocks[index].link_share > 0.5]
    links = [n for n in links[:_MOST_LINKS] if _is_teaser_link(document, n, url or _NO_HOST)]
    # A review of the week is made of such links.
    return links if _is_small_part(links, chosen, blocks) else []


def _is_teaser_link(document: Document, index: int, url: str) -> bool:
    block = document.blocks[index]
    text, tag = block.text, block.element.tag
    is_labelled = ":" in text[: len(text) - block.linked] and block.link_share > 0.85
    if tag in HEADINGS or tag in ("td", "th") or (text.endswith((".", "。")) and not is_labelled):
        return False
    if tag in ("ul", "ol"):
        link, headline = block.element.node.css_first("a[href]"), block.pieces[0]
    elif _BEFORE_LINK.fullmatch(text[: max(len(text) - block.linked - 1, 0)].strip()):
        elements = document.elements
        first = bisect_left(elements, index, key=attrgetter("start"))
        opened = elements[first : bisect_left(elements, index + 1, key=attrgetter("start"))]
        link, headline = next((one.node for one in opened if one.tag == "a"), None), text
    else:
        return False
    return link is not None and _leads_to_story(link, headline, url)


def _leads_to_story(link: LexborNode, headline: str, url: str) -> bool:
    """Whether a link has the headline and the address of another of the site's stories."""
    href = (link.attrs.get("href") or "").partition("#")[0]
    target = clean_url(href, url) if href and width(headline) >= _SHORTEST_HEADLINE else None
    if target is None or target == url or _site_of(target) != _site_of(url):
        return False
    return classify(target, headline) == "article"


def _dated_teasers(prose: list[int], blocks: list[Block], url: str) -> list[int]:
    """A row of boxes below the story, each with a link to another story, its time and a summary."""
    rows: dict[Element | None, list[Element]] = defaultdict(list)
    for before, index, after in zip(prose, prose[1:], [*prose[2:], len(blocks)], strict=False):
        if index > before + 2:
            box = _box_without(blocks[index], before)
            if box.end > after:  # the first teaser, whose box is the whole row
                box = _box_without(blocks[index], after)
            if box.end <= after and 2 < box.end - box.start <= _LONGEST_TEASER:
                rows[box.parent].append(box)
    found: list[int] = []
    for boxes in rows.values():
        if len(boxes) < _FEWEST_TEASERS:
            continue
        if 2 * sum(_is_dated_teaser(box, blocks, url) for box in boxes) > len(boxes):
            above = blocks[boxes[0].start - 1].element.tag in HEADINGS
            found += range(boxes[0].start - above, boxes[-1].end)
    return found


def _is_dated_teaser(box: Element, blocks: list[Block], url: str) -> bool:
    lines = blocks[box.start : box.end]
    labels = (line for line in lines if len(line.text) < _LONGEST_LABEL)
    if not any(
        one.holder.tag == "time" or CLOCK_ALONE.fullmatch(one.text) or any(find_dates(one.text))
        for one in labels
    ):
        return False
    links = box.node.css("a[href]")[:_MOST_LINKS]
    return any(_leads_to_story(link, link.text(), url) for link in links)


def _site_of(url: str) -> str:
    return host_of(url).removeprefix("www.")


def _below_headings(chosen: list[int], prose: list[int], blocks: list[Block]) -> list[int]:
    """The text under a heading such as "12 comments" or "Related stories"."""
    found: list[int] = []
    for index in range(prose[0] + 1, chosen[-1]):
        block = blocks[index]
        if block.element.tag not in HEADINGS or block.link_share > 0.5:
            continue
        text = block.text.lower()
        if _COMMENTS.fullmatch(text):
            if comments := _comments_below(index, chosen, prose, blocks):
                return [*found, index, *comments]
        elif (pointer := _POINTER.match(text)) and pointer[1] is not None:
            found += _teasers_below(index, prose, blocks)
    return found


def _comments_below(
    heading: int, chosen: list[int], prose: list[int], blocks: list[Block]
) -> list[int]:
    """What is set otherwise than the story. A counter of comments may stand above the story too."""
    above = [blocks[index].element for index in prose if index < heading]
    styles = set(map(_style, above))
    below = [n for n in chosen if n > heading and _style(blocks[n].element) not in styles]
    has_story = max(Counter(element.parent for element in above).values()) > 2
    # Each comment has a box of its own, and a name or a date that parts it from the one before.
    texts = [index for index in prose if index > heading]
    breaks = sum(
        b > a + 1 and blocks[a].element.parent is not blocks[b].element.parent
        for a, b in pairwise(texts)
    )
    return below if has_story or (breaks > 1 and 3 * breaks > len(texts)) else []


def _style(element: Element) -> tuple[str, ...]:
    parent = element.parent or element
    outer = parent.parent or parent
    return parent.tag, parent.attrs.get("class") or "", outer.tag


def _teasers_below(heading: int, prose: list[int], blocks: list[Block]) -> range:
    """The box that the heading opens, if it has a link for each of its texts."""
    box = blocks[heading].element
    while box.end <= heading + 1 and box.parent is not None:
        box = box.parent
    inside = range(heading, box.end if box.start == heading else heading)
    texts = bisect_left(prose, inside.stop) - bisect_left(prose, inside.start)
    links = sum(blocks[index].link_share > 0.8 for index in inside[: 10 * _MOST_LINKS])
    return inside if links >= texts else range(0)


def _thread(chosen: list[int], first: int, blocks: list[Block]) -> list[int]:
    """Comments under no heading: like boxes, side by side, that each have a link to reply."""
    replies = [
        index
        for index, block in enumerate(blocks[first : chosen[-1] + 4], first)
        if block.linked and len(block.text) < 20 and _REPLY.fullmatch(block.text.lower())
    ]
    found: list[int] = []
    for one, other in pairwise(replies):
        upper, lower = _box_without(blocks[one], other), _box_without(blocks[other], one)
        if upper.tag == lower.tag and upper.start > first:
            found += range(upper.start, lower.end)
    return found


def _box_without(block: Block, index: int) -> Element:
    """The largest element around a block that does not hold another."""
    box = block.element
    while box.parent is not None and not box.parent.start <= index < box.parent.end:
        box = box.parent
    return box
