"""Recognises an answer that stands in for the page: a wall, or a "not found" with status 200."""

import re
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks.pages import may_be_wall, wall_in
from newscrawl.fetch.blocks.phrases import normalise
from newscrawl.fetch.errors import one_line
from newscrawl.records import Kind, Reason, Request, Response, Wall
from newscrawl.urls.clean import domain_of

_WALL_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_NOT_A_PAGE = re.compile(
    rb"\W{0,20}(?:<\?xml(?![^<]*<(?:!doctype )?html)|<(?:rss|feed|urlset)|\{)", re.I
)
_POLICY_PAGE = re.compile(r"cookie|privac|consent|datenschutz|confidentialit|gdpr|terms|legal")

# What walls are called in the addresses that redirects lead to.
_NAMES = {
    "captcha": r"(?:show|re|h|x)?captcha(?:page|check|challenge)?|(?:areyou|verify)(?:human|arobot)"
    r"|human(?:check|verification)|antispider",
    "challenge": r"(?:js|bot|browser|security)?challenge(?:platform)?|(?:bot|browser|security)check"
    r"|antibot|blocked|sorry|verify",
    "region": r"geo(?:block|blocked|blocking|restricted)|region(?:block|blocked|restricted)"
    r"|(?:not|un)availableinyour(?:region|country)|(?:eu|region)unavailable",
    "consent": r"(?:cookie|cookies|privacy|gdpr|collect)?consent(?:page|wall|required)?|gdpr"
    r"|cookie(?:wall|gate|muur)|privacy(?:gate|wall)|zustimmung|consentement",
    "login": r"(?:user|account)?(?:log|sign)(?:in|on)|anmelden|connexion|inloggen",
    "missing": r"(?:error|page)?404(?:error|page|notfound)?|(?:page)?notfound",
}
_WALL_NAME = re.compile("|".join(f"(?P<{wall}>{names})" for wall, names in _NAMES.items()))
_RETURN_PARAMETER = re.compile(
    r"next|ret|redir|continue|dest|back|from|goto|target|ref|orig|done", re.I
)
# Folders that hold a site's service pages, where a name like `captcha` is no story's slug.
_SERVICE_FOLDER = re.compile(
    r"[a-z]{1,2}(?:-[a-z]{2})?|[_.].*|cdn-cgi|auth|errors?|accounts?|users?"
)
_ACCOUNT_PAGE = re.compile(
    r"/(?:my-?)?(?:account|profile|user|admin|wp-admin|settings|dashboard|subscri|member|bookmark"
    r"|saved|newsletter|comment|register|logout|konto|compte|cuenta)[a-z-]*(?:[/.]|$)"
)
_FRONT_PAGE = re.compile(r"/?(?:(?:index|default|home)(?:\.\w{2,5})?/?)?")


class Fault(NamedTuple):
    """Why an answer is not the page that was asked for."""

    reason: Reason
    detail: str
    wall: Wall | None = None  # set exactly where the reason is BLOCKED


def inspect(request: Request, response: Response, page: PageSource) -> Fault | None:
    """BLOCKED with the wall's name, the error that a 200 hides, or None for a real page."""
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
    """Goes by the target's address alone, so that the wall is never requested."""
    wall = _wall_at(request, location)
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
        return _is_account_page(request)
    if wall == "consent":
        policy = path.count(" ") < 4 and _POLICY_PAGE.search(path) and request.url == request.origin
        return request.kind is Kind.OTHER or bool(policy and not re.search(r"\d", path))
    return False


def _wall_at(request: Request, location: str) -> str | None:
    """The wall that a redirect leads to, `missing` where it gives up on a story, or None."""
    try:
        asked, target = urlsplit(request.origin), urlsplit(location)
    except ValueError:
        return None
    same_site = domain_of(target.netloc) == domain_of(asked.netloc)
    if request.kind is Kind.ARTICLE and same_site and _is_front_page(target):
        return None if _is_front_page(asked) else "missing"
    wall = _wall_named(
        target, has_return_url=_has_return_url(asked, target, same_site), same_site=same_site
    )
    return None if wall in map(_wall_called, _segments(asked)) else wall


def _is_account_page(request: Request) -> bool:
    """Whether a login form is the right answer to the request."""
    if request.kind is Kind.ARTICLE:
        return False
    asked = urlsplit(request.origin)
    return (
        request.kind is Kind.OTHER
        or _ACCOUNT_PAGE.search(asked.path.lower()) is not None
        or "login" in map(_wall_called, _segments(asked))
    )


def _wall_named(target: SplitResult, *, has_return_url: bool, same_site: bool) -> str | None:
    segments = _segments(target)
    subdomain = _wall_called((target.hostname or "").partition(".")[0])
    if has_return_url:
        return next(filter(None, map(_wall_called, reversed(segments))), subdomain)
    if not same_site:
        # An advert may lead to anybody's login page, but not to a bare consent service.
        return subdomain if subdomain in ("consent", "captcha") else None
    if segments and all(map(_SERVICE_FOLDER.fullmatch, segments[:-1])):
        wall = _wall_called(segments[-1])
        # `/p/404` is a story with that number.
        if wall and not (segments[-1] == "404" and len(segments) > 1):
            return wall
    return subdomain if subdomain in ("consent", "captcha", "login") else None


def _has_return_url(asked: SplitResult, target: SplitResult, same_site: bool) -> bool:
    """Walls carry the address that they will return the reader to."""
    for name, value in parse_qsl(target.query):
        if asked.hostname and asked.hostname in value:
            return True
        if same_site and (
            unquote(asked.path) in value.split("?")[:1] or _RETURN_PARAMETER.match(name)
        ):
            return not name.startswith(("from", "ref")) or "/" in value
    return False


def _segments(url: SplitResult) -> list[str]:
    return [segment for segment in url.path.lower().split("/") if segment]


def _wall_called(segment: str) -> str | None:
    found = _WALL_NAME.fullmatch(re.sub(r"\.\w{2,5}$|[-_]", "", segment))
    return found.lastgroup if found else None


def _is_front_page(url: SplitResult) -> bool:
    return not url.query and _FRONT_PAGE.fullmatch(url.path) is not None
