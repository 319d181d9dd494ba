"""Compares an export, and the server's log, with what the simulated web knows to be right."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from newscrawl.demo.outlet import Story
from newscrawl.demo.server import Visit
from newscrawl.demo.website import DISALLOWED

Row = dict[str, Any]
ATTACHMENTS = (".pdf", ".jpg", ".css")


def repeated(items: Iterable[str]) -> list[str]:
    return [item for item, count in Counter(items).items() if count > 1]


def missing(stories: Iterable[Story], articles: Iterable[Row]) -> list[str]:
    exported = {article["url"] for article in articles}
    return [f"{story.url} ({story.route})" for story in stories if story.url not in exported]


def incomplete(stories: Iterable[Story], articles: Iterable[Row]) -> list[str]:
    """Exported stories that lack a paragraph."""
    bodies = {article["url"]: article["body"] for article in articles}
    return [
        story.url
        for story in stories
        if story.url in bodies and not all(text in bodies[story.url] for text in story.paragraphs)
    ]


def not_news(stories: Iterable[Story], articles: Iterable[Row]) -> list[str]:
    known = {story.url for story in stories}
    return [article["url"] for article in articles if article["url"] not in known]


def wrong_fields(stories: Iterable[Story], articles: Iterable[Row]) -> dict[str, list[str]]:
    """Mistakes by field. Times are compared as the outlet's clock shows them."""
    known = {story.url: story for story in stories}
    mistakes: dict[str, list[str]] = {
        field: [] for field in ("title", "published", "source", "authors", "body")
    }
    for article in articles:
        if story := known.get(article["url"]):
            got = article | {"published": (article["published"] or "")[:16]}
            right = vars(story) | {
                "published": f"{story.published:%Y-%m-%dT%H:%M}",
                "authors": list(story.authors),
                "body": story.body,
            }
            for field, cases in mistakes.items():
                if got[field] != right[field]:
                    cases.append(f"{story.site} {story.target}: {str(got[field])[:70]!r}")
    return mistakes


def differences(one: Iterable[Row], other: Iterable[Row]) -> list[str]:
    """Articles that two exports do not share, leaving aside when and in what order they came."""

    def fields(articles: Iterable[Row]) -> Counter[tuple[str, str, str]]:
        return Counter(
            (article["url"], name, repr(value))
            for article in articles
            for name, value in article.items()
            if name not in ("seq", "fetched", "duplicate_of")
        )

    first, second = fields(one), fields(other)
    unlike: dict[str, list[str]] = {}
    for url, name, value in (first - second) + (second - first):
        unlike.setdefault(url, []).append(f"{name}={value[:60]}")
    return [f"{url} {', '.join(values[:4])}" for url, values in sorted(unlike.items())]


def downloaded_twice(log: Iterable[Visit]) -> list[str]:
    return repeated(visit.story for visit in log if visit.story)


def forbidden(log: Iterable[Visit], elsewhere: str) -> list[str]:
    """Requests against robots.txt or before it, outside the whitelist, or for attachments."""
    informed, cases = set(), []
    for visit in log:
        if visit.path == "/robots.txt":
            informed.add(visit.host)
        if (
            visit.host not in informed
            or visit.url.startswith(f"{elsewhere}/")
            or visit.path.startswith(DISALLOWED)
            or visit.path.endswith(ATTACHMENTS)
        ):
            cases.append(visit.url)
    return cases


def too_soon(log: Sequence[Visit], delay: float) -> list[str]:
    """Requests within `delay` of the host's last answer. A busy machine only widens the gaps."""
    by_host = defaultdict(list)
    for visit in log:
        by_host[visit.host].append(visit)
    clock_grain = 0.002  # uvloop counts whole milliseconds
    return [
        visit.url
        for visits in by_host.values()
        for before, visit in pairwise(visits)
        if before.answered is None or visit.started < before.answered + delay - clock_grain
    ]
