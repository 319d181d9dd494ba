"""Tells which known site each listed one is: the same, renamed, new, or gone from its list."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import count, product
from pathlib import Path
from shlex import quote

from msgspec.structs import replace

from newscrawl.settings import no_such_site
from newscrawl.sites.labels import merged
from newscrawl.sites.load import SiteList
from newscrawl.sites.registry import KnownSite, Mention, Registry
from newscrawl.sites.scope import is_shared_feed_host
from newscrawl.sites.sections import contains
from newscrawl.sites.site import Site
from newscrawl.urls.clean import domain_of, host_of, identity


class Changes:
    """Edits a copy of the registry. `stored` names the sites with data, which may lack a record."""

    def __init__(self, registry: Registry, stored: Iterable[str]) -> None:
        self._before = registry
        unrecorded = {name: KnownSite(name, name) for name in stored if not registry.find(name)}
        self._sites = unrecorded | registry.by_key
        self.names: dict[str, str] = {}  # from a list's name for a site to the site's own
        self.renamed: list[str] = []
        self.retired: list[str] = []
        self.doubts: list[str] = []

    def records(self) -> list[KnownSite]:
        """Those to write."""
        for site in list(self._sites.values()):
            if site.joined:
                own = self._sites[site.joined]
                self._put(_named(site, own.name), labels=own.labels)
        before = self._before.by_key
        return [s for key, s in self._sites.items() if s != before.get(key, KnownSite(key, key))]

    def take_list(self, listed: SiteList, harvested: Collection[str], now: float) -> None:
        """Unless the whole list is harvested, no other site is renamed, added or retired."""
        registry = Registry(self._sites.values())
        mentioned = {
            mention.name: site
            for site in registry.by_name.values()
            for path, mention in site.lists.items()
            if listed.covers(path)
        }
        names = {site.name for site in listed.sites}
        found: dict[str, KnownSite] = {}
        for name in names:
            known = mentioned.get(name)
            if known := known if known and known.name not in names else registry.by_name.get(name):
                found[name] = known
        kept = {site.key for site in found.values()}
        gone = {site.key: site for site in mentioned.values() if site.key not in kept}
        new = [site for site in listed.sites if site.name not in found]
        successors, doubtful = _successors(list(gone.values()), new)

        for site in listed.sites:
            if known := found.get(site.name):
                self._mention(known, site, listed)
            elif site.name not in harvested:
                continue
            elif known := successors.get(site.name):
                self.renamed.append(f"{known.name} is now {site.name}")
                self._mention(_named(gone.pop(known.key), site.name), site, listed)
            elif (known := _called_so_before(registry, site)) and known.key not in kept:
                gone.pop(known.key, None)
                self._mention(known, site, listed)
            else:
                self._mention(self._new(site.name), site, listed)
                self.doubts += (
                    f"If {site.name} is {old.name} under a new name, run "
                    f"`newscrawl sites rename {quote(old.name)} {quote(site.name)}`"
                    for old in doubtful[site.name][:3]
                )
        for known in gone.values() if listed.is_harvested else ():
            self._leave(known, listed, now)

    def take_unlisted(self, sites: Iterable[Site]) -> None:
        """Addresses on the command line say nothing of labels, or of other sites."""
        registry = Registry(self._sites.values())
        for site in sites:
            if site.name not in self.names:
                known = registry.by_name.get(site.name) or _called_so_before(registry, site)
                self.names[site.name] = (known or self._put(self._new(site.name))).name

    def rename(self, old: str, new: str) -> bool:
        """True where a site of the new name exists, so that the two become one."""
        registry = Registry(self._sites.values())
        if not (site := registry.find(old)):
            raise no_such_site(old, registry.by_name)
        other = registry.by_name.get(new)
        if other is None or other is site:
            self._put(_named(site, new))
            return False
        for key in registry.keys([old]):
            self._put(self._sites[key], joined=other.key, lists={}, retired=None)
        lists = ({} if site.retired else site.lists) | ({} if other.retired else other.lists)
        self._put(
            other,
            lists=lists or other.lists,
            labels=merged(m.labels for m in lists.values()) if lists else other.labels,
            former_names=(*other.former_names, *site.former_names, site.name),
            retired=None if lists else other.retired,
        )
        return True

    def _mention(self, known: KnownSite, site: Site, listed: SiteList) -> None:
        others = {} if known.retired else _other_lists(known, listed)
        lists = others | {str(listed.path): Mention(site.name, site.labels)}
        labels = merged(mention.labels for mention in lists.values())
        start = known.start if others and known.start else site.start
        self._put(known, lists=lists, labels=labels, start=start, retired=None)
        self.names[site.name] = known.name

    def _leave(self, known: KnownSite, listed: SiteList, now: float) -> None:
        """A retired site keeps its labels, as its articles still belong to its clients."""
        if known.retired:
            return
        if lists := _other_lists(known, listed):
            self._put(known, lists=lists, labels=merged(m.labels for m in lists.values()))
        else:
            self._put(known, retired=now)
            self.retired.append(known.name)

    def _new(self, name: str) -> KnownSite:
        keys = (name if number == 1 else f"{name}#{number}" for number in count(1))
        return KnownSite(next(key for key in keys if key not in self._sites), name)

    def _put(self, site: KnownSite, **changes: object) -> KnownSite:
        before, site = site.labels, replace(site, **changes)
        if site.labels != before and before:
            site = replace(site, former_labels=merged([site.former_labels, before]))
        self._sites[site.key] = site
        return site


def _named(site: KnownSite, name: str) -> KnownSite:
    former = dict.fromkeys((*site.former_names, site.name))
    return replace(site, name=name, former_names=tuple(old for old in former if old != name))


def _other_lists(site: KnownSite, listed: SiteList) -> dict[str, Mention]:
    lists = site.lists.items()
    return {path: said for path, said in lists if not listed.covers(path) and Path(path).exists()}


def _called_so_before(registry: Registry, site: Site) -> KnownSite | None:
    known = registry.find(site.name)
    return known if known and (not known.start or _overlap(known, site)) else None


def _successors(
    gone: Sequence[KnownSite], new: Sequence[Site]
) -> tuple[dict[str, KnownSite], dict[str, list[KnownSite]]]:
    """By new name, the site that it surely is, and else those that it may be.

    To take two outlets for one cannot be undone, so a match must be the only one for both.
    """
    sure: dict[str, KnownSite] = {}
    doubtful: dict[str, list[KnownSite]] = defaultdict(list)
    for sign in (identity, _domain):
        pairs = list(_pairs(gone, new, sign))
        matches = [(old, site) for old, site in pairs if _overlap(old, site)]
        olds, sites = Counter(old.key for old, _ in matches), Counter(s.name for _, s in matches)
        sure |= {site.name: old for old, site in matches if olds[old.key] == sites[site.name] == 1}
        taken = {old.key for old in sure.values()}
        gone = [old for old in gone if old.key not in taken]
        new = [site for site in new if site.name not in sure]
    for old, site in _pairs(gone, new, _domain):
        doubtful[site.name].append(old)
    return sure, doubtful


def _pairs(
    gone: Sequence[KnownSite], new: Sequence[Site], sign: Callable[[str], str]
) -> Iterator[tuple[KnownSite, Site]]:
    having = defaultdict(list)
    for old in gone:
        for url in old.start:
            having[sign(url)].append(old)
    for site in new if gone else ():
        olds = {old.key: old for url in site.start for old in having[sign(url)]}
        yield from ((old, site) for old in olds.values())


def _domain(url: str) -> str:
    return identity(url) if is_shared_feed_host(host_of(url)) else domain_of(host_of(url))


def _overlap(known: KnownSite, site: Site) -> bool:
    return any(contains(a, b) or contains(b, a) for a, b in product(known.start, site.start))
