"""What requests of doubtful worth may cost, and what their results teach."""

from cachetools import LRUCache

from newscrawl.pool.frontier import Frontier, site_key
from newscrawl.pool.schema import Entry, Hub, PatternStats, Tier
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind
from newscrawl.urls.patterns import is_endless, is_tag, pattern_of

_CACHED_PATTERNS = 50_000
_REWARD = 4  # fruitless requests that a pattern earns by a fruitful one
_SPOT_CHECK_SHARE = 10  # a site with full listings gets one in so many of its requests
_PATTERN_MEMORY = 64  # pages; older lessons fade, so that a redesign is learned quickly

_HARVESTS_TO_WAIT = (1, 1, 1, 2, 4, 8, 16, 32)  # by level
LAST_LEVEL = len(_HARVESTS_TO_WAIT) - 1
_LONGEST_WAIT_IF_PROVEN = 3  # short enough to catch a story within a week's `since`


def is_hub_due(hub: Hub, harvest: int) -> bool:
    wait = 1 if hub.pinned else _HARVESTS_TO_WAIT[hub.level]
    if hub.proven:
        wait = min(wait, _LONGEST_WAIT_IF_PROVEN)
    return harvest >= hub.visited + wait


def _pattern_share(pattern: PatternStats, explore: int, *, endless: bool, menu: bool) -> int:
    """Fruitless requests that one URL pattern gets in a harvest. Never none: sites change."""
    part = 3 if pattern.fruitful else 16 if endless else 3 if menu else 10
    return max(explore // part, 1)


def _holds_stories(pattern: PatternStats) -> bool:
    return pattern.stories >= 3 and pattern.stories >= 4 * pattern.non_stories


def _holds_no_stories(pattern: PatternStats) -> bool:
    return pattern.non_stories >= 6 and pattern.non_stories > 20 * pattern.stories


def _family_of(url: str) -> str:
    """Top-level words each have a budget of their own, but teach about one another."""
    pattern = pattern_of(url)
    return "/word" + "/" * url.endswith("/") if pattern[1:].isalpha() else pattern


class Exploration:
    """A request is charged when it is made, and refunded when it brings a fresh story."""

    def __init__(self, frontier: Frontier, budget: int) -> None:
        self.budget = budget
        self._frontier = frontier
        self._patterns: LRUCache[tuple[int, str], PatternStats] = LRUCache(_CACHED_PATTERNS)

    def kind_of(self, run: SiteRun, url: str) -> Kind:
        """What a link that looks like a hub is taken for, given the site's pages so far."""
        learned = _holds_stories(self._pattern(run, _family_of(url)))
        return Kind.ARTICLE if learned and not is_endless(url) else Kind.HUB

    def refusal(self, run: SiteRun, entry: Entry) -> str | None:
        """Why the budget has no room for the entry, if it draws on the budget and has none."""
        if not self._is_doubtful(run, entry):
            return None
        is_spot_check = run.has_full_listings
        if is_spot_check and run.spent * _SPOT_CHECK_SHARE >= self.budget > _SPOT_CHECK_SHARE:
            return "the site's main listings name all its stories, so other pages are spot-checked"
        if run.spent >= self.budget:
            return f"the site's {self.budget} fruitless requests (harvest.explore) were spent"
        name = pattern_of(entry.url)
        if not self._is_rationed(run, entry):
            return None
        pattern = self._pattern(run, name)
        share = _pattern_share(pattern, self.budget, endless=is_endless(entry.url), menu=entry.menu)
        # One tag says nothing about the next, so those that were never read keep their share.
        is_new_tag = is_tag(entry.url) and not is_spot_check and not self.hub(run, entry.url)
        allowance = share if is_new_tag or pattern.empty_visits < share else 1
        if run.spent_on[name] >= allowance:
            return f"addresses of the pattern {name} brought no fresh article"
        return None

    def charge(self, run: SiteRun, entry: Entry) -> None:
        if self._is_doubtful(run, entry):
            run.spent += 1

    def refund(self, run: SiteRun, url: str) -> None:
        """The request for this URL was charged, and has brought a fresh article after all."""
        name = pattern_of(url)
        run.spent = max(run.spent - 1, 0)
        run.spent_on[name] -= _REWARD
        pattern = self._pattern(run, name)
        pattern.empty_visits, pattern.fruitful = 0, True
        self._save(run, name)

    def waste(self, run: SiteRun, entry: Entry) -> None:
        """The request brought nothing, so its pattern has less of a claim on the budget."""
        if self._is_doubtful(run, entry) and self._is_rationed(run, entry):
            name = pattern_of(entry.url)
            run.spent_on[name] += 1
            self._pattern(run, name).empty_visits += 1
            self._save(run, name)

    def learn(self, run: SiteRun, entry: Entry, *, story: bool) -> None:
        name = _family_of(entry.url)
        pattern = self._pattern(run, name)
        pattern.stories += story
        pattern.non_stories += not story
        if pattern.stories + pattern.non_stories > _PATTERN_MEMORY:
            pattern.stories, pattern.non_stories = (
                (pattern.stories + 1) // 2,
                pattern.non_stories // 2,
            )
        self._save(run, name)

    def hub(self, run: SiteRun, url: str) -> Hub | None:
        return self._frontier.hub(run.id, url)

    def save_hub(self, run: SiteRun, hub: Hub) -> None:
        self._frontier.hubs.put(site_key(run.id, hub.url), hub)

    def credit(self, run: SiteRun, url: str) -> None:
        """A hub's link has proved to be a fresh story."""
        if hub := self.hub(run, url):
            if hub.level and hub.visited == self._frontier.meta.harvest:
                self.refund(run, url)
            hub.level, hub.proven = 0, True
            self.save_hub(run, hub)

    def _is_doubtful(self, run: SiteRun, entry: Entry) -> bool:
        if entry.tier is Tier.EXPLORE:
            return True
        return (
            entry.kind is Kind.ARTICLE
            and not entry.declared
            and _holds_no_stories(self._pattern(run, _family_of(entry.url)))
        )

    def _is_rationed(self, run: SiteRun, entry: Entry) -> bool:
        """Whether its pattern's share limits the entry. What has shown its worth is exempt."""
        if entry.kind is Kind.ARTICLE:
            pattern = self._pattern(run, _family_of(entry.url))
            return pattern.non_stories > pattern.stories
        hub = self.hub(run, entry.url)
        if hub is None:
            return entry.kind is not Kind.SITEMAP  # an index's trial limits its sitemaps
        return not hub.proven

    def _pattern(self, run: SiteRun, name: str) -> PatternStats:
        if (pattern := self._patterns.get((run.id, name))) is None:
            pattern = (
                self._frontier.patterns.get(run.id.to_bytes(4) + name.encode()) or PatternStats()
            )
            self._patterns[run.id, name] = pattern
        return pattern

    def _save(self, run: SiteRun, name: str) -> None:
        self._frontier.patterns.put(run.id.to_bytes(4) + name.encode(), self._pattern(run, name))
