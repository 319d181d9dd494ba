"""Makes a site of one real page: its markup and its clutter, around other stories' text.

The clutter either stays as it is, or changes from page to page where it would on the real site:
links, teasers, comments, captions, and whatever shares two rare words with the page's own story.
"""

import html
import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from body_labels import label_blocks
from corpus import Label
from selectolax.lexbor import LexborNode

from newscrawl.extraction.document import HEADINGS, Block, Document
from newscrawl.extraction.fields.metadata import Candidates

CORRECTION = "Correction: an earlier version of this article gave a wrong figure for the cost."
_SHORTEST_PARAGRAPH = 50
_SHORTEST_VARYING = 25
_TEASERS = 40  # in turn, so that each stands on several pages
_SLOT = re.compile("\ue000(\\w+)\ue001")
_TERM = re.compile(r"[^\W\d\u3400-\u9fff]{6,}|[\u3400-\u9fff]{2}")
_OWN_TEXT_IN_DATA = re.compile(r'"(articleBody|description|text)"\s*:\s*"(?:[^"\\]|\\.)*"')


class Story(NamedTuple):
    title: str
    paragraphs: list[str]


class Made(NamedTuple):
    html: str
    paragraphs: list[str]  # the story's
    optional: list[str]  # what the label leaves open, mostly the standfirst


class Slot(NamedTuple):
    kind: str  # paragraph, line, optional, teaser or clutter
    size: int
    stop: str  # the mark that ends it, if any


class Frame(NamedTuple):
    markup: str
    slots: list[Slot]

    def pages(self, stories: list[Story], filler: list[str], seed: str) -> Iterator[Made]:
        """Every third story has one background paragraph, and every fifth a correction.

        The background is from yet another story, so that no headline gives it away.
        """
        draw = random.Random(seed)
        background = max(stories[-1].paragraphs, key=len)
        is_last = draw.random() < 0.5
        room = sum(slot.kind == "paragraph" for slot in self.slots)
        for number, story in enumerate(stories[:-1]):
            shared = [background] * (number % 3 == 0) + [CORRECTION] * (number % 5 == 0)
            shared = shared[: room - 2]
            own = story.paragraphs[: room - len(shared)]
            at = len(own) if is_last else (len(own) + 1) // 2
            yield self._page(Story(story.title, own[:at] + shared + own[at:]), filler, draw)

    def _page(self, story: Story, filler: list[str], draw: random.Random) -> Made:
        texts = {"title": story.title, "lead": story.paragraphs[0][:150]}
        left, paragraphs, optional = story.paragraphs[::-1], [], []
        for number, (kind, size, stop) in enumerate(self.slots):
            start = draw.randrange(_TEASERS if kind == "teaser" else len(filler))
            text = _cut(filler[start], size) + stop
            if kind in ("paragraph", "line"):
                text = "" if not left else left.pop() if kind == "paragraph" else text
                paragraphs += filter(None, [text])
            elif kind == "optional":
                optional.append(text)
            texts[str(number)] = text
        markup = _SLOT.sub(lambda slot: html.escape(texts[slot[1]]), self.markup)
        return Made(markup, paragraphs, optional)


def frame_of(label: Label, page: str, common: set[str], *, varying: bool) -> Frame | None:
    """None where the labelled story cannot be told in the markup, or is too short to vary."""
    document = Document(page)
    found = Candidates(document, label["url"])
    blocks, headline, title = document.blocks, found.title.blocks, found.title.text
    if not (headline and title):
        return None
    is_story, _ = label_blocks(blocks, label)
    own = [block.text for block, chosen in zip(blocks, is_story, strict=True) if chosen]
    terms = terms_in(f"{title} {label['body']}") - common
    optional = " ".join(" ".join(label.get("optional") or ()).split())
    slots: list[Slot] = []
    for index, block in enumerate(blocks):
        text = block.text
        if index in headline or text == title:
            _replace(block, _slot("title") if index == headline.start or text == title else "")
            continue
        regions = found.context.regions(block.element)
        if len(text) >= _SHORTEST_VARYING and text in optional:
            kind = "optional"
        elif is_story[index]:
            kind = _story_kind(block, regions)
        else:
            kind = _clutter_kind(block, regions, terms) if varying else ""
        if kind:
            _replace(block, _slot(len(slots)))
            slots.append(Slot(kind, len(text), text[-1] if text[-1] in ".。!?:" else ""))
    is_whole = sum(map(len, own)) > 0.9 * len(" ".join(label["body"].split()))
    if not is_whole or sum(slot.kind == "paragraph" for slot in slots) < 4:
        return None
    for node in document.tree.css("script:not([type*='ld+json']), style, svg"):
        node.decompose()
    for node in document.tree.css("meta[name*=description], meta[property*=description]"):
        node.attrs["content"] = _slot("lead")
    markup = _OWN_TEXT_IN_DATA.sub(r'"\1": ""', document.tree.html or "")
    for written in (title, html.escape(title), html.escape(title, quote=False)):
        markup = markup.replace(written, _slot("title"))
    return Frame(markup, slots)


def terms_in(text: str) -> set[str]:
    return set(_TERM.findall(text.lower()))


def _story_kind(block: Block, regions: frozenset[str]) -> str:
    """Only a paragraph takes another's whole text. Labels disagree on whether captions count."""
    if "caption" in regions:
        return "optional"
    is_line = block.element.tag in (*HEADINGS, "td", "th") or block.link_share > 0.5
    return "line" if is_line or len(block.text.encode()) < _SHORTEST_PARAGRAPH else "paragraph"


def _clutter_kind(block: Block, regions: frozenset[str], story_terms: set[str]) -> str:
    if len(block.text) < _SHORTEST_VARYING:
        return ""
    if regions & {"comment", "caption"} or len(terms_in(block.text) & story_terms) > 1:
        return "clutter"
    return "teaser" if "teaser" in regions or block.link_share > 0.5 else ""


def _cut(text: str, size: int) -> str:
    end = text.find(" ", size, size + 15)
    return text[: end if end > 0 else size].rstrip(" .,。")


def _slot(name: object) -> str:
    return f"\ue000{name}\ue001"


def _replace(block: Block, text: str) -> None:
    """Put the text where the block's longest piece was, but not into a link in a paragraph."""
    pieces = [piece.strip() for piece in block.pieces if piece.strip()]
    nodes: list[LexborNode] = []
    for node in block.element.node.traverse(include_text=True):
        if len(nodes) < len(pieces) and (node.text_content or "").strip() == pieces[len(nodes)]:
            nodes.append(node)
    is_link = block.link_share > 0.8
    holders = [node for node in nodes if is_link or node.parent.tag != "a"] or nodes
    longest = max(holders, key=lambda node: len(node.text_content), default=None)
    for node in nodes:
        node.replace_with(text if node is longest else " ")
