"""One parse and one walk of a page, which the body and every field are then read from.

Two shortcuts keep the walk short. A menu becomes one block without being entered (`menus`), and
where the headline is known, the walk stops soon after the story (`story_end`).
"""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from stringzilla import Str

from newscrawl.extraction.menus import label_items, menu_items
from newscrawl.extraction.nesting import limit_nesting
from newscrawl.extraction.story_end import StoryEnd, find_headline
from newscrawl.text import as_utf8

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BLOCK_TAGS = HEADINGS | frozenset(
    "address article aside blockquote body caption center dd details dialog dir div dl dt "  # noqa: SIM905
    "fieldset figcaption figure footer form header hgroup html legend li main menu nav noscript "
    "ol p pre section summary table tbody td tfoot th thead tr ul".split()
)

# In this order: _BLOCK to _LIST end a line, and from _IMAGE on an element is not entered.
_INLINE, _LINK, _BLOCK, _LIST, _IMAGE, _BUTTON, _UNSEEN = range(7)
_ROLES = {
    **dict.fromkeys((*BLOCK_TAGS, "br", "hr"), _BLOCK),
    **dict.fromkeys(("a", "label"), _LINK),
    **dict.fromkeys(("nav", "ul", "ol"), _LIST),
    **dict.fromkeys(("img", "picture", "video", "iframe", "amp-img"), _IMAGE),
    **dict.fromkeys(("span", "b", "i", "em", "strong"), _INLINE),
    "button": _BUTTON,
    **dict.fromkeys(("style", "svg", "select", "textarea", "template"), _UNSEEN),
    **dict.fromkeys(("audio", "canvas", "datalist", "noembed", "noframes", "map"), _UNSEEN),
    **dict.fromkeys(("link", "input", "source", "rt", "rp", "annotation", "xml"), _UNSEEN),
    **dict.fromkeys(("head", "meta", "script", "title"), _UNSEEN),
}
_SAMPLE = LexborHTMLParser("<p>text<!-- comment -->")
_TEXT, _COMMENT = (node.tag_id for node in _SAMPLE.tags("p")[0].iter(include_text=True))
# A node's number is cheaper to read than its name. Unknown tags have no lasting number.
_TAGS_BY_ID = {
    tag_id: (tag, role)
    for tag, role in _ROLES.items()
    if (tag_id := _SAMPLE.create_node(tag).tag_id) < 1000
} | {_COMMENT: ("", _UNSEEN)}

INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060-\u2064\ufeff]")
_JOINERS = "\u200c\u200d\u200e\u200f "
# Hidden words within a line are hints for screen readers; longer text waits behind "more".
_LONGEST_HINT = 80
_FOR_SCREEN_READERS = frozenset({"sr-only", "visually-hidden", "screen-reader-text"})
_MOST_FALSE_MENUS = 100  # each costs a reading of its subtree

Attributes = dict[str, str | None]


# A page makes thousands of elements and blocks. They form no cycles, so the garbage collector
# need not track them, which saves a tenth of the time.
class Element(Struct, eq=False, gc=False):
    """An element of the page. It holds or touches `Document.blocks[start:end]`."""

    tag: str
    attrs: Attributes  # an attribute without a value is None
    node: LexborNode
    parent: "Element | None"
    index: int  # in Document.elements
    start: int
    end: int
    hidden: bool  # by its own or an ancestor's `hidden` or inline style
    role: int = _BLOCK  # in the walk
    around: "Element | None" = None  # the nearest block element above it, if the walk entered it
    marks: int = -1  # kept here by `cues.marks_of`
    style: tuple[str, str, str, str] | None = None  # and by `setting.style_of`

    @property
    def names(self) -> str:
        """Its class, id and itemprop, in lower case."""
        get = self.attrs.get
        return f"{get('class') or ''} {get('id') or ''} {get('itemprop') or ''}".lower()

    @property
    def text(self) -> str:
        """All the text inside it. This walks the subtree: ask it of small elements."""
        return " ".join(self.node.text().split())


class Block(Struct, eq=False, gc=False):
    """A run of text between two block boundaries or line breaks."""

    text: str  # with runs of space collapsed; never empty
    pieces: list[str]  # the text nodes that it was joined from, as they are
    element: Element  # the nearest block element around it
    holder: Element  # the innermost element around its longest piece
    linked: int  # characters inside links and buttons
    images: int  # pictures and players since the previous block
    parents: list[Element] = []  # of each piece; none for a menu

    @property
    def link_share(self) -> float:
        return min(self.linked / len(self.text), 1.0) if self.linked else 0.0


