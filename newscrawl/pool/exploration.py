"""What requests of doubtful worth may cost, and what their results teach."""

from newscrawl.pool import policy
from newscrawl.pool.entries import Entry, Hub, Lane, Shape
from newscrawl.pool.ledger import Ledger, site_key
from newscrawl.pool.runs import SiteRun
from newscrawl.records import Kind
from newscrawl.urls.patterns import is_endless, is_tag, shape_of

_CACHED_SHAPES = 50_000
_REWARD = 4  # fruitless requests that a shape earns by a fruitful one
_SPOT_CHECK_SHARE = 10  # a site with full listings gets one in so many of its requests
_SHAPE_MEMORY = 64  # pages; older lessons fade, so that a redesign is learned quickly


def _family_of(url: str) -> str:
    """Top-level words each have a budget of their own, but teach about one another."""
    shape = shape_of(url)
    return "/word" + "/" * url.endswith("/") if shape[1:].isalpha() else shape


class Exploration:
    """A request is charged when it is made, and refunded when it bears fruit."""

    def __init__(self, ledger: Ledger, budget: int) -> None:
        self.budget = budget
        self._ledger = ledger
        self._shapes: dict[tuple[int, str], Shape] = {}

    def kind_of(self, run: SiteRun, url: str) -> Kind:
        """What a link that looks like a hub is taken for, given the site's pages so far."""
        learned = policy.holds_stories(self._shape(run, _family_of(url)))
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
        name = shape_of(entry.url)
        if not self._is_rationed(run, entry):
            return None
        shape = self._shape(run, name)
        share = policy.shape_share(
            shape, self.budget, endless=is_endless(entry.url), menu=entry.menu
        )
        # One tag says nothing about the next, so those that were never read keep their share.
        is_new_tag = is_tag(entry.url) and not is_spot_check and not self.hub(run, entry.url)
        allowance = share if is_new_tag or shape.barren < share else 1
        if run.spent_on[name] >= allowance:
            return f"addresses of the shape {name} brought no fresh article"
        return None

    def charge(self, run: SiteRun, entry: Entry) -> None:
        if self._is_doubtful(run, entry):
            run.spent += 1

    def refund(self, run: SiteRun, url: str) -> None:
        """The request for this URL was charged, and has brought a fresh article after all."""
        name = shape_of(url)
        run.spent = max(run.spent - 1, 0)
        run.spent_on[name] -= _REWARD
        shape = self._shape(run, name)
        shape.barren, shape.fruitful = 0, True
        self._save(run, name)

    def waste(self, run: SiteRun, entry: Entry) -> None:
        """The request brought nothing, so its shape has less of a claim on the budget."""
        if self._is_doubtful(run, entry) and self._is_rationed(run, entry):
            name = shape_of(entry.url)
            run.spent_on[name] += 1
            self._shape(run, name).barren += 1
            self._save(run, name)

    def learn(self, run: SiteRun, entry: Entry, *, story: bool) -> None:
        name = _family_of(entry.url)
        shape = self._shape(run, name)
        shape.stories += story
        shape.duds += not story
        if shape.stories + shape.duds > _SHAPE_MEMORY:
            shape.stories, shape.duds = (shape.stories + 1) // 2, shape.duds // 2
        self._save(run, name)

    def hub(self, run: SiteRun, url: str) -> Hub | None:
        return self._ledger.hubs.get(site_key(run.id, url))

    def save_hub(self, run: SiteRun, hub: Hub) -> None:
        self._ledger.hubs.put(site_key(run.id, hub.url), hub)

    def credit(self, run: SiteRun, url: str) -> None:
        """A hub's link has proved to be a fresh story."""
        if hub := self.hub(run, url):
            if hub.level and hub.visited == self._ledger.meta.harvest:
                self.refund(run, url)
            hub.level, hub.proven = 0, True
            self.save_hub(run, hub)

    def _is_doubtful(self, run: SiteRun, entry: Entry) -> bool:
        if entry.lane is Lane.EXPLORE:
            return True
        return (
            entry.kind is Kind.ARTICLE
            and not entry.vouched
            and policy.holds_no_stories(self._shape(run, _family_of(entry.url)))
        )

    def _is_rationed(self, run: SiteRun, entry: Entry) -> bool:
        """Whether its shape's share limits the entry. What has shown its worth is exempt."""
        if entry.kind is Kind.ARTICLE:
            shape = self._shape(run, _family_of(entry.url))
            return shape.duds > shape.stories
        hub = self.hub(run, entry.url)
        if hub is None:
            return entry.kind is not Kind.SITEMAP  # an index's trial limits its sitemaps
        return not hub.proven

    def _shape(self, run: SiteRun, name: str) -> Shape:
        if (shape := self._shapes.get((run.id, name))) is None:
            if len(self._shapes) >= _CACHED_SHAPES:
                self._shapes.clear()
            shape = self._ledger.shapes.get(run.id.to_bytes(4) + name.encode()) or Shape()
            self._shapes[run.id, name] = shape
        return shape

    def _save(self, run: SiteRun, name: str) -> None:
        self._ledger.shapes.put(run.id.to_bytes(4) + name.encode(), self._shape(run, name))
