"""Decides whether a canonical link names the same story as the page that carries it.

Broken templates point every page at the front page, at a section or at one fixed story.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from newscrawl.records import Kind
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import domain_of, host_of, identity, path_of

_EXTENSION = re.compile(r"\.(?:s?html?|php|aspx?|jsp|cfm|cgi|do)\b")
_EDITION = re.compile(
    r"(?:[/._-]|(?<=[?&])\w{0,12}=)(?:amp|print|mobile|index|rss)(?=[/.?&]|$)"
    r"|(?<=[?&])(?:amp|print|mobile|m)(?:=\w{1,4})?(?=&|$)"
    r"|/comment-page-\d+|(?<=[?&])(?:cpage|replytocom)=\d+"
)
_DATE = re.compile(
    r"(?<=/)((?:19|20)\d\d)[/_-]?([01]\d|\d(?=/))(?:[/_-]?([0-3]\d|\d(?=/)))?(?=[/_-])"
)
_TOKEN = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DAY = re.compile(r"(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?")
_ID_PARAMETER = re.compile(r"(?:\w*id|p|no|nr|num|\w*(?:art|story|news|post|item)[\w\[\]]*)=(.+)")


class Name(NamedTuple):
    """What in an address may tell one story from another."""

    plain: str  # the path, without what marks a print or AMP edition
    query: frozenset[str]
    date: tuple[str, ...]
    ids: list[str]
    slug: list[str]  # the words of the last segment that has any
    is_edition: bool

    @property
    def long_id(self) -> str | None:
        """The last id, unless it could as well be a page number or a day."""
        last = self.ids[-1] if self.ids else ""
        return last if len(last) > 3 and not _DAY.fullmatch(last) else None


def names_same_story(canonical: str, url: str) -> bool:
    if identity(canonical) == identity(url):
        return True
    if _has_host_in_path(canonical) and not _has_host_in_path(url):
        return False
    own, other = name_of(url), name_of(canonical)
    if (own.plain, own.query) == (other.plain, other.query):
        return bool(own.plain or own.query) or host_of(url) == host_of(canonical)
    same_id = bool(own.ids) and own.ids[-1:] == other.ids[-1:]
    if link_kind(canonical, "", "normal") is not Kind.ARTICLE:
        return False
    if own.plain == other.plain:  # the query may be all that chose the story
        left_out = own.query - other.query
        has_value = any(pair.partition("=")[2].isdigit() for pair in left_out)
        return same_id or (own.ids == other.ids and len(own.slug) > 3 and not has_value)
    if same_id and len(own.ids[-1]) > 4:
        return True
    if own.date and other.date and any(a != b for a, b in zip(own.date, other.date, strict=False)):
        return False
    if same_id and set(own.ids) == set(other.ids):
        return True
    siblings = own.plain.rpartition("/")[0] == other.plain.rpartition("/")[0]
    if own.ids and other.ids:
        return same_id and not siblings and own.slug == other.slug and len(own.slug) > 2
    if own.plain.startswith(other.plain + "/"):
        return False
    if len(own.slug) > 1 and len(other.slug) > 1:
        return own.slug == other.slug
    return own.slug == other.slug or not siblings or bool(own.ids and len(other.slug) > 2)


def _has_host_in_path(url: str) -> bool:
    """What a link without a scheme resolves to."""
    domain = domain_of(host_of(url))
    return any(
        segment == domain or segment.endswith(f".{domain}") or segment.startswith("www.")
        for segment in path_of(url).lower().split("/")
    )


@lru_cache(1024)  # a story is compared with several others
def name_of(url: str) -> Name:
    whole = _EXTENSION.sub("", unquote(path_of(url), errors="surrogateescape"))
    text = _EDITION.sub("", whole)
    path, _, query = text.partition("?")
    plain = "".join(f"/{segment}" for segment in path.split("/") if segment)
    date = _DATE.search(plain)
    ids: list[str] = []
    slug: list[str] = []
    for segment in _DATE.sub("", plain).split("/"):
        tokens = _TOKEN.findall(segment)
        wordy = sum(token.isalpha() for token in tokens) > 1
        ids += [token for token in tokens if _is_id(token, wordy)]
        slug = [token.lower() for token in tokens if not _is_id(token, wordy)] or slug
    pairs = frozenset(filter(None, query.split("&")))
    ids += [found[1] for pair in sorted(pairs) if (found := _ID_PARAMETER.fullmatch(pair.lower()))]
    numbers = tuple(part.lstrip("0") for part in date.groups() if part) if date else ()
    return Name(
        plain, pairs, numbers, [_without_prefix(token) for token in ids], slug, text != whole
    )


def _is_id(token: str, among_words: bool) -> bool:
    """In a slug, short numbers and years are words: top-10-films-of-2024."""
    digits = sum(map(str.isdigit, token))
    if not among_words:
        return digits > 0
    return (digits > 3 and not _YEAR.fullmatch(token)) or (digits > 1 and len(token) > 9)


def _without_prefix(token: str) -> str:
    """article4821 and 4821 are one id."""
    found = re.fullmatch(r"(?:id|a|art|article|story|news|post)(\d+)", token)
    return found[1] if found else token
