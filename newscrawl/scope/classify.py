"""Tells articles from hubs and other pages by address and anchor text alone.

The address and the anchor each give points for or against a story, and the sum decides. A doubtful
link is a hub, which is still requested; only plain service pages are "other".
"""

import re
from typing import Literal

from newscrawl.records import Kind
from newscrawl.scope import words
from newscrawl.scope.attachments import attachment_type
from newscrawl.scope.evidence import SURE, Clues, anchor_points
from newscrawl.scope.urls import clean_url
from newscrawl.settings import Strictness

Label = Literal["article", "hub", "other"]

# The points that make a link an article, and those that make it one among service pages.
_THRESHOLDS = {"strict": (2.0, 4.5), "normal": (0.0, 3.5), "loose": (-1.5, 2.0)}
_LABELS: dict[Kind, Label] = {Kind.ARTICLE: "article", Kind.HUB: "hub", Kind.OTHER: "other"}
_ACTION = re.compile(
    r"(?:^|&)(?:replytocom|add-to-cart|redirect_to|action=(?:edit|login|register|logout))\b"
)


def classify(url: str, anchor: str = "") -> Label:
    """Whether a link leads to one story, to a list of stories, or to neither."""
    cleaned = clean_url(url, "https://host.invalid/")
    if cleaned is None or attachment_type(cleaned):
        return "other"
    return _LABELS[link_kind(cleaned, " ".join(anchor.split()), "normal")]


def link_kind(url: str, anchor: str, strictness: Strictness) -> Kind:
    """ARTICLE, HUB or OTHER for a cleaned address. Strictness says what doubt counts as."""
    clues = Clues(url)
    points = clues.points()
    if anchor and abs(points) < SURE:
        points += anchor_points(anchor, clues.only_words)
    enough, enough_among_service = _THRESHOLDS[strictness]
    if _is_service_page(clues, anchor):
        return Kind.HUB if strictness == "loose" else Kind.OTHER
    if points < enough_among_service and _among_service(clues, anchor):
        # A section may be called "privacy" too, so what looks like a story is still requested.
        doubtful = points >= max(enough, 1.0) and not _names_service(anchor)
        return Kind.HUB if doubtful or strictness == "loose" else Kind.OTHER
    return Kind.ARTICLE if points >= enough else Kind.HUB


def _is_service_page(clues: Clues, anchor: str) -> bool:
    """/about-us is one, but /2024/05/privacy and /tag/privacy are not."""
    if clues.query and _ACTION.search(clues.query):
        return True
    if len(clues.name) > 40 or not _is_service(clues.name):
        return False
    if "-" in clues.name and anchor.count(" ") >= 5:  # a headline that was cut to these words
        return False
    return not any(folder[-1].isdigit() or folder in words.EDITORIAL for folder in clues.folders)


def _among_service(clues: Clues, anchor: str) -> bool:
    if not words.LISTED.isdisjoint(clues.folders):
        return False
    if _names_service(anchor):
        return True
    if any(map(_is_service, clues.folders)):
        return words.EDITORIAL.isdisjoint(clues.segments) and not clues.name[-1:].isdigit()
    return is_service_host(clues.host) and not clues.name[-1:].isdigit()


def is_service_host(host: str) -> bool:
    subdomain, _, domain = host.partition(".")
    return subdomain in words.SERVICE_HOSTS and "." in domain


def _names_service(anchor: str) -> bool:
    return 0 < len(anchor) < 26 and words.SERVICE_ANCHOR.fullmatch(anchor.lower()) is not None


def _is_service(segment: str) -> bool:
    if segment.isalpha():
        return segment in words.SERVICE_ALONE
    tokens = segment.replace("_", "-").split("-")
    if words.SERVICE.isdisjoint(tokens):
        return segment in words.SERVICE_ALONE
    return words.SERVICE_OR_GLUE.issuperset(tokens)