class Document:
    """A parsed page: its text blocks and elements in order, and what it says of itself."""

    def __init__(self, html: bytes | str, content_type: str = "") -> None:
        if isinstance(html, str):
            self._utf8 = html.removeprefix("\ufeff").encode(errors="replace")
        else:
            self._utf8 = as_utf8(html, content_type)
        self.tree = tree = LexborHTMLParser(
            limit_nesting(self._utf8, BLOCK_TAGS), options=LexborDocumentOptions.WO_EVENTS
        )
        self.blocks: list[Block] = []
        self.elements: list[Element] = []  # those that the walk met, <html> first
        # Each with the element around it, and the number of blocks before it.
        self.pictures: list[tuple[LexborNode, Element, int]] = []
        self.metas: list[Attributes] = [node.attributes for node in tree.tags("meta")]
        self._properties = {one.get("property"): one.get("content") for one in self.metas[::-1]}
        self.scripts = [node for node in tree.tags("script") if node.first_child is not None]
        self.json_ld = [node.text() for node in self.scripts if is_json_ld(node)]  # unparsed
        self.title = _title_of(tree)
        self._false_menus = 0
        if tree.root is not None:
            self._walk(tree.root, *find_headline(tree, (self.title, self.meta("og:title"))))

    @cached_property
    def html(self) -> str:
        return self._utf8.decode(errors="replace")

    @cached_property
    def is_live_blog(self) -> bool:
        """By its JSON-LD or its microdata."""
        in_data = any("LiveBlogPosting" in text for text in self.json_ld)
        return in_data or Str(self._utf8).find(b'schema.org/LiveBlogPosting"') >= 0

    def meta(self, name: str) -> str:
        """The value of the first <meta> with this `property`, as it is written."""
        return self._properties.get(name) or ""

    def _states_date(self) -> bool:
        in_data = any("datePublished" in text for text in self.json_ld)
        return in_data or bool(self.meta("article:published_time"))

    def _walk(self, root: LexborNode, path: list[int], is_sure: bool) -> None:
        """Fill the lists. This is the extractor's hottest loop, hence one flat function."""
        blocks, elements, known_tag = self.blocks, self.elements, _TAGS_BY_ID.get
        pieces: list[str] = []
        parents: list[Element] = []
        linked = images = longest = open_links = count = 0  # `count` is of the blocks
        current = container = holder = self._add_element(root, None)
        node = root.first_child
        box = current if path else None  # the innermost open ancestor of the headline
        ending = StoryEnd(blocks, is_dated=self._states_date())

        while True:
            if node is None:
                role = current.role
            elif (tag_id := node.tag_id) == _TEXT:
                if pieces or not node.is_empty_text_node:
                    piece = node.text_content or ""
                    if piece.isspace():
                        if pieces:
                            pieces.append(piece)
                            parents.append(current)
                    elif not current.hidden or container.hidden or len(piece) > _LONGEST_HINT:
                        pieces.append(piece)
                        parents.append(current)
                        if open_links:
                            linked += len(piece.strip())
                        if (size := len(piece)) > longest:
                            longest, holder = size, current
                node = node.next
                continue
            else:
                tag, role = known_tag(tag_id) or _other_tag(node)
                if role >= _IMAGE:
                    if role != _BUTTON or not (pieces or container.tag in HEADINGS):
                        if role == _IMAGE:
                            images += 1
                            self.pictures.append((node, current, count))
                        elif tag == "template" and node.id:  # a streamed page fills it later
                            ending.cancel()
                        node = node.next
                        continue
                    role = _LINK

            if pieces and role >= _BLOCK:
                text = "".join(pieces).strip()
                if "  " in text or not text.isprintable():
                    text = _printable(text)
                if text:
                    blocks.append(Block(text, pieces, container, holder, linked, images, parents))
                    count += 1
                    if 0 < ending.due <= count and ending.is_reached():
                        break
                pieces, parents = [], []
                linked = images = longest = 0

            if node is None:  # leave an element
                if (parent := current.parent) is None:
                    break
                current.end = count + 1 if pieces else count
                if current is box:
                    box = None if path else parent
                    ending.close_box()
                if role == _LINK:
                    open_links -= 1
                node, container, current = current.node.next, current.around or parent, parent
            elif (child := node.first_child) is None:
                if tag == "time":  # its attributes alone can date the story
                    self._add_element(node, current)
                node = node.next
            elif (role == _LIST and self._fold_menu(node, current)) or (
                current is box
                and role >= _BLOCK
                and (is_sure and node.mem_id != path[-1] if path else ending.due)
                and self._fold(node, current, label_items(node, above=bool(path)))
            ):
                count += 1
                node = node.next
            else:  # enter an element
                attrs, hidden = node.attributes, current.hidden
                if "style" in attrs or "hidden" in attrs:
                    hidden = hidden or _hides(attrs)
                elif role == _INLINE and attrs.get("class") in _FOR_SCREEN_READERS:
                    hidden = True
                if role == _LINK:
                    if "href" in attrs or tag != "a":
                        open_links += 1
                    else:
                        role = _INLINE
                element = Element(
                    tag, attrs, node, current, len(elements), count, 0, hidden, role, container
                )
                elements.append(element)
                if role >= _BLOCK:
                    container = element
                if current is box and path and node.mem_id == path[-1]:
                    box = element
                    path.pop()
                    ending.begin()
                current, node = element, child

        still_open: Element | None = current
        while still_open is not None:
            still_open.end = count
            still_open = still_open.parent

    def last_lines(self) -> Iterator[str]:
        """The page's lines from the last upwards, which the walk may not have come to."""
        line = ""
        pending: list[LexborNode | None] = [None, self.tree.root]  # None ends a line
        while pending:
            if (node := pending.pop()) is None:
                if words := line.split():
                    yield " ".join(words)
                line = ""
            elif node.tag_id == _TEXT:
                line = (node.text_content or "") + line
            elif (role := _TAGS_BY_ID.get(node.tag_id, ("", _INLINE))[1]) < _IMAGE:
                children = node.iter(include_text=True)
                pending += [None, *children, None] if role >= _BLOCK else children

    def _add_element(self, node: LexborNode, parent: Element | None) -> Element:
        """Add an element that the walk does not enter."""
        index, at = len(self.elements), len(self.blocks)
        hidden = parent is not None and parent.hidden
        element = Element(node.tag or "", node.attributes, node, parent, index, at, at, hidden)
        self.elements.append(element)
        return element

    def _fold_menu(self, node: LexborNode, parent: Element) -> bool:
        """Make one block of a <nav> or list that is only a menu."""
        if self._false_menus <= _MOST_FALSE_MENUS and self._fold(node, parent, menu_items(node)):
            return True
        self._false_menus += 1
        return False

    def _fold(self, node: LexborNode, parent: Element, items: list[str]) -> bool:
        """Add a menu's items, if there are any, as one block of links."""
        if not (text := _printable(" ".join(items))):
            return False
        element = self._add_element(node, parent)
        element.end += 1
        self.blocks.append(Block(text, items, element, element, linked=len(text), images=0))
        return True


def is_json_ld(script: LexborNode) -> bool:
    return "ld+json" in (script.attrs.get("type") or "")


def _title_of(tree: LexborHTMLParser) -> str:
    """The first <title> with text, but not a drawing's."""
    head = tree.head.iter() if tree.head else ()
    title = next((node for node in head if node.tag == "title"), None)
    if title is not None and (text := title.text().split()):
        return " ".join(text)
    texts = (node.text().split() for node in tree.css("title:not(svg title)"))
    return " ".join(next(filter(None, texts), ()))


def _printable(text: str) -> str:
    text = " ".join(text.split())
    if not text.isprintable():
        text = " ".join(INVISIBLE.sub("", text).split())
    return text if text.strip(_JOINERS) else ""


def _other_tag(node: LexborNode) -> tuple[str, int]:
    tag = node.tag or ""
    return tag, _ROLES.get(tag, _INLINE)


def _hides(attrs: Attributes) -> bool:
    if style := attrs.get("style"):
        style = style.replace(" ", "").lower()
        if "display:none" in style or "visibility:hidden" in style or "clip:rect(0" in style:
            return True
    return "hidden" in attrs
