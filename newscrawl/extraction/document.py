"""One parse and one walk of a page, which every field's extractor then reads."""

from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from newscrawl.extraction.decoding import as_utf8
from newscrawl.extraction.nesting import limit_nesting

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BLOCK_TAGS = HEADINGS | frozenset(
    "address article aside blockquote body caption center dd details dialog dir div dl dt "  # noqa: SIM905
    "fieldset figcaption figure footer form header hgroup html legend li main menu nav noscript "
    "ol p pre section summary table tbody td tfoot th thead tr ul".split()
)

# In this order: _BLOCK to _LIST end a line, and from _IMAGE on an element is not entered.
_INLINE, _LINK, _BLOCK, _LIST, _IMAGE, _BUTTON, _UNSEEN, _COLLECTED = range(8)
_ROLES = {
    **dict.fromkeys((*BLOCK_TAGS, "br", "hr"), _BLOCK),
    **dict.fromkeys(("a", "label"), _LINK),
    **dict.fromkeys(("nav", "ul"), _LIST),
    **dict.fromkeys(("img", "picture", "video", "iframe", "amp-img"), _IMAGE),
    "button": _BUTTON,
    **dict.fromkeys(("-comment", "style", "svg", "select", "textarea", "template"), _UNSEEN),
    **dict.fromkeys(("audio", "canvas", "datalist", "noembed", "noframes", "map"), _UNSEEN),
    **dict.fromkeys(("input", "source", "rt", "rp", "annotation", "xml"), _UNSEEN),
    **dict.fromkeys(("meta", "link", "script", "title"), _COLLECTED),
}
# Hidden words within a line are hints for screen readers; longer text waits behind "more".
_LONGEST_HINT = 80
_FOR_SCREEN_READERS = frozenset({"sr-only", "visually-hidden", "screen-reader-text"})
_FEWEST_MENU_ITEMS = 5
_LONGEST_MENU_ITEM = 60

Attributes = dict[str, str | None]


class Element:
    """An element of the page. It holds or touches `Document.blocks[start:end]`."""

    __slots__ = ("attrs", "end", "hidden", "index", "node", "parent", "start", "tag")

    tag: str
    attrs: Attributes  # an attribute without a value is None
    node: LexborNode
    parent: "Element | None"
    index: int  # in Document.elements
    start: int
    end: int
    hidden: bool  # by its own or an ancestor's `hidden` or inline style

    @property
    def names(self) -> str:
        """Its class, id and itemprop, in lower case."""
        get = self.attrs.get
        return f"{get('class') or ''} {get('id') or ''} {get('itemprop') or ''}".lower()

    @property
    def text(self) -> str:
        """All the text inside it. This walks the subtree: ask it of small elements."""
        return " ".join(self.node.text().split())


class Block:
    """A run of text between two block boundaries or line breaks."""

    __slots__ = ("element", "holder", "images", "linked", "pieces", "text")

    text: str  # with runs of space collapsed; never empty
    pieces: list[str]  # the text nodes that it was joined from, as they are
    element: Element  # the nearest block element around it
    holder: Element  # the innermost element around its longest piece
    linked: int  # characters inside links and buttons
    images: int  # pictures and players since the previous block

    @property
    def link_share(self) -> float:
        return min(self.linked / len(self.text), 1.0)


