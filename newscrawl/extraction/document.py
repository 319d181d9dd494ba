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

_INLINE, _BLOCK, _LINK, _BREAK, _IMAGE, _UNSEEN, _COLLECTED = range(7)
_ROLES = {
    **dict.fromkeys(BLOCK_TAGS, _BLOCK),
    **dict.fromkeys(("a", "button", "label"), _LINK),
    **dict.fromkeys(("br", "hr"), _BREAK),
    **dict.fromkeys(("img", "video", "iframe", "amp-img"), _IMAGE),
    **dict.fromkeys(("-comment", "style", "svg", "select", "textarea", "template"), _UNSEEN),
    **dict.fromkeys(("audio", "canvas", "datalist", "noembed", "noframes", "map"), _UNSEEN),
    **dict.fromkeys(("input", "source", "rt", "rp", "annotation", "xml"), _UNSEEN),
    **dict.fromkeys(("meta", "link", "script", "title"), _COLLECTED),
}
# Hidden words within a line are hints for screen readers; longer text waits behind "more".
_LONGEST_HINT = 80
_FOR_SCREEN_READERS = frozenset({"sr-only", "visually-hidden", "screen-reader-text"})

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
        current = container = holder = _root_element(root)
        elements.append(current)
        node = root.first_child

        while True:
            entered = left = None
            if node is None:
                left = current
                if stack:
                    current, outer, role = stack.pop()
                else:
                    role = _BLOCK
            elif (tag := node.tag or "") == "-text":
                piece = node.text_content or ""
                if piece.isspace():
                    if pieces:
                        pieces.append(piece)
                elif not current.hidden or container.hidden or len(piece) > _LONGEST_HINT:
                    pieces.append(piece)
                    if open_links:
                        linked += len(piece.strip())
                    if len(piece) > longest:
                        longest, holder = len(piece), current
                node = node.next
                continue
            else:
                role = role_of(tag, _INLINE)
                if role > _BREAK:
                    if role == _IMAGE:
                        images += 1
                    elif role == _COLLECTED:
                        self._collect(tag, node)
                    node = node.next
                    continue
                entered = node

            if pieces and (role == _BLOCK or role == _BREAK):  # noqa: SIM109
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

            if left is not None:
                left.end = len(blocks) + 1 if pieces else len(blocks)
                if left.parent is None:
                    return
                container = outer
                if role == _LINK and ("href" in left.attrs or left.tag != "a"):
                    open_links -= 1
                node = left.node.next
            elif entered is not None:
                node = entered.first_child
                if node is None:
                    if tag == "time":  # its attributes alone can date the story
                        elements.append(_empty_element(entered, current, self))
                    node = entered.next
                    continue
                element = Element()
                element.tag = tag
                element.attrs = attrs = entered.attributes
                element.node = entered
                element.parent = current
                element.index = len(elements)
                element.start = len(blocks)
                element.hidden = (
                    current.hidden
                    or (("style" in attrs or "hidden" in attrs) and _hides(attrs))
                    or (tag == "span" and attrs.get("class") in _FOR_SCREEN_READERS)
                )
                elements.append(element)
                stack.append((current, container, role))
                current = element
                if role == _BLOCK:
                    container = element
                elif role == _LINK and ("href" in attrs or tag != "a"):
                    open_links += 1


def _root_element(node: LexborNode) -> Element:
    element = Element()
    element.tag, element.attrs, element.node, element.parent = "html", node.attributes, node, None
    element.index = element.start = element.end = 0
    element.hidden = False
    return element


def _empty_element(node: LexborNode, parent: Element, document: Document) -> Element:
    element = _root_element(node)
    element.tag, element.parent, element.hidden = node.tag or "", parent, parent.hidden
    element.index = len(document.elements)
    element.start = element.end = len(document.blocks)
    return element


def _hides(attrs: Attributes) -> bool:
    style = (attrs.get("style") or "").replace(" ", "").lower()
    return (
        "hidden" in attrs
        or "display:none" in style
        or "visibility:hidden" in style
        or "clip:rect(0" in style
    )
