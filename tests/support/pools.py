"""A real pool on LevelDB, driven by hand with a clock of our own."""

from pathlib import Path

from newscrawl.pool import tdmrep
from newscrawl.pool.admin import explain
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.pool import UrlPool
from newscrawl.pool.stats import close_harvest
from newscrawl.records import Kind, Link, Outcome, Reason
from newscrawl.settings import load_settings
from newscrawl.sites.site import Site

DAY = 86400
START = 1_800_000_000
A = Site("a", ("https://a.example/",))
B = Site("b", ("https://b.example/",))


def story(number, site=A, age=None):
    date = None if age is None else int(START - age * DAY)
    return Link(f"{site.start[0]}news/{number}.html", Kind.ARTICLE, date)


def hub(path, site=A, **more):
    return Link(site.start[0] + path, Kind.HUB, **more)


def stored(age=1, **more):
    return {"reason": Reason.STORED, "found": Kind.ARTICLE, "published": START - age * DAY} | more


def listing(*links, found=Kind.HUB, **more):
    return {"reason": Reason.READ, "found": found, "links": list(links)} | more


def redirect(url):
    return {"reason": Reason.REDIRECT, "location": url}


class Rig:
    """`web` maps an address to an outcome's fields, to a list of them to give in turn, or to a
    function of the request.
    """

    def __init__(self, folder: Path, *settings: str) -> None:
        self.path = folder / "pool"
        self.settings = load_settings(None, ["fetch.delay=0", *settings], {})
        self.now = START
        self.web = {}
        self.log = []
        self.tdmrep_log = []  # over all harvests
        self.frontier = None

    def open(self, sites=(A,), since=7, **options):
        """Begin a harvest. If one is open, it ends as in a crash."""
        if self.frontier:
            self.frontier.close()
        self.frontier = Frontier(self.path, "store")
        cutoffs = [(site, None if since is None else START - since * DAY) for site in sites]
        self.pool = UrlPool(self.frontier, self.settings, cutoffs, self.now, **options)
        self.log = []
        return self.pool

    def answer(self, request):
        usual = {Kind.ARTICLE: stored(), Kind.HUB: listing(), Kind.ROBOTS: {"reason": Reason.READ}}
        fields = self.web.get(request.url, usual.get(request.kind, {"reason": Reason.NOT_FOUND}))
        if callable(fields):
            fields = fields(request)
        if isinstance(fields, list):
            fields = fields.pop(0) if len(fields) > 1 else fields[0]
        if request.keep_from and (fields.get("published") or 0) < request.keep_from:
            fields = fields | {"reason": Reason.READ} if "found" in fields else fields
        (self.tdmrep_log if request.url.endswith(tdmrep.PATH) else self.log).append(
            (self.now, request)
        )
        self.pool.apply([Outcome(request.lease, **fields)], self.now)

    def run(self):
        """Answer requests one at a time, until nothing is due within the patience."""
        for _ in range(100_000):
            for request in self.pool.take(1, self.now):
                self.answer(request)
                break
            else:
                due = self.pool.next_due()
                if due is None or due - self.now > self.settings.harvest.patience:
                    close_harvest(self.frontier, self.pool, 0, self.now, finished=True)
                    return self.requested()
                self.now = max(self.now, due)
        raise AssertionError("the harvest does not end")

    def run_until(self, url):
        """Answer the requests before this one, and return it unanswered."""
        for _ in range(1000):
            requests = self.pool.take(1, self.now)
            if not requests:
                self.now += 1
            elif requests[0].url == url:
                return requests[0]
            else:
                self.answer(requests[0])
        raise AssertionError(f"{url} is not requested")

    @property
    def downloads(self):
        return next(iter(self.pool.runs.values())).downloads

    def harvest(self, sites=(A,), since=7, **options):
        self.now += 1
        self.open(sites, since, **options)
        return self.run()

    def requested(self, kind=None):
        return [request.url for _, request in self.log if kind in (None, request.kind)]

    def times(self, url):
        return [moment for moment, request in self.log if request.url == url]

    def why(self, url):
        return explain(self.frontier, url, (), "normal")
