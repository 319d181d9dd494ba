"""Recognises an answer that stands in for the page: a wall, or a "not found" with status 200."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.faults import one_line
from newscrawl.fetch.walls.pages import wall_in
from newscrawl.fetch.walls.phrases import normalise
from newscrawl.fetch.walls.redirects import is_account_page, wall_behind
from newscrawl.fetch.walls.screening import may_be_wall
from newscrawl.records import Kind, Reason, Request, Response, Wall

_WALL_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_NOT_A_PAGE = re.compile(
    rb"\W{0,20}(?:<\?xml(?![^<]*<(?:!doctype )?html)|<(?:rss|feed|urlset)|\{)", re.I
)
_POLICY_PAGE = re.compile(r"cookie|privac|consent|datenschutz|confidentialit|gdpr|terms|legal")


class Fault(NamedTuple):
    """Why an answer is not the page that was asked for."""

    reason: Reason
    detail: str
    wall: Wall | None = None  # set exactly where the reason is BLOCKED


def inspect(request: Request, response: Response, page: PageSource) -> Fault | None:
    """BLOCKED with the wall's name, a failure in disguise, or None for what is as it seems."""
    for name in _WALL_HEADERS:
        if (action := response.headers.get(name)) in ("challenge", "captcha"):
            return Fault(Reason.BLOCKED, f"{action} wall (HTTP {response.status})", Wall(action))
    if response.location:
        return _inspect_redirect(request, response.status, response.location)
    if not page.whole or response.status in (404, 410) or _NOT_A_PAGE.match(page.whole):
        return None
    if response.status < 400 and not may_be_wall(page):
        return None
    path = normalise(unquote(urlsplit(request.origin).path))
    wall = wall_in(page.html, path, refused=response.status >= 400, listed=bool(request.published))
    if wall is None or _was_asked_for(wall, request, path):
        return None
    if wall == "missing":
        return Fault(Reason.SOFT_404, 'a "not found" page') if response.status < 400 else None
    if wall == "maintenance":
        return Fault(Reason.SERVER_ERROR, "a maintenance page") if response.status < 400 else None
    return Fault(Reason.BLOCKED, f"{wall} wall (HTTP {response.status})", Wall(wall))


def _inspect_redirect(request: Request, status: int, location: str) -> Fault | None:
    wall = wall_behind(request, location)
    if wall is None or _was_asked_for(wall, request, ""):
        return None
    target = one_line(location.partition("?")[0])
    if wall == "missing":
        return Fault(Reason.SOFT_404, f"redirects to {target}")
    if request.published and status in (301, 308) and "?" not in location:
        return None  # a story's own address may end in `/captcha`: the page will tell
    return Fault(Reason.BLOCKED, f"{wall} wall (redirects to {target})", Wall(wall))


def _was_asked_for(wall: str, request: Request, path: str) -> bool:
    """A site's own login page or cookie policy must not pause its host."""
    if request.kind is Kind.ROBOTS:
        # Whatever else comes in its place, RFC 9309 says what it means.
        return wall not in ("captcha", "challenge")
    if wall == "login":
        return is_account_page(request)
    if wall == "consent":
        policy = path.count(" ") < 4 and _POLICY_PAGE.search(path) and request.url == request.origin
        return request.kind is Kind.OTHER or bool(policy and not re.search(r"\d", path))
    return False
