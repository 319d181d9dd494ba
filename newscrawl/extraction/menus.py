"""Menus, told from the outside so that the walk need not enter them.

They are a third of a typical tree, and the parser gives their text ten times faster than a walk.
"""

import re

from selectolax.lexbor import LexborNode

_FEWEST_ITEMS = 4
_MANY_ITEMS = 12
_LONGEST_ITEM = 60
_DIGIT = re.compile(r"\d")


def menu_items(node: LexborNode) -> list[str]:
    """The texts of a <nav> or a list, if it is nothing but a menu."""
    if node.tag != "nav":
        entries = list(node.iter())
        if not entries or not (_is_bare_link(entries[0]) and _is_bare_link(entries[-1])):
            return []
    items = node.text(separator="\0", strip=True, skip_empty=True).split("\0")
    if len(items) < _FEWEST_ITEMS or max(map(len, items)) > _LONGEST_ITEM:
        return []
    text = "".join(items).strip()
    may_be_dateline = len(items) < _MANY_ITEMS and _DIGIT.search(text)
    return items if text and not may_be_dateline else []


def _is_bare_link(entry: LexborNode) -> bool:
    first = next(entry.iter(), None)
    return first is not None and first.tag == "a" and not entry.text(deep=False, strip=True)
