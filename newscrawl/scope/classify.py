"""Tells articles from hubs and other pages by address and anchor text alone.

The address and the anchor each give points for or against a story, and the sum decides.
scripts/link_scores.py measures the result.
"""

import re
from typing import Literal
from urllib.parse import unquote

from newscrawl.records import Kind
from newscrawl.scope import words
from newscrawl.scope.attachments import attachment_type
from newscrawl.scope.urls import clean_url
from newscrawl.settings import Strictness

Label = Literal["article", "hub", "other"]

SURE = 6.0  # more than any anchor can outweigh
# The points that make a link an article, and those that make it one despite a service word.
_THRESHOLDS = {"strict": (2.0, 4.0), "normal": (0.0, 3.0), "loose": (-1.0, 2.0)}
_LABELS: dict[Kind, Label] = {Kind.ARTICLE: "article", Kind.HUB: "hub", Kind.OTHER: "other"}
_SLUG_POINTS = (-2.5, -2.5, -1.5, 0.0, 1.0, 2.0, 3.5)  # by the number of words

_EXTENSION = re.compile(r"\.(?:[sxp]?html?|php\d?|aspx?|jspx?|cfm|cgi|do|action|ece|cms|stm)$")
_INDEX = re.compile(r"(?:index|default|home|main)(?:[_-]?\d{1,4})?")
_PAGE = re.compile(r"/(?:page|pagina|seite|strona|sayfa)[/_-]?\d{1,6}/?$")
_YEAR = r"(?:199\d|20[0-4]\d)"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"/{_YEAR}(?:[/_-]?(?:1[0-2]|0[1-9])|[/_-](?:[1-9]|{_MONTH_NAME}))"
    r"(?:[/_-]?(?:[12]\d|3[01]|0[1-9])|[/_-][1-9])?(?:_archive)?(?=/|$|[_-]\D|[_-]\d{3})"
)
_YEAR_ALONE = re.compile(_YEAR)
_LONG_ID = re.compile(r"\d{5}")
_TOKEN = re.compile(r"(?:\d[a-z]+\d|[a-z]\d+[a-z])")
_MIXED_CASE = re.compile(r"[a-z][A-Z]{2}|[A-Z]{2}[a-z]|(?:[A-Z][a-z]{1,2}){3}")
_NUMBERED_STORY = re.compile(r"(?:[a-z]|art\w*|story|news|post|item|content|detail|show)[_-]?\d+")
_NUMBERED_LIST = re.compile(r"(?:list|node|col|column|channel|class|cat\w*|section|tag)[_-]?\d\w*")
_WORD = re.compile(r"[^\s_+,.-]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

_STORY_PARAMETER = re.compile(
    r"(?:^|[&;])(?:p|[ans]?id|no|idx(?:no)?|nr|num|seq|slug|doc|item|news|post|story|artikel|article"
    r"|(?:art(?:icle|ikel)?|story|news|post|item|content|doc|entry|info|arc|rec)[_-]?(?:id|no|num)"
    r"|id_\w+|newsitem\w*|tx_\w*news[\w%]*)=[^&]"
)
_ENDLESS_PARAMETER = re.compile(
    r"(?:^|&)(?:q|s|query|search\w*|keywords?|kw|wd|tags?|author|date|day|week|month|year|m|ym"
    r"|cal\w*|sort\w*|order\w*|filter\w*|facet\w*)(?:%5b[^=]*)?="
)
_LIST_PARAMETER = re.compile(r"(?:^|&)(?:cat\w*|section\w*|channel\w*|offset|start|cursor)=")
_ACTION_PARAMETER = re.compile(
    r"(?:^|&)(?:replytocom|add-to-cart|redirect_to|action=(?:edit|login|register|logout))\b"
)
_LIST_SCRIPT = re.compile(r"(?:list|category|section|channel|forum|rubrik)\w*|\w+list")


def classify(url: str, anchor: str = "") -> Label:
    """Whether a link leads to one story, to a list of stories, or to neither."""
    cleaned = clean_url(url, "https://host.invalid/")
    if cleaned is None or attachment_type(cleaned):
        return "other"
    return _LABELS[link_kind(cleaned, " ".join(anchor.split()), "normal")]


def link_kind(url: str, anchor: str, strictness: Strictness) -> Kind:
    """ARTICLE, HUB or OTHER for a cleaned address. Strictness says what doubt counts as."""
    address = _Address(url)
    points = address.points()
    if anchor and abs(points) < SURE:
        points += _anchor_points(anchor)
    enough, enough_for_service = _THRESHOLDS[strictness]
    if points < enough_for_service or not address.name or len(address.name) < 32:
        certainty = address.service(anchor)
        if certainty == "page" or (certainty == "area" and points < enough_for_service):
            return Kind.HUB if strictness == "loose" else Kind.OTHER
    return Kind.ARTICLE if points >= enough else Kind.HUB


def is_endless(url: str) -> bool:
    """Tags, authors, calendars, date archives, searches and filters: there is always another."""
    address = _Address(url)
    if address.points() >= 0:
        return False
    return bool(
        not words.ENDLESS.isdisjoint(address.segments)
        or _ENDLESS_PARAMETER.search(address.query)
        or _DATE.search(address.path)
        or _YEAR_ALONE.fullmatch(address.name)
        or address.query.count("&") >= 2
    )


class _Address:
    """An address in the pieces that tell something, without extension, index or page number."""

    __slots__ = ("cased", "host", "is_file", "name", "path", "query", "segments")

    def __init__(self, url: str) -> None:
        location, _, query = url.partition("?")
        _, _, self.host, path = location.split("/", 3)
        self.cased = path = unquote(path) if "%" in path else path
        path = "/" + path.lower()
        extension = _EXTENSION.search(path, max(len(path) - 7, 0)) if "." in path else None
        if extension:
            path = path[: extension.start()]
        if path[-2:].strip("/").isdigit() or path[-1].isdigit():
            path = _PAGE.sub("", path)
        segments = [segment for segment in path.split("/") if segment]
        self.is_file = extension is not None
        if segments and (segments[-1] == "amp" or _INDEX.fullmatch(segments[-1])):
            segments.pop()
            self.is_file = False
        self.segments = segments
        self.name = segments[-1] if segments else ""
        self.path = "/" + "/".join(segments)
        self.query = query.lower()

    def points(self) -> float:
        points = self._path_points() if self.segments else -SURE
        if not self.query or points >= 3:
            return points
        if not words.ENDLESS.isdisjoint(self.segments):
            return points
        if _STORY_PARAMETER.search(self.query):
            paginates = self.query.startswith("p=") and self.segments and not self.is_file
            lists = self.name in words.SECTIONS or _LIST_SCRIPT.fullmatch(self.name)
            return -1.0 if lists or (paginates and len(self.query) < 6) else 2.5
        if _ENDLESS_PARAMETER.search(self.query):
            return points - 2
        if _LIST_PARAMETER.search(self.query):
            return points - 1
        if self.name in words.STORIES or _LONG_ID.search(self.query):
            return max(points, 1.0 if self.segments else -1.0)
        return max(points, -2.5) if "page" not in self.query else points

    def _path_points(self) -> float:
        segments, name = self.segments, self.name
        parent = segments[-2] if len(segments) > 1 else ""
        if parent in words.ENDLESS:
            return -SURE
        if date := _DATE.search(self.path):
            points = self._dated_points(date, parent)
        else:
            points = self._name_points(parent)
            if points < 3 and parent:
                points = self._with_folders(points, parent)
        if parent in words.SECTIONS or _NUMBERED_LIST.fullmatch(name):
            return min(points - 2.5, 1.0)
        if not words.ENDLESS.isdisjoint(segments):
            return points - 3
        if points < 3 and not words.SECTIONS.isdisjoint(segments):
            return points - 1.5
        return points

    def _dated_points(self, date: re.Match[str], parent: str) -> float:
        if date.end() < len(self.path):
            return 4.0
        if self.path.count("-", 0, date.start()) >= 4:
            return 3.0
        if self.name.isdigit() and len(self.name) > 4:  # 202405 may be an id
            return 2.0 if parent in words.STORIES - {"archives"} else -0.5
        return 0.5 if self.is_file and self.name.isdigit() else -3.5

    def _name_points(self, parent: str) -> float:
        name = self.name
        marked = parent in words.STORIES
        if name.isdigit():
            if len(name) > 4 or marked:
                return -1.0 if parent == "archives" and _YEAR_ALONE.fullmatch(name) else 3.0
            if self.is_file:
                return 2.0
            return -1.0 if _YEAR_ALONE.fullmatch(name) else 1.0 if len(name) > 2 else 0.0
        count = _count_words(name)
        points = _SLUG_POINTS[min(count, 6)]
        if _LONG_ID.search(name):
            return max(points + 2, 3.0) if count != 2 or self.is_file else 1.0
        if count < 4:
            if _NUMBERED_STORY.fullmatch(name):
                return 2.0
            if self._is_token():
                return 3.0 if marked else 1.5
            if count > 1 and _WORD.findall(name)[-1].isdigit() or name[0].isdigit():  # noqa: RUF021
                points += 1
        if marked:
            return max(points + 2, 0.5)
        return points + 0.5 * (self.is_file + (parent in words.NEWS))

    def _is_token(self) -> bool:
        name = self.name
        if len(name) < 6 or not name.isascii():
            return False
        if _TOKEN.search(name) or (name.isalnum() and not name.isalpha() and len(name) > 7):
            return True
        return _MIXED_CASE.search(self.cased.rstrip("/").rpartition("/")[2]) is not None

    def _with_folders(self, points: float, parent: str) -> float:
        """The id or the slug is not always last: /story/8841/ferry, /ferry-fares-rise-again/2."""
        folders = self.segments[:-1]
        if _LONG_ID.search(parent) or (len(folders) > 1 and _LONG_ID.search(folders[-2])):
            return max(points + 2, 2.0)
        if parent.isdigit() and not self.name.isdigit():
            marked = len(folders) > 1 and (
                folders[-2] in words.STORIES or folders[-2] in words.NEWS
            )
            return max(points + 1.5, 2.0 if marked else -1.0)
        if parent.count("-") >= 4 or (len(folders) > 1 and folders[-2] in words.STORIES):
            return points + 2
        return points

    def service(self, anchor: str) -> Literal["page", "area"] | None:
        """Whether this is an about, legal or account page, or only lies among such pages."""
        if self.query and _ACTION_PARAMETER.search(self.query):
            return "page"
        if not words.ENDLESS.isdisjoint(self.segments[:-1]):
            return None
        if _is_service(self.name):
            dated_or_numbered = any(segment[-1].isdigit() for segment in self.segments[:-1])
            if dated_or_numbered or not words.STORIES.isdisjoint(self.segments):
                return "area"
            return None if not words.SECTIONS.isdisjoint(self.segments[:1]) else "page"
        if len(anchor) < 26 and words.SERVICE_ANCHOR.fullmatch(anchor.lower()):
            return "area"
        if any(map(_is_service, self.segments[:-1])):
            return None if not words.NEWS.isdisjoint(self.segments) else "area"
        subdomain, _, domain = self.host.partition(".")
        return "area" if subdomain in words.SERVICE_HOSTS and "." in domain else None


def _is_service(segment: str) -> bool:
    if segment in words.SERVICE_NAMES:
        return True
    if segment.isalpha():
        return segment in words.SERVICE and segment not in words.SERVICE_OR_SECTION
    telling = set(segment.replace("_", "-").split("-")) - words.GLUE
    return bool(telling) and telling <= words.SERVICE


def _count_words(text: str) -> int:
    """Scripts without spaces count a word for every two characters."""
    count = len(_WORD.findall(text))
    return count if text.isascii() else max(count, len(_UNSPACED.findall(text)) // 2)


def _anchor_points(anchor: str) -> float:
    count = anchor.count(" ") + 1
    if not anchor.isascii():
        count = max(count, (len(_UNSPACED.findall(anchor)) + 1) // 2)
    if count >= 6 or len(anchor) >= 40:
        return 3.0
    if count >= 4:
        return 1.5 if count == 5 else 0.5
    if len(anchor) < 2 or words.READ_ON.match(anchor.lower()):
        return 0.0
    return -0.5 if count == 3 else -1.25
