"""A site of a few pages, written out in the test that needs it."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from newscrawl.demo.outlet import Writer
from newscrawl.demo.server import Reply, Responder, Server, Visit, not_found
from newscrawl.demo.website import bullets, link


class ScriptedSite:
    """`pages` maps a path, with or without its query, to a reply or a function that makes one."""

    def __init__(self) -> None:
        self.origin = ""
        self.pages: dict[str, Reply | Responder] = {}
        self.otherwise: Responder = lambda _: not_found()
        self.visits: list[Visit] = []

    @property
    def targets(self) -> list[str]:
        return [visit.target for visit in self.visits]

    def respond(self, visit: Visit) -> Reply:
        self.visits.append(visit)
        page = self.pages.get(visit.target) or self.pages.get(visit.path) or self.otherwise
        return page if isinstance(page, Reply) else page(visit)


async def scripted_site(server: Server, hostname: str = "127.0.0.1") -> ScriptedSite:
    site = ScriptedSite()
    site.origin = f"http://{hostname}:{await server.serve(site.respond)}"
    return site


def headline(key: object) -> str:
    return Writer("en", key).write("title")


def page(title: str, body: str, head: str = "") -> Reply:
    return Reply(
        f'<!doctype html><html lang="en"><head><title>{title}</title>{head}</head>'
        f"<body>{body}</body></html>".encode()
    )


def story(key: object, *, head: str = "", more: str = "", when: datetime | None = None) -> Reply:
    """A whole story under `headline(key)`, from yesterday unless `when` is given."""
    when = when or datetime.now(UTC).replace(hour=9, minute=0) - timedelta(days=1)
    text = "".join(f"<p>{paragraph}</p>" for paragraph in Writer("en", key).paragraphs(5))
    head += f'<meta property="article:published_time" content="{when:%Y-%m-%dT%H:%M:00%z}">'
    return page(headline(key), f"<article><h1>{headline(key)}</h1>{text}</article>{more}", head)


def hub(targets: Iterable[str], *, head: str = "", more: str = "") -> Reply:
    return page("News", bullets(link(target, headline(target)) for target in targets) + more, head)


def rss(items: Iterable[str]) -> Reply:
    """A feed of these items: each is an address, or an item's inner XML."""
    inner = (item if item.startswith("<") else f"<link>{item}</link>" for item in items)
    entries = "".join(f"<item><title>News</title>{item}</item>" for item in inner)
    document = f'<rss version="2.0"><channel><title>News</title>{entries}</channel></rss>'
    return Reply(document.encode(), content_type="application/rss+xml")
