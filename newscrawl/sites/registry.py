"""The sites that a store knows, with their names, labels and lists.

A site's pages, articles and history are kept under its key, which is its first name and never
changes. So a rename changes one record, and moves nothing.
"""

from collections.abc import Collection, Iterable

from msgspec import Struct

from newscrawl.sites.labels import Wanted, has_labels, merged


class Mention(Struct, frozen=True):
    """What one list says of a site."""

    name: str
    labels: dict[str, str] = {}


class KnownSite(Struct, frozen=True, omit_defaults=True):
    key: str
    name: str
    start: tuple[str, ...] = ()
    lists: dict[str, Mention] = {}  # by path
    labels: dict[str, str] = {}
    former_names: tuple[str, ...] = ()
    former_labels: dict[str, str] = {}  # every value that it ever had
    retired: float | None = None  # when it left its last list
    joined: str | None = None  # the key of the site that it proved to be


class Registry:
    """A site without a record has its name as its key, and no labels."""

    def __init__(self, sites: Iterable[KnownSite] = ()) -> None:
        self.by_key = {site.key: site for site in sites}
        own = [site for site in self.by_key.values() if not site.joined]
        self.by_name = {site.name: site for site in own}
        self._named = {name: site for site in own for name in site.former_names} | self.by_name

    def find(self, name: str) -> KnownSite | None:
        """A former name still stands for its site, until another takes it."""
        return self._named.get(name)

    def key(self, name: str) -> str:
        return site.key if (site := self.find(name)) else name

    def name(self, key: str) -> str:
        return site.name if (site := self.by_key.get(key)) else key

    def labels(self, key: str) -> dict[str, str]:
        return dict(site.labels) if (site := self.by_key.get(key)) else {}

    def keys(self, names: Iterable[str]) -> list[str]:
        """All that these sites' data is kept under."""
        own = dict.fromkeys(map(self.key, names))
        return [*own, *(site.key for site in self.by_key.values() if site.joined in own)]

    def select(self, names: Collection[str], wanted: Wanted) -> list[str] | None:
        """The keys of the sites with one of the names and with the labels. None stands for all."""
        if not names and not wanted:
            return None
        keys = self.keys(names) if names else self.by_key
        return [key for key in keys if has_labels(self.labels(key), wanted)]

    def once_selected(self, names: Collection[str], wanted: Wanted) -> list[str]:
        """The keys that `select` may have given earlier, and gives no more."""
        if (keys := self.select(names, wanted)) is None:
            return []
        now = set(keys)
        return [
            key
            for key, site in self.by_key.items()
            if key not in now
            and (not names or any(name in names for name in (site.name, *site.former_names)))
            and has_labels(merged([site.labels, site.former_labels]), wanted)
        ]
