"""Which of a site's hints are believed.

A hint is whatever saves requests: a date in an address or a listing, a validator, a canonical
link. It is believed once the site's pages have confirmed it, it keeps being spot-checked, and one
page that contradicts it refutes it for many harvests.
"""

from collections import Counter

from newscrawl.pool.frontier import Frontier
from newscrawl.pool.schema import Hint, SiteRecord

# Hints that a site has one of. Dates and canonical links have one for each URL pattern.
VALIDATORS = "validators"  # a 304 means that a listing is unchanged
END_TAGS = "end tags"  # a page without them was cut short
FULL_LISTINGS = "full listings"  # its feeds, sitemaps and start pages list every story
CHANGED_TIMES = "changed times"  # a later time in a listing means that the story has changed
CHANGED_HEADLINES = "changed headlines"  # and so does another headline
FULL_SIGNALS = "full signals"  # no story changes without a later time
_SITE_WIDE = {VALIDATORS, END_TAGS, FULL_LISTINGS, CHANGED_TIMES, CHANGED_HEADLINES, FULL_SIGNALS}

_REFUTED_FOR = 30  # harvests, after which a hint may earn its trust again
_CHECKS_TO_EARN = 2  # in one harvest
_SPOT_CHECKS = 1  # in one harvest, over all of a site's confirmed hints
_SPOT_CHECK_EVERY = 3  # harvests, for each of them


class Hints:
    """One site's hints, for one harvest."""

    def __init__(self, frontier: Frontier, record: SiteRecord) -> None:
        self._frontier = frontier
        self._record = record
        self._hints: dict[str, Hint] = {}
        self._checks: Counter[str] = Counter()
        self._spot_checks = 0
        oldest = frontier.meta.harvest - _REFUTED_FOR
        record.refuted = {name: when for name, when in record.refuted.items() if when > oldest}

    @property
    def any_pattern_refuted(self) -> bool:
        return not self._record.refuted.keys() <= _SITE_WIDE

    def is_refuted(self, name: str) -> bool:
        return name in self._record.refuted

    def is_believed(self, name: str, confirmations: int = 1) -> bool:
        return self._hint(name).confirmed >= confirmations and not self.is_refuted(name)

    def take_check(self, name: str, *, urgent: bool = False, likely: bool = False) -> bool:
        """Whether a request is due to test the hint; if so, it is counted. An `urgent` check is
        made as if the hint had never been confirmed. One that is `likely` to be true needs only
        one check to be believed.
        """
        hint, harvest = self._hint(name), self._frontier.meta.harvest
        if self.is_refuted(name) or self._checks[name] >= (1 if likely else _CHECKS_TO_EARN):
            return False
        if hint.confirmed and not urgent:
            if self._spot_checks >= _SPOT_CHECKS or harvest < hint.checked + _SPOT_CHECK_EVERY:
                return False
            self._spot_checks += 1
        self._checks[name] += 1
        self._save(name, Hint(hint.confirmed, harvest, hint.unchecked))
        return True

    def rely_on(self, name: str, *urls: str) -> None:
        hint = self._hint(name)
        self._save(name, Hint(hint.confirmed, hint.checked, [*hint.unchecked, *urls]))

    def reliance(self, name: str) -> int:
        """How many URLs have relied on the hint since it was last confirmed."""
        return len(self._hint(name).unchecked)

    def confirm(self, name: str) -> None:
        if not self.is_refuted(name):
            self._save(name, Hint(self._hint(name).confirmed + 1, self._frontier.meta.harvest))

    def refute(self, name: str) -> list[str]:
        """Returns the URLs that have relied on the hint since it was last confirmed."""
        unchecked = self._hint(name).unchecked
        self._frontier.site(self._record.name).refuted[name] = self._frontier.meta.harvest
        self._save(name, Hint())
        return unchecked

    def _hint(self, name: str) -> Hint:
        if name not in self._hints:
            self._hints[name] = self._frontier.hints.get(self._key(name)) or Hint()
        return self._hints[name]

    def _save(self, name: str, hint: Hint) -> None:
        self._hints[name] = hint
        self._frontier.hints.put(self._key(name), hint)

    def _key(self, name: str) -> bytes:
        return self._record.id.to_bytes(4) + name.encode()