class Document:
    """A parsed page: its text blocks and elements in order, and what it says of itself."""

    def __init__(self, html: bytes | str, content_type: str = "") -> None:
        if isinstance(html, str):
            self.utf8 = html.removeprefix("\ufeff").encode(errors="replace")
        else:
            self.utf8 = as_utf8(html, content_type)
        self.tree = LexborHTMLParser(limit_nesting(self.utf8, BLOCK_TAGS))
        self.blocks: list[Block] = []
        self.elements: list[Element] = []  # all that can hold visible text, <html> first
        self.metas: list[Attributes] = []
        self.links: list[Attributes] = []  # <link>, not <a>
        self.scripts: list[tuple[Attributes, LexborNode]] = []  # inline ones
        self.title = ""
        if self.tree.root is not None:
            self._walk(self.tree.root)

    @cached_property
    def html(self) -> str:
        return self.utf8.decode()

    @cached_property
    def json_ld(self) -> list[str]:
        """The texts of the JSON-LD scripts, unparsed."""
        return [
            node.text() for attrs, node in self.scripts if "ld+json" in (attrs.get("type") or "")
        ]

    def _collect(self, tag: str, node: LexborNode) -> None:
        if tag == "meta":
            self.metas.append(node.attributes)
        elif tag == "link":
            self.links.append(node.attributes)
        elif tag == "title":
            self.title = self.title or " ".join(node.text().split())
        elif node.first_child is not None:
            self.scripts.append((node.attributes, node))

    def _walk(self, root: LexborNode) -> None:
        """Fill the lists. This is the extractor's hottest loop, hence one flat function."""
        blocks, elements, role_of = self.blocks, self.elements, _ROLES.get
        stack: list[tuple[Element, Element, int]] = []
        pieces: list[str] = []
        linked = images = longest = open_links = 0
        current = container = holder = self._add_element(root, None)
        node = root.first_child

        while True:
            if node is None:
                if not stack:
                    current.end = len(blocks)
                    return
                role = stack[-1][2]
            elif (tag := node.tag or "") == "-text":
                piece = node.text_content or ""
                node = node.next
                if piece.isspace():
                    if pieces:
                        pieces.append(piece)
                elif not current.hidden or container.hidden or len(piece) > _LONGEST_HINT:
                    pieces.append(piece)
                    if open_links:
                        linked += len(piece.strip())
                    if len(piece) > longest:
                        longest, holder = len(piece), current
                continue
            elif (role := role_of(tag, _INLINE)) >= _IMAGE:
                if role == _BUTTON and (pieces or container.tag in HEADINGS):
                    role = _LINK
                else:
                    if role == _IMAGE:
                        images += 1
                    elif role == _COLLECTED:
                        self._collect(tag, node)
                    node = node.next
                    continue

            if pieces and role >= _BLOCK:
                if text := " ".join("".join(pieces).split()):
                    block = Block()
                    block.text = text
                    block.pieces = pieces
                    block.element = container
                    block.holder = holder
                    block.linked = linked
                    block.images = images
                    blocks.append(block)
                pieces = []
                linked = images = longest = 0

            if node is None:  # leave an element
                current.end = len(blocks) + 1 if pieces else len(blocks)
                node = current.node.next
                current, container, role = stack.pop()
                if role == _LINK:
                    open_links -= 1
            elif (child := node.first_child) is None:
                if tag == "time":  # its attributes alone can date the story
                    self._add_element(node, current)
                node = node.next
            elif role == _LIST and (items := _menu_items(node)):
                self._add_menu(node, current, items)
                node = node.next
            else:  # enter an element
                element = Element()
                element.tag = tag
                element.attrs = attrs = node.attributes
                element.node = node
                element.parent = current
                element.index = len(elements)
                element.start = len(blocks)
                if "style" in attrs or "hidden" in attrs or tag == "span":
                    element.hidden = current.hidden or _hides(attrs)
                else:
                    element.hidden = current.hidden
                elements.append(element)
                if role == _LINK:
                    if "href" in attrs or tag != "a":
                        open_links += 1
                    else:
                        role = _INLINE
                stack.append((current, container, role))
                if role >= _BLOCK:
                    container = element
                current, node = element, child

    def _add_element(self, node: LexborNode, parent: Element | None) -> Element:
        """Add an element that the walk does not enter."""
        element = Element()
        element.tag = node.tag or ""
        element.attrs = node.attributes
        element.node = node
        element.parent = parent
        element.index = len(self.elements)
        element.start = element.end = len(self.blocks)
        element.hidden = parent is not None and parent.hidden
        self.elements.append(element)
        return element

    def _add_menu(self, node: LexborNode, parent: Element, items: list[str]) -> None:
        block = Block()
        block.element = block.holder = self._add_element(node, parent)
        block.element.end += 1
        block.pieces = items
        block.text = " ".join(" ".join(items).split())
        block.linked = len(block.text)
        block.images = 0
        self.blocks.append(block)


def _menu_items(node: LexborNode) -> list[str]:
    """The texts of a <nav> or a list if it is only a menu. Menus are a third of most trees."""
    if node.tag == "ul":
        entries = list(node.iter())
        if not entries or not (_is_bare_link(entries[0]) and _is_bare_link(entries[-1])):
            return []
    items = node.text(separator="\0", strip=True, skip_empty=True).split("\0")
    if len(items) < _FEWEST_MENU_ITEMS or max(map(len, items)) > _LONGEST_MENU_ITEM:
        return []
    return [] if node.css_first("h1, time") else list(filter(None, items))


def _is_bare_link(entry: LexborNode) -> bool:
    first = next(entry.iter(), None)
    return first is not None and first.tag == "a" and not entry.text(deep=False, strip=True)


def _hides(attrs: Attributes) -> bool:
    if style := attrs.get("style"):
        style = style.replace(" ", "").lower()
        if "display:none" in style or "visibility:hidden" in style or "clip:rect(0" in style:
            return True
    return "hidden" in attrs or attrs.get("class") in _FOR_SCREEN_READERS
