"""Tells articles from hubs and other pages by address and anchor text alone.

The address and the anchor each give points for or against a story, and the sum decides. A doubtful
link is a hub, which is still requested; only plain service pages are "other".
"""

import re
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from newscrawl.records import Kind
from newscrawl.settings import Strictness
from newscrawl.urls import words
from newscrawl.urls.attachments import attachment_type, may_be_slug
from newscrawl.urls.clean import clean_url, host_of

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


_SURE = 6.0  # more than any anchor can outweigh
STRONG = 3.0

_SLUG_POINTS = (-2.5, -2.5, -1.5, 0.0, 1.0, 2.0, 3.5)  # by the number of words
_INDEX = re.compile(r"(?:index|default|home|main)(?:[_-]?\d{1,4})?|amp")
_PAGE = re.compile(r"/(?:page|pagina|seite|strona|sayfa)[/_-]?\d{1,6}$")
_YEAR = re.compile(r"199\d|20[0-4]\d")
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"/(?:{_YEAR.pattern})(?:[/_-]?(?:1[0-2]|0[1-9])|[/_-](?:[1-9]|{_MONTH_NAME}))"
    r"(?:[/_-]?(?:[12]\d|3[01]|0[1-9])|[/_-][1-9])?(?:_archive)?(?=/|$|[_-]\D|[_-]\d{3})"
)
_LONG_ID = re.compile(r"[0-9]{5}")
_INTERLEAVED = re.compile(r"\d[a-z]+\d|[a-z]\d+[a-z]|^\d+[a-f]+$|^[a-f]+\d+$")
_MIXED_CASE = re.compile(r"[a-z][A-Z]{2}|[a-z][A-Z].*[A-Z]{2}|(?:[A-Z][a-z]{1,2}){3}")
_UNSPEAKABLE = re.compile(r"q[^u]|[jx][bcdfghjmqvwxz]|[^aeiouyn]x|[^aeiouy]{6}|[vw][bcdfgkpqtz]")
_UNLIKE_A_LABEL = re.compile(r"^\d{1,3}[a-z]+$|^[^aeiouy]+$|[^aeiouy\d]{4}")
_NUMBERED_STORY = re.compile(r"(?:[a-z]|art\w*|story|news|post|item|content|detail|show)[_-]?\d+")
_NUMBERED_LIST = re.compile(
    r"(?:list|node|col|column|channel|class|cat|category|section|tag|topic|author)[_-]?[a-f]*\d\w*"
)
_LIST_SCRIPT = re.compile(r"(?:list|categor|section|channel|forum|rubri)\w*|\w+list")
_WORD = re.compile(r"[^\s_+,.-]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

_STORY_PARAMETER = re.compile(
    r"(?:^|[&;])(?:p|[ans]?id|no|idx(?:no)?|nr|num|seq|slug|doc|item|news|post|story|artikel|article"
    r"|(?:art(?:icle|ikel)?|story|news|post|item|content|doc|entry|info|arc|rec)[_-]?(?:id|n[or]|num)"
    r"|id_(?:art|news|not)\w*|newsitem\w*|tx_\w*news[\w%]*)=[^&]|^article\d"
)
_ENDLESS_PARAMETER = re.compile(
    r"(?:^|&)(?:q|s|query|search\w*|keywords?|kw|wd|tags?|author|date|day|week|month|year|m|ym"
    r"|cal\w*|sort\w*|order\w*|filter\w*|facet\w*)(?:%5b[^=]*)?="
)
_LIST_PARAMETER = re.compile(
    r"(?:^|&)(?:cat\w*|section\w*|channel\w*|offset|start|cursor|before|after|page\w*)="
)
_LONE_KEY = re.compile(r"(?!view|lang|tab|type)\w+=[a-z_-]*\d[\w-]+")
_FORWARDS = re.compile(r"=(?:https?(?::|%3a)|/|%2f)")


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
    if -_SURE < points < _SURE:
        points += anchor.points_with_slug if path.only_words else anchor.points
    enough, enough_among_service = _THRESHOLDS[strictness]
    among_service = service_host if path.among_service is None else path.among_service
    if (among_service or anchor.service) and points < enough_among_service and not path.listed:
        # A section may be called "privacy" too, so what looks like a story is still requested.
        doubtful = points >= max(enough, 1.0) and not anchor.service
        return Kind.HUB if doubtful or strictness == "loose" else Kind.OTHER
    return Kind.ARTICLE if points >= enough else Kind.HUB


def path_signs(url: str) -> PathSigns:
    parts = UrlParts(url)
    points = parts.points()
    acts = bool(parts.query and _ACTION.search(parts.query))
    return PathSigns(
        points,
        parts.only_words,
        acts or _is_service_page(parts),
        not acts and "-" in parts.name,
        not words.LISTED.isdisjoint(parts.folders),
        _among_service(parts),
        _is_auxiliary(parts),
    )


def anchor_signs(anchor: str) -> AnchorSigns:
    if not anchor:
        return NO_ANCHOR
    points, points_with_slug = _anchor_points(anchor)
    return AnchorSigns(points, points_with_slug, anchor.count(" ") >= 5, _names_service(anchor))


def is_story_headline(anchor: str) -> bool:
    """Whether a link to what looks like a file shows a headline, not a file's type or size."""
    return _anchor_points(anchor)[0] > 1 and not _DESCRIBES_FILE.search(anchor)


class UrlParts:
    """An address in the pieces that tell something: no extension, index name or page number."""

    __slots__ = ("_cased", "folders", "host", "is_file", "name", "only_words", "path", "query")

    def __init__(self, url: str) -> None:
        location, _, query = url.partition("?")
        _, _, self.host, path = location.split("/", 3)
        self._cased = unquote(path) if "%" in path else path
        path = "/" + self._cased.lower().strip("/")
        stem, _, extension = path.rpartition(".")
        self.is_file = extension in words.PAGE_EXTENSIONS
        if self.is_file:
            path = stem
        if path[-1].isdigit():
            path = _PAGE.sub("", path)
        folder, _, name = path.rpartition("/")
        if len(name) < 13 and _INDEX.fullmatch(name):
            path, self.is_file = folder, False
            folder, _, name = path.rpartition("/")
        self.path, self.name, self.query = path, name, query.lower()
        self.folders = list(filter(None, folder.split("/")))
        self.only_words = False  # set by `points` where a slug is all there is to go by

    @property
    def segments(self) -> list[str]:
        return [*self.folders, self.name]

    def points(self) -> float:
        points = self._path_points() if self.name else -_SURE
        if not self.query or points >= STRONG or not words.ENDLESS.isdisjoint(self.segments):
            return points
        self.only_words = False
        if _FORWARDS.search(self.query):
            return min(points, -1.5)
        if _STORY_PARAMETER.search(self.query):
            return self._story_parameter_points()
        if _ENDLESS_PARAMETER.search(self.query):
            return points - 2
        if _LIST_PARAMETER.search(self.query):
            return points - 1
        if self.name in words.STORIES:
            return 1.5
        if self.is_file and _LONE_KEY.fullmatch(self.query):
            return max(points, 0.0)
        return max(points, 0.5 if self.name and _LONG_ID.search(self.query) else -2.5)

    def is_endless(self) -> bool:
        return self.points() < 0 and bool(
            not words.ENDLESS.isdisjoint(self.segments)
            or _ENDLESS_PARAMETER.search(self.query)
            or _DATE.search(self.path)
            or _YEAR.fullmatch(self.name)
            or self.query.count("&") >= 2
        )

    def _story_parameter_points(self) -> float:
        if self.name in words.SECTIONS or _LIST_SCRIPT.fullmatch(self.name):
            return -1.0
        is_page_number = self.query.startswith("p=") and len(self.query) == len("p=2")
        if is_page_number and self.name and self.name not in words.STORIES:
            return -1.0
        return 2.5 if words.NOT_NEWS.isdisjoint(self.segments) else -1.0

    def _path_points(self) -> float:
        folders, name = self.folders, self.name
        parent = folders[-1] if folders else ""
        if parent in words.ENDLESS:  # though some papers file their stories under /topics/
            return -0.5 if parent in words.TOPICS and name.count("-") > 4 else -_SURE
        if date := _DATE.search(self.path):
            points = self._dated_points(date, parent)
        else:
            points = self._name_points(parent)
            if points < STRONG and parent:
                points = self._with_folders(points, parent)
        if len(name) < 24 and _NUMBERED_LIST.fullmatch(name):
            return -1.5
        if words.AGAINST.isdisjoint(folders):
            return points
        if parent in words.SECTIONS:
            return points - (2.5 if name.count("-") > 3 else 3.5)
        if not words.NOT_NEWS.isdisjoint(folders) and words.EDITORIAL.isdisjoint(folders):
            is_headline = name.count("-") > 6
            return points if date else points - (STRONG if is_headline else _SURE + 1)
        if not words.ENDLESS.isdisjoint(folders):
            return points - STRONG if points >= STRONG and len(name) > 4 else -STRONG
        return points - 1.5 * (points < STRONG and not words.SECTIONS.isdisjoint(folders))

    def _dated_points(self, date: re.Match[str], parent: str) -> float:
        if date.end() < len(self.path):
            return 4.0
        if self.path.count("-", 0, date.start()) >= 4:  # the date follows the slug
            return STRONG
        if self.name.isdigit() and len(self.name) > 4:  # 202405 may be an id
            return 2.0 if parent in words.STORIES and parent != "archives" else -0.5
        return 0.5 if self.is_file and self.name.isdigit() else -STRONG

    def _name_points(self, parent: str) -> float:
        name, marked = self.name, parent in words.STORIES
        if name.isdigit():
            return self._number_points(parent)
        tokens = _WORD.findall(name)
        count = len(tokens) if name.isascii() else max(len(tokens), _unspaced(name) // 2)
        points = _SLUG_POINTS[min(count, 6)]
        if _LONG_ID.search(name):
            # A label with a number, such as desserts-41627, is as often a section.
            labels = [token for token in tokens if len(token) > 2 and token.isalpha()]
            self.only_words = 0 < len(labels) < 3 and not marked and labels[0] not in words.STORIES
            return 2.0 if self.only_words else max(points + 2, STRONG)
        if count < 3 and _NUMBERED_STORY.fullmatch(name):
            return 2.0 if len(name) > 3 or marked else -1.0
        if count < 3 and self._is_token(tokens):
            return STRONG if marked else 1.5
        if count > 1 and (_is_serial(tokens[0]) or _is_serial(tokens[-1])):
            points += 1.25
            self.only_words = not marked and len(tokens[-1]) == 1
        else:
            self.only_words = not marked
        if marked:
            return max(points + 2, 0.5)
        if count == 1 and not self.is_file and (not parent or self._cased[-1] == "/"):
            return points - 1.25  # a section, however long its anchor
        return points + 0.5 * (self.is_file + (parent in words.NEWS))

    def _number_points(self, parent: str) -> float:
        is_year = _YEAR.fullmatch(self.name) is not None
        if len(self.name) > 4 or parent in words.STORIES:
            return -1.0 if is_year and parent == "archives" else STRONG
        if self.is_file:
            return 2.0
        if is_year:
            return -1.0
        return 1.5 if len(self.name) > 2 else 0.0

    def _is_token(self, tokens: list[str]) -> bool:
        """Whether the name is an opaque id such as 8ZpzjOq5BI4."""
        token = max(tokens, key=len, default="")
        if len(token) < 6 or not token.isascii():
            return False
        if not token.isalpha() and _INTERLEAVED.search(token):
            return True
        oddities = len(_UNSPEAKABLE.findall(token))
        if not token.isalpha() and (oddities or _UNLIKE_A_LABEL.search(token)):
            return True
        # Sections are often abbreviations, and then mostly end in a slash.
        is_odd = oddities > 1 and len(token) > 7 and not self._cased.endswith("/")
        return is_odd or _MIXED_CASE.search(self._cased.rstrip("/").rpartition("/")[2]) is not None

    def _with_folders(self, points: float, parent: str) -> float:
        """The id or the slug is not always last: /story/8841/ferry, /ferry-fares-rise-again/2."""
        grandparent = self.folders[-2] if len(self.folders) > 1 else ""
        if _LONG_ID.search(parent) or _LONG_ID.search(grandparent):
            self.only_words = False
            return max(points + 2, 2.0 if self.name.isdigit() or "-" in self.name else 1.0)
        if parent.isdigit() and not self.name.isdigit():
            self.only_words = False
            marked = grandparent in words.STORIES or grandparent in words.NEWS
            return max(points + 1.5, 2.0 if marked else -1.0)
        if parent.count("-") >= 4 or grandparent in words.STORIES:
            return points + 1.5
        return points


def _is_auxiliary(parts: UrlParts) -> bool:
    path, query = parts.path, parts.query
    if _AUXILIARY_PATH.search(path) and words.LISTED.isdisjoint(parts.folders[-1:]):
        return True
    if below := _BELOW_STORY.search(path):
        return UrlParts(f"http://{parts.host}{path[: below.start()]}/").points() >= 0
    if not query or _AUXILIARY_QUERY.search(query):
        return bool(query)
    rest, times = _BESIDE_STORY.subn("", query)
    if not times or parts.is_file:
        return False
    return bool(_POST_ID.fullmatch(rest)) if rest else parts.points() >= STRONG


def _is_service_page(parts: UrlParts) -> bool:
    """/about-us is one, but /2024/05/privacy and /tag/privacy are not."""
    if len(parts.name) > 40 or not _is_service(parts.name):
        return False
    return not any(folder[-1].isdigit() or folder in words.EDITORIAL for folder in parts.folders)


def _among_service(parts: UrlParts) -> bool | None:
    if parts.name[-1:].isdigit():
        return False
    if any(map(_is_service, parts.folders)):
        return words.EDITORIAL.isdisjoint(parts.segments)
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
    return words.SERVICE_OR_CONNECTING.issuperset(tokens)


def _is_serial(token: str) -> bool:
    return token.isdigit() and not _YEAR.fullmatch(token)


def _unspaced(text: str) -> int:
    """The characters of scripts that write no spaces. Two make about a word."""
    return len(_UNSPACED.findall(text))


def _anchor_points(anchor: str) -> tuple[float, float]:
    """Headlines are long. The second figure is for an address without id or date."""
    if len(anchor) >= 40:
        return STRONG, STRONG
    count = anchor.count(" ") + 1
    if not anchor.isascii():
        count = max(count, (_unspaced(anchor) + 1) // 2)
    if count >= 6:
        return STRONG, STRONG
    if count == 5:
        return 1.5, 1.5
    if count == 4:
        return 0.25, -0.25
    if len(anchor) < 2 or anchor.isdigit() or words.READ_ON.match(anchor.lower()):
        return 0.0, 0.0
    return (-0.5, -1.75) if count == 3 else (-1.25, -2.25)
