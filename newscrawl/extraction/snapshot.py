"""One download of a story, with what a comparison has to know of the pages around its text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Self

from newscrawl.extraction.article import PageReading, Reading, extract_story
from newscrawl.extraction.body.setting import setting_of
from newscrawl.extraction.document import HEADINGS, Block, Element
from newscrawl.extraction.fields.date_candidates import DateCandidate
from newscrawl.extraction.fields.outlets import title_parts
from newscrawl.extraction.live_blogs import LiveBlog
from newscrawl.extraction.notices import is_counter, is_promotion, tells_of_removal
from newscrawl.extraction.regions import Region, Regions
from newscrawl.extraction.render import data_row
from newscrawl.extraction.words import words_of
from newscrawl.records import Article, Page, PageType
from newscrawl.sites.site import Site

_MOST_BLOCKS = 300  # that are searched for a removal notice
_LARGEST_INSET = 30  # blocks
_LARGEST_TEASER = 6
_LONGEST_LABEL = 30
_STOPS = tuple('.!?…。！？"”»“’」)।؟')
_TEXT_TAGS = HEADINGS | frozenset(
    "body p ul ol li dl dt dd blockquote pre table thead tbody tr td th b i em strong".split()  # noqa: SIM905
)
_END_TAG = re.compile(rb"</(?:body|html)", re.IGNORECASE)
_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f\xad\u200b-\u200f\u2060\ufeff]+")
_QUOTES = re.compile('[‘’‚“”„«»′"]+')
_DASHES = re.compile("[‐-―−-]+")


def plain(text: str) -> str:
    """A text less what a theme decides: its spacing, and the shapes of its quotes and dashes."""
    text = _UNSEEN.sub("", unicodedata.normalize("NFKC", text))
    return _DASHES.sub("-", _QUOTES.sub("'", text))


@dataclass(frozen=True)
class Line:
    """A paragraph or a table's cell of the body, less any counter in it."""

    text: str
    home: int | None = None  # equal for lines in like boxes; None without markup
    is_boxed: bool = False  # in a box of its own, apart from most of the text
    is_cell: bool = False
    leads_away: bool = False  # it is a link, ends in one such as "More", or is labelled an advert
    in_inset: bool = False  # in a small box with such a line
    link_above: str = ""  # a linked headline or an advert's label just before it

    @cached_property
    def key(self) -> str:
        return plain(self.text)

    @cached_property
    def words(self) -> list[bytes]:
        return words_of(self.text)


@dataclass
class Snapshot:
    reading: Reading
    lines: list[Line] = field(default_factory=list)
    text: str = ""  # all that its pages show, in or out of the body, made plain
    blocks: Counter[str] = field(default_factory=Counter)  # the same, line by line
    outside: list[str] = field(default_factory=list)  # the lines that are not of the body
    stated: str = ""  # what its first page's metadata says
    authors: set[str] = field(default_factory=set)
    dates: list[DateCandidate] = field(default_factory=list)
    theme: int | None = None  # equal where the headline is set alike
    kinds: list[PageType] = field(default_factory=list)  # of each page; none if they were purged
    removal_notices: list[str] = field(default_factory=list)
    has_end_tags: bool = True
    listed: str | None = None

    @property
    def article(self) -> Article:
        return self.reading.article

    @property
    def blog(self) -> LiveBlog:
        return LiveBlog.of(self.article.body.split("\n\n"))

    @classmethod
    def of_article(cls, article: Article) -> Self:
        lines = _lines_in(article)
        snapshot = cls(Reading(article, [], []), lines, plain(article.body))
        snapshot.authors.update(article.authors)
        snapshot.blocks.update(line.key for line in lines)
        snapshot.removal_notices += filter(tells_of_removal, _title_and_lines(article))
        return snapshot

    @classmethod
    def of_pages(cls, pages: Sequence[Page], site: Site | None) -> Self:
        snapshot = cls(Reading(Article(), [], []))
        snapshot.reading = extract_story(pages, site, snapshot._add)
        snapshot.has_end_tags = all(_END_TAG.search(page.content) for page in pages)
        snapshot.listed = min(pages, key=lambda page: page.part).published_hint
        return snapshot

    def include(self, texts: Iterable[str]) -> None:
        """Count these as shown."""
        self.text += "".join(key for key in map(plain, texts) if key not in self.text)

    def _add(self, page: PageReading) -> None:
        document, metadata, article = page.document, page.metadata, page.reading.article
        if not self.kinds:
            contents = (meta.get("content") or "" for meta in document.metas)
            self.stated = plain(" ".join([*contents, *document.json_ld]))
            self.dates, self.authors = metadata.dates, _own_authors(page)
            self.removal_notices += filter(tells_of_removal, _messages(page))
            if metadata.headline is not None:
                self.theme = hash(_home(document.blocks[metadata.headline].element))
        self.kinds.append(page.kind)
        titles = (document.title, document.meta("og:title"))
        self.blocks.update({plain(one) for title in titles for one in (title, *title_parts(title))})
        self.blocks.update(plain(block.text) for block in document.blocks)
        # The walk may have stopped early, so the text comes from the tree.
        document.tree.strip_tags(["script", "style"])
        self.text += plain(document.tree.root.text() if document.tree.root else "")
        if page.body.blocks and "body" not in page.reading.template_hits:
            lines = list(_lines_of(document.blocks, page.body.blocks))
            entries = LiveBlog.of(page.body.paragraphs).entries
            texts = (text for entry in entries for text in entry.paragraphs)
            lines += [Line(text) for text in texts if plain(text) not in self.text]
        else:
            lines = _lines_in(article)
            self.blocks |= Counter(line.key for line in lines)
        self.lines += lines
        self.include(line.text for line in lines)
        chosen = set(page.body.blocks)
        self.outside += (one.text for n, one in enumerate(document.blocks) if n not in chosen)


