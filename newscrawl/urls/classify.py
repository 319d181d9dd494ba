"""Tells articles from hubs and other pages by address and anchor text alone.

The address and the anchor each give points for or against a story, and the sum decides. A doubtful
link is a hub, which is still requested; only plain service pages are "other".
"""

import re
from typing import Literal

from msgspec import Struct

from newscrawl.records import Kind
from newscrawl.settings import Strictness
from newscrawl.urls import words
from newscrawl.urls.attachments import attachment_type, may_be_slug
from newscrawl.urls.clean import clean_url, host_of
from newscrawl.urls.evidence import STRONG, SURE, Clues, anchor_points

Label = Literal["article", "hub", "other"]

# The points that make a link an article, and those that make it one among service pages.
_THRESHOLDS = {"strict": (2.0, 4.5), "normal": (0.0, 3.5), "loose": (-1.5, 2.0)}
_LABELS: dict[Kind, Label] = {Kind.ARTICLE: "article", Kind.HUB: "hub", Kind.OTHER: "other"}
_ACTION = re.compile(r"(?:^|&)(?:add-to-cart|redirect_to|action=(?:edit|login|register|logout))\b")
# Comments, attachment pages and the machinery of a publishing system.
_AUXILIARY_PATH = re.compile(
    r"/(?:comment-page-\d+|trackback|xmlrpc|wp-(?:login|signup|trackback|comments-post))$"
    r"|/wp-(?:admin|json)(?:/|$)"
)
_AUXILIARY_QUERY = re.compile(r"(?:^|&)(?:replytocom|attachment_id|rest_route)=")
# These say so only beside a story's address: `cpage` is also a listing's current page.
_BELOW_STORY = re.compile(r"/(?:attachment/[^/]+|embed)$")
_BESIDE_STORY = re.compile(r"(?:^|&)(?:cpage=\d+|attachment=[^&]+|tb=1|embed=true)(?=&|$)")
_POST_ID = re.compile(r"&?(?:p|page_id)=\d+(?:&page=\d+)?")
_DESCRIBES_FILE = re.compile(
    r"[(\[] ?(?:pdf|docx?|xlsx?|zip|mp[34])\b|\d ?[km]i?b\b|^download", re.I
)


def classify(url: str, anchor: str = "") -> Label:
    """Whether a link leads to one story, to a list of stories, or to neither."""
    cleaned = clean_url(url, "https://host.invalid/")
    if cleaned is None:
        return "other"
    if attachment_type(cleaned):
        return "article" if may_be_slug(cleaned) and is_story_headline(anchor) else "other"
    return _LABELS[link_kind(cleaned, " ".join(anchor.split()), "normal")]


class PathSigns(Struct, frozen=True, gc=False):
    """What a path and its query say, whatever the host and the anchor."""

    points: float
    only_words: bool  # a slug is all there is to go by
    service: bool  # it names a service page
    may_be_cut: bool  # though its words may be what is left of a headline
    listed: bool  # it lies under a tag or the like, where no service page does
    among_service: bool | None  # None where the host decides
    auxiliary: bool  # it serves another page, and no strictness or anchor makes it news


class AnchorSigns(Struct, frozen=True, gc=False):
    """What an anchor says, wherever it leads."""

    points: float = 0
    points_with_slug: float = 0
    headline: bool = False
    service: bool = False


NO_ANCHOR = AnchorSigns()


def link_kind(url: str, anchor: str, strictness: Strictness) -> Kind:
    """ARTICLE, HUB or OTHER for a cleaned address. Strictness says what doubt counts as."""
    signs = anchor_signs(anchor) if anchor else NO_ANCHOR
    return weigh(path_signs(url), signs, is_service_host(host_of(url)), strictness)


def weigh(path: PathSigns, anchor: AnchorSigns, service_host: bool, strictness: Strictness) -> Kind:
    if path.auxiliary:
        return Kind.OTHER
    if path.service and not (path.may_be_cut and anchor.headline):
        return Kind.HUB if strictness == "loose" else Kind.OTHER
    points = path.points
    if -SURE < points < SURE:
        points += anchor.points_with_slug if path.only_words else anchor.points
    enough, enough_among_service = _THRESHOLDS[strictness]
    among_service = service_host if path.among_service is None else path.among_service
    if (among_service or anchor.service) and points < enough_among_service and not path.listed:
        # A section may be called "privacy" too, so what looks like a story is still requested.
        doubtful = points >= max(enough, 1.0) and not anchor.service
        return Kind.HUB if doubtful or strictness == "loose" else Kind.OTHER
    return Kind.ARTICLE if points >= enough else Kind.HUB


def path_signs(url: str) -> PathSigns:
    clues = Clues(url)
    points = clues.points()
    acts = bool(clues.query and _ACTION.search(clues.query))
    return PathSigns(
        points,
        clues.only_words,
        acts or _is_service_page(clues),
        not acts and "-" in clues.name,
        not words.LISTED.isdisjoint(clues.folders),
        _among_service(clues),
        _is_auxiliary(clues),
    )


def anchor_signs(anchor: str) -> AnchorSigns:
    if not anchor:
        return NO_ANCHOR
    points, points_with_slug = anchor_points(anchor)
    return AnchorSigns(points, points_with_slug, anchor.count(" ") >= 5, _names_service(anchor))


def is_story_headline(anchor: str) -> bool:
    """Whether a link to what looks like a file shows a headline, not a file's type or size."""
    return anchor_points(anchor)[0] > 1 and not _DESCRIBES_FILE.search(anchor)


def _is_auxiliary(clues: Clues) -> bool:
    path, query = clues.path, clues.query
    if _AUXILIARY_PATH.search(path) and words.LISTED.isdisjoint(clues.folders[-1:]):
        return True
    if below := _BELOW_STORY.search(path):
        return Clues(f"http://{clues.host}{path[: below.start()]}/").points() >= 0
    if not query or _AUXILIARY_QUERY.search(query):
        return bool(query)
    rest, times = _BESIDE_STORY.subn("", query)
    if not times or clues.is_file:
        return False
    return bool(_POST_ID.fullmatch(rest)) if rest else clues.points() >= STRONG


def _is_service_page(clues: Clues) -> bool:
    """/about-us is one, but /2024/05/privacy and /tag/privacy are not."""
    if len(clues.name) > 40 or not _is_service(clues.name):
        return False
    return not any(folder[-1].isdigit() or folder in words.EDITORIAL for folder in clues.folders)


def _among_service(clues: Clues) -> bool | None:
    if clues.name[-1:].isdigit():
        return False
    if any(map(_is_service, clues.folders)):
        return words.EDITORIAL.isdisjoint(clues.segments)
    return None


def is_service_host(host: str) -> bool:
    subdomain, _, domain = host.partition(".")
    return subdomain in words.SERVICE_HOSTS and "." in domain


def _names_service(anchor: str) -> bool:
    return len(anchor) < 26 and words.SERVICE_ANCHOR.fullmatch(anchor.lower()) is not None


def _is_service(segment: str) -> bool:
    if segment.isalpha():
        return segment in words.SERVICE_ALONE
    tokens = segment.replace("_", "-").split("-")
    if words.SERVICE.isdisjoint(tokens):
        return segment in words.SERVICE_ALONE
    return words.SERVICE_OR_GLUE.issuperset(tokens)
