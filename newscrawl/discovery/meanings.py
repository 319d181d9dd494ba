"""What a link's tag means, and what the tags of a page come to together."""

from collections.abc import Iterable

from msgspec import Struct

from newscrawl.discovery.pagers import PagerLink
from newscrawl.records import Kind, Link, Reason

_PREFERENCE = {Kind.FEED: 0, Kind.SITEMAP: 0, Kind.ARTICLE: 1, Kind.HUB: 2, Kind.OTHER: 3}


class Remark(Struct, frozen=True, gc=False):
    """What a tag says that is more, or less, than a link."""

    url: str
    link: Link | None = None
    refusal: Reason | None = None
    pager: PagerLink | None = None
    canonical: bool = False
    feed_type: str = ""  # of a feed that the head declares
    query: str = ""  # as it was written, where cleaning may have taken an id from it
    headline: int = 0  # with `query`: a hash of the anchor, if that is long enough for one


Meaning = Link | Remark
NOTHING = Remark("")


def sort_out(meanings: Iterable[Meaning]) -> tuple[dict[str, Link], list[Remark]]:
    """The links by address, in the page's order. Of two to one address, the more telling counts."""
    links: dict[str, Link] = {}
    remarks = []
    for meaning in meanings:
        if isinstance(meaning, Link):
            link = meaning
        else:
            remarks.append(meaning)
            if meaning.link is None:
                continue
            link = meaning.link
        known = links.setdefault(link.url, link)
        if known is not link and _PREFERENCE[link.kind] < _PREFERENCE[known.kind]:
            links[link.url] = link
    return links, remarks


def count_refusals(remarks: list[Remark], links: dict[str, Link]) -> dict[Reason, int]:
    """Each address once, and none that another tag makes a link of."""
    counts: dict[Reason, int] = {}
    for target, reason in {r.url: r.refusal for r in remarks if r.refusal}.items():
        if target not in links:
            counts[reason] = counts.get(reason, 0) + 1
    return counts


def set_aside_others(
    links: Iterable[Link], dropped: dict[Reason, int]
) -> tuple[list[Link], dict[Reason, int]]:
    """The links that may lead to news, and the counts of drops with the others added."""
    every = list(links)
    wanted = [link for link in every if link.kind is not Kind.OTHER]
    others = len(every) - len(wanted)
    return wanted, dropped | {Reason.NOT_NEWS: others} if others else dropped