def _lines_in(article: Article) -> list[Line]:
    blog = LiveBlog.of(re.split("\n\n|\t", article.body))
    texts = chain(blog.introduction, *(entry.paragraphs for entry in blog.entries))
    return [Line(text) for text in texts if text]


def _title_and_lines(article: Article) -> list[str]:
    return [article.title or "", *article.body.split("\n\n")]


def _messages(page: PageReading) -> Iterator[str]:
    """What the page says in the story's place."""
    yield from _title_and_lines(page.reading.article)
    regions = Regions(page.document, page.metadata.headline)
    for index, block in enumerate(page.document.blocks[:_MOST_BLOCKS]):
        is_shown = block.link_share < 0.5 and not block.holder.hidden
        if is_shown and regions.of(index) is Region.CONTENT:
            yield block.text


def _lines_of(blocks: list[Block], chosen: list[int]) -> Iterator[Line]:
    body = set(chosen)
    sizes = [0, *accumulate(len(b.text) * (n in body) for n, b in enumerate(blocks))]

    def is_small(box: Element) -> bool:
        size = sizes[min(box.end, len(blocks))] - sizes[box.start]
        return box.end - box.start <= _LARGEST_INSET and size < sizes[-1]

    homes = {index: _home(blocks[index].element) for index in chosen}
    weights = Counter[tuple[tuple[str, str], ...]]()
    for index, home in homes.items():
        weights[home] += len(blocks[index].text)
    usual = weights.most_common(1)[0][0]

    for index, home in homes.items():
        block = blocks[index]
        box = block.element
        while box.parent is not None and is_small(box.parent):
            box = box.parent
        inset = blocks[box.start : box.end] if is_small(box) else []
        above = blocks[index - 1 : index]
        yield Line(
            _without_counters(block),
            hash(home),
            is_boxed=home != usual
            and (home[-len(usual) :] == usual or block.element.tag not in _TEXT_TAGS),
            is_cell=data_row(block) is not None,
            leads_away=_leads_away(block),
            in_inset=any(map(_leads_away, inset)),
            link_above="".join(plain(one.text) for one in above if _heads_teaser(one)),
        )


def _leads_away(block: Block) -> bool:
    if block.link_share > 0.6 or is_promotion(block.text):
        return True
    last = block.pieces[-1].strip() if block.linked else ""
    if not 0 < len(last) <= block.linked:
        return False
    is_apart = len(last) == block.linked and block.text[: -len(last)].rstrip().endswith(_STOPS)
    return is_apart or is_promotion(last)


def _heads_teaser(block: Block) -> bool:
    if is_promotion(block.text):
        return len(block.text) < _LONGEST_LABEL
    return block.link_share > 0.6 and block.element.tag in HEADINGS


def _home(element: Element) -> tuple[tuple[str, str], ...]:
    """The boxes around an element, without the markup that any text may have."""
    return tuple(one for one in setting_of(element) if one[0] not in _TEXT_TAGS)


def _own_authors(page: PageReading) -> set[str]:
    """Where a story names no author, the extractor may take a teaser's."""
    blocks, headline = page.document.blocks, page.metadata.headline
    regions = Regions(page.document, headline)

    def is_in_teaser(index: int) -> bool:
        box: Element | None = blocks[index].element
        while box and box.end - box.start <= _LARGEST_TEASER:
            if headline is not None and box.start <= headline < box.end:
                break
            if any(map(_heads_teaser, blocks[box.start : index])):
                return True
            box = box.parent
        return regions.of(index) is Region.COMMENTS

    def is_own(name: str) -> bool:
        places = [index for index, block in enumerate(blocks) if name in block.text]
        return not places or not all(map(is_in_teaser, places))

    return set(filter(is_own, page.reading.article.authors))


def _without_counters(block: Block) -> str:
    """A counter within a paragraph has an element of its own, or its figure has."""
    pieces = [*block.pieces, ""]
    if len(block.pieces) == 1:
        return block.text
    counters = set()
    for place, (piece, following) in enumerate(pairwise(pieces)):
        if is_counter(piece.strip()):
            counters.add(place)
        elif piece.strip()[:1].isdigit() and is_counter(f"{piece}{following}".strip()):
            counters.update((place, place + 1))
    # In the middle of a sentence it is one of the story's figures, set in bold or linked.
    kept = [
        n for n, piece in enumerate(pieces) if n not in counters and any(map(str.isalnum, piece))
    ]
    if not counters or not kept or is_counter(block.text):
        return block.text
    return " ".join("".join(pieces[kept[0] : kept[-1] + 1]).split())
