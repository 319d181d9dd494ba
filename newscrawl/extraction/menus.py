"""Boxes that are only links or labels, and so need not be entered."""

import re

from selectolax.lexbor import LexborNode

_FEWEST_ITEMS = 3
_MANY_ITEMS = 9
_ITEMS_ABOVE, _ITEMS_BELOW = 12, 24
_USUAL_LABEL = 40
_LONGEST_ITEM = 60
_LONGEST_HEADLINE = 160
_LONGEST_TEASER = 300
_DATE_LIKE = re.compile(r"\d(?:\d{3}|[:./]\d)")


def menu_items(node: LexborNode) -> list[str]:
    """The texts of a <nav> or a list, if it is nothing but links."""
    entries = []
    if node.tag != "nav":
        entries = list(node.iter())
        if not (entries and _is_bare_link(entries[0]) and _is_bare_link(entries[-1])):
            return []
    elif node.css_first("h1") is not None:  # left unclosed around the story
        return []
    items = texts_in(node)
    longest = _LONGEST_HEADLINE if len(items) == len(entries) else _LONGEST_ITEM
    if len(items) < _FEWEST_ITEMS or not 0 < max(map(len, items)) <= longest:
        return []
    if len(items) < _MANY_ITEMS and any(len(i) < 40 and _DATE_LIKE.search(i) for i in items):
        return []  # it may be the story's dateline
    return items if "".join(items).strip() else []


def label_items(node: LexborNode, *, above: bool) -> list[str]:
    """The texts of a box above the headline or below the story, if many and mostly labels."""
    items = texts_in(node)
    if len(items) < (_ITEMS_ABOVE if above else _ITEMS_BELOW):
        return []
    lengths = list(map(len, items))
    are_labels = above or sum(lengths) < _USUAL_LABEL * len(items)
    return items if are_labels and 0 < max(lengths) <= _LONGEST_TEASER else []


def texts_in(node: LexborNode) -> list[str]:
    """Its text nodes, from the parser: ten times faster than a walk."""
    return node.text(separator="\0", strip=True, skip_empty=True).split("\0")


def _is_bare_link(entry: LexborNode) -> bool:
    first = next(entry.iter(), None)
    return first is not None and first.tag == "a" and not entry.text(deep=False, strip=True)
