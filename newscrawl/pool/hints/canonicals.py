"""Tests a site's canonical links, by fetching the address that one names and comparing pages.

Once they have proved true for a URL pattern, its pages are stored under their canonical address,
which is then never fetched, save for a spot check.
"""

from hashlib import blake2b

from newscrawl.pool.frontier import Frontier, key_of
from newscrawl.pool.schema import Entry, State, Tier
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind, Outcome
from newscrawl.urls.clean import stem
from newscrawl.urls.patterns import pattern_of

_CONFIRMATIONS = 2
_UNCHECKED_URLS = 32  # two for each story


def trusts_canonical(run: SiteRun, url: str) -> bool:
    hint = _hint_of(url)
    is_believed = run.hints.is_believed(hint, _CONFIRMATIONS)
    return is_believed and run.hints.reliance(hint) < _UNCHECKED_URLS


class Canonicals:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    def is_duplicate(self, entry: Entry, fingerprint: int) -> bool:
        """Whether the server gave this very story before, at another address with its stem."""
        if not fingerprint:
            return False
        key, own = _content_key(entry.address, fingerprint), key_of(entry.address)
        if (first := self._frontier.contents.get(key)) is None:
            self._frontier.contents.put(key, own)
        return first not in (None, own)

    def weigh(self, run: SiteRun, entry: Entry, outcome: Outcome) -> list[str]:
        """Take in a story that is not yet marked done. Returns the URLs to fetch again."""
        if entry.expected and outcome.fingerprint != entry.expected:
            return run.hints.refute(entry.check)
        if entry.expected:
            run.hints.confirm(entry.check)
        if not outcome.canonical or key_of(outcome.canonical) == key_of(entry.address):
            return []
        hint, canonical = _hint_of(entry.address), outcome.canonical
        seen = self._frontier.seen(canonical)
        key = _content_key(canonical, outcome.fingerprint)
        is_stored = seen is not None and seen.state is State.DONE and seen.story
        is_same = is_stored and self._frontier.contents.get(key) is not None
        if outcome.story_url == canonical:  # the downloader was told to believe it
            if is_stored and not is_same:
                return [*run.hints.refute(hint), entry.url]
            if run.hints.is_refuted(hint) and not is_stored:  # while this page was under way
                return [entry.url, canonical]
            run.hints.rely_on(hint, entry.url, canonical)
            self._frontier.contents.put(key, key_of(canonical))
        elif is_same:
            run.hints.confirm(hint)
        elif not is_stored and not run.hints.is_refuted(hint):
            self._check(run, entry, canonical, hint, outcome.fingerprint)
        return []

    def _check(self, run: SiteRun, entry: Entry, url: str, hint: str, fingerprint: int) -> None:
        seen = self._frontier.seen(url)
        if seen and (seen.state is State.FAILED or seen.place in self._frontier.leased):
            return
        waiting = self._frontier.entries.get(seen.place) if seen and seen.place else None
        check = waiting or Entry(url, run.id, Kind.ARTICLE, Tier.FRESH, entry.referrer)
        check.kind, check.tier, check.declared = Kind.ARTICLE, Tier.FRESH, True
        check.date, check.published = None, check.published or entry.published
        check.labels = check.labels or entry.labels
        check.check, check.expected = hint, fingerprint
        self._frontier.queue(check, 0)


def _hint_of(url: str) -> str:
    return f"canonical links of {pattern_of(url)}"


def _content_key(url: str, fingerprint: int) -> bytes:
    return blake2b(f"{stem(url)} {fingerprint}".encode(), digest_size=10).digest()
