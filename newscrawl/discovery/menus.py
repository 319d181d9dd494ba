"""Learns which links all the stories of a host repeat, so that they are handled as one."""

from array import array
from collections.abc import Mapping

from newscrawl.discovery.meanings import Meaning, count_refusals, set_aside_others, sort_out
from newscrawl.records import Link, Menu

FEWEST_TAGS = 8  # stories that share fewer have different layouts
RENEW_EVERY = 128  # stories; in between a menu only shrinks, as after one odd page


class MenuLearner:
    """One for each host. A story has the menu only if it has every tag of it."""

    def __init__(self) -> None:
        self.menu: Menu | None = None
        self._tags = array("q")  # their hashes, which lie together and so are quick to read
        self._stories = 0

    def own_tags(self, tags: list[bytes]) -> list[bytes] | None:
        """Of a story's distinct tags, those outside the menu. None if it lacks the menu."""
        self._stories += 1
        if self._stories % RENEW_EVERY == 0:
            self.menu, self._tags = None, array("q")
        if self.menu is None:
            return None
        in_menu = set(self._tags)
        own = [tag for tag in tags if hash(tag) not in in_menu]
        return own if len(own) + len(in_menu) == len(tags) else None

    def learn(self, tags: list[bytes], meanings: Mapping[int, Meaning]) -> None:
        """From a story that lacks the menu. `meanings` hold on any page of the host, by hash."""
        before = set(self._tags)
        plain = [key for key in map(hash, tags) if _is_plain(meanings.get(key))]
        shared = [key for key in plain if key in before]
        if len(shared) < FEWEST_TAGS:
            self.menu, self._tags = None, array("q", plain)
            return
        links, remarks = sort_out(meanings[key] for key in shared)
        wanted, dropped = set_aside_others(links.values(), count_refusals(remarks, links))
        self.menu, self._tags = Menu(hash(tuple(wanted)), wanted, dropped), array("q", shared)


def _is_plain(meaning: Meaning | None) -> bool:
    """Not so a tag that says something about the page that it is on."""
    if meaning is None or isinstance(meaning, Link):
        return meaning is not None
    return not (meaning.pager or meaning.canonical)
