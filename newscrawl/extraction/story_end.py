"""Tells the walk of a page when it may stop: soon after the story."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

if TYPE_CHECKING:  # the document, in turn, is walked with this
    from newscrawl.extraction.document import Block

_MOST_HEADINGS = {"h1": 8, "h2": 24}
_SHARED_WITH_TITLE = 20  # characters of a headline that a title has to repeat
_SHORTEST_PARAGRAPH = 80
_LAST_ALPHABET = "\u3000"  # beyond it, a character says as much as two letters
_WHOLE_STORY = 1000
_MORE_STORY = 500
_BLOCKS_AFTER_STORY = 12  # that may hold its date, its author or a paywall
_DATE = re.compile(r"\d\D{1,12}(?:19|20)\d\d\b|(?:19|20)\d\d\D{1,2}\d")


class Headline(NamedTuple):
    """A heading that is most of the page's title."""

    path: list[int]  # its `mem_id`, then its ancestors' up to <body>; empty if there is none
    is_sure: bool  # it is an <h1>, and the only such one


def find_headline(tree: LexborHTMLParser, titles: Iterable[str]) -> Headline:
    titles = [title.lower() for title in titles]
    matching = _in_title(tree, "h1", titles)
    is_sure = len(matching) == 1
    # A linked <h2> may be the story's teaser in a list of others.
    matching = matching or [h2 for h2 in _in_title(tree, "h2", titles) if not _is_linked(h2)]
    path = []
    node = matching[-1] if matching else None
    while node is not None and node.tag != "html":
        path.append(node.mem_id)
        node = node.parent
    return Headline(path, is_sure)


class StoryEnd:
    """The story is over when a box around its headline has closed, and no prose follows.

    A page that has shown no date by then is read on, since the date may stand anywhere below.
    """

    def __init__(self, blocks: list["Block"], *, is_dated: bool) -> None:
        self._blocks = blocks
        self._is_dated = is_dated
        self._may_be_early = True
        self._headline = self._counted = self._story = 0
        self.due = 0  # the number of blocks at which to ask `is_reached`

    def begin(self) -> None:
        self._headline = self._counted = len(self._blocks)

    def close_box(self) -> None:
        if self._may_be_early and not self.due:
            self._story += self._new_prose()
            if self._story >= _WHOLE_STORY:
                self._may_be_early = self._is_dated or self._shows_date()
                self.due = self._may_be_early * (len(self._blocks) + _BLOCKS_AFTER_STORY)

    def cancel(self) -> None:
        self._may_be_early, self.due = False, 0

    def is_reached(self) -> bool:
        self.due += _BLOCKS_AFTER_STORY
        return self._new_prose() < _MORE_STORY and not _prose_in(self._blocks[-2:])

    def _new_prose(self) -> int:
        blocks, self._counted = self._blocks[self._counted :], len(self._blocks)
        return _prose_in(blocks)

    def _shows_date(self) -> bool:
        head = self._blocks[max(self._headline - 2, 0) : self._headline + _BLOCKS_AFTER_STORY]
        return any(len(one.text) < _SHORTEST_PARAGRAPH and _DATE.search(one.text) for one in head)


def _prose_in(blocks: list["Block"]) -> int:
    total = 0
    for block in blocks:
        size = len(block.text) - block.linked
        if block.text[0] > _LAST_ALPHABET:
            size *= 2
        if size >= _SHORTEST_PARAGRAPH and not block.element.hidden:
            total += size
    return total


def _in_title(tree: LexborHTMLParser, tag: str, titles: list[str]) -> list[LexborNode]:
    headings = tree.tags(tag)
    if len(headings) > _MOST_HEADINGS[tag]:
        return []
    return [node for node in headings if _is_in_title(" ".join(node.text().split()), titles)]


def _is_linked(heading: LexborNode) -> bool:
    parent = heading.parent
    return heading.css_first("a") is not None or (parent is not None and parent.tag == "a")


def _is_in_title(text: str, titles: list[str]) -> bool:
    text = text.lower()
    return len(text.encode()) >= _SHARED_WITH_TITLE and any(
        2 * len(text) > len(title)
        and (text[:_SHARED_WITH_TITLE] in title or text[-_SHARED_WITH_TITLE:] in title)
        for title in titles
    )
