"""Cleans URLs of tracking and sessions, and takes cleaned ones apart."""

import hashlib
import re
from collections.abc import Callable, Collection, Container
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from ada_url import join_url, normalize_url

from newscrawl.urls import words

if TYPE_CHECKING:
    from tldextract.tldextract import ExtractResult

MAX_URL_LENGTH = 4096

# Most addresses need no work, and a match costs a fifth of a parse.
_ALREADY_CLEAN = re.compile(
    r"""https?://
    (?: (?:(?!xn--)[a-z0-9-]++\.)++ [a-z]++ | 127(?:\.(?:1\d\d|[1-9]?\d)){3} )
    (?: :[1-5]?[1-9]\d{3} )?
    (?: /(?!\.|%2[eE]) [A-Za-z0-9_~%+,=@.-]*+ )++""",
    re.VERBOSE | re.ASCII,
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid=|phpsessid=|(?:session_?id|sid)=(?=[^/;]{16}))[^/;]*"
    r"|/\((?:[A-Z]\([\w-]{16,}\))+\)(?=/)",
    re.I,
)
_ADDRESS = re.compile(r"(?:\[.*\]|[\d.]+|localhost)(?::\d+)?")
_ID_PARAMETER = re.compile(r"(?:\w*id|p|no|nr|num|\w*(?:article|story|news|item|post)\w*)=.", re.I)
_DATE_SEGMENTS = re.compile(r"/(?:19|20)\d\d(?:[/-]?[01]?\d(?:[/-]?[0-3]?\d)?)(?=/)")
_ID_SEGMENT = re.compile(r".*/(?:[a-z]{0,3}\d+|(?=[a-f-]*\d)[0-9a-f-]{8,})(?=/|$)")
_ID_BESIDE_SLUG = re.compile(r"(\d{3,})[-_][^\d]|.*[^\d][-_,](\d{4,})(?:\.\w+)?$")

# Telling a parameter that tracks a visit from one that may name a story.
_SESSION = re.compile(r"sid|sess(?:ion)?(?:_?id)?")

_PLACEMENT = re.compile(
    r"""(?:rss|atom|feeds?|home(?:page)?|hp|front(?:page)?|nav(?:bar|igation)?|menu|header|footer
    |sidebar|related|most[-_]?(?:read|popular)|newsletter|e?mail|social|share|twitter|tw|facebook|fb
    |linkedin|whatsapp|telegram|reddit|google(?:news)?|baidu|weibo|weixin|wechat|timeline
    |singlemessage|groupmessage|push)(?:[-_.][a-z_.-]*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_A_STORY = re.compile(
    r"(?:\d{5}|(?:-[^-/]+){3})[^/]*+/?$|/(?:19|20)\d\d/\d\d?/(?:\d\d?/)?(?!index)[a-z%]"
)
_MAY_NAME_A_STORY = re.compile(r"\d{5}|(?:-[^-/]+){3}|\d(?:\.s?html?|/)?$")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|do|action)$")
_WORDS = re.compile(r"(?:[a-zA-Z_.:+-]\d?)*")
_LABEL = re.compile(r"[a-z]*(?:[-_.:][a-z]+)?")
_URL_VALUE = re.compile(r"https?(?::|%3[aA])")
_LONG_NUMBER = re.compile(r"\d{5,12}")
_RANDOM = re.compile(r"[\w%.-]{16,}")
_HASH = re.compile(r"[0-9a-f]{32}")
_NUMERIC_ID = re.compile(r"(?:[at]?id|p|t|f)=\d+")

_NUMBER_OR_SLUG = re.compile(r"=.*(?:\d|-[^-]+-)")


def clean_url(url: str, base: str | None = None, *, keep: Container[str] = ()) -> str | None:
    """The address as a browser would request it, without fragment, credentials and tracking.

    None where it is not a valid HTTP or HTTPS address, or is longer than MAX_URL_LENGTH.
    Parameters whose names are in `keep` stay in any case.
    """
    if len(url) <= MAX_URL_LENGTH and _ALREADY_CLEAN.fullmatch(url):
        return url
    absolute = _resolve(url, base)
    if absolute is None or not absolute.startswith(("https://", "http://")):
        return None
    cleaned, _, query = absolute.partition("#")[0].partition("?")
    if "@" in cleaned:
        scheme, _, authority, path = cleaned.split("/", 3)
        cleaned = f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    if "xn--" in cleaned and not _is_valid_punycode(host_of(cleaned)):
        return None
    if ";" in cleaned or "(" in cleaned:
        cleaned = _without_session(cleaned)
    if query and (query := _without_tracking(query, path_of(cleaned), keep)):
        cleaned = f"{cleaned}?{query}"
    return cleaned if len(cleaned) <= MAX_URL_LENGTH else None


def spellings(typed: str) -> list[str]:
    """What a typed address may be stored as: cleaned, or with a parameter that its site needs."""
    address = typed if "://" in typed else f"https://{typed}"
    names = {pair.partition("=")[0] for pair in address.partition("?")[2].split("&")}
    urls = (clean_url(address, keep=names), clean_url(address))
    return [url for url in dict.fromkeys(urls) if url]


def query_of(address: str) -> str:
    """The query as the site wrote it."""
    return address.partition("#")[0].partition("?")[2]


def may_have_lost_id(address: str, url: str) -> bool:
    """Whether cleaning took a number or a slug. Buttons such as `?share=email` have neither."""
    removed = set(query_of(address).split("&")).difference(query_of(url).split("&"))
    return any(map(_NUMBER_OR_SLUG.search, removed))


def urls_kept_apart(url: str, queries: Collection[str]) -> dict[str, str]:
    """By query, the address of each of several stories that were all cleaned to `url`."""
    pairs = [set(query.split("&")) for query in queries]
    differing = set.union(*pairs) - set.intersection(*pairs)
    names = {pair.partition("=")[0] for pair in differing}
    location = url.partition("?")[0]
    return {query: clean_url(f"{location}?{query}", keep=names) or url for query in queries}


def host_of(url: str) -> str:
    """The host name, with the port where it is not the scheme's default."""
    return url.split("/", 3)[2]


def path_of(url: str) -> str:
    """The path with its query."""
    return url[url.find("/", 8) :]


def hostname_of(host: str) -> str:
    """The host without its port."""
    return host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]


def is_address(host: str) -> bool:
    """Whether the host is a literal address or `localhost`, which have no domain."""
    return _ADDRESS.fullmatch(host) is not None


@lru_cache(maxsize=1 << 15)
def domain_of(host: str) -> str:
    """The registered domain. Addresses have none, so there the port tells sites apart."""
    if is_address(host):
        return host
    name = hostname_of(host).rstrip(".")
    if name.count(".") < 2:
        return name
    registered = _suffix_list()(name).top_domain_under_public_suffix
    return registered or ".".join(name.split(".")[-2:])


def has_public_suffix(host: str) -> bool:
    return bool(_suffix_list()(hostname_of(host)).suffix)


@cache
def _suffix_list() -> Callable[[str], "ExtractResult"]:
    from tldextract import TLDExtract  # slow to import, and many commands never need it

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def identity(url: str) -> str:
    """What is left when the scheme and a leading `www.` are ignored."""
    return url.partition("://")[2].removeprefix("www.")


def story_id(url: str) -> str:
    return hashlib.blake2b(identity(url).encode(errors="replace"), digest_size=12).hexdigest()


def stem(url: str) -> str:
    """The part that names the story if the server ignores the rest.

    Two stories may share a stem, so it proves nothing unless their content is equal too.
    """
    location, _, query = identity(url).partition("?")
    host, slash, path = location.partition("/")
    ids = sorted(pair for pair in query.split("&") if _ID_PARAMETER.match(pair))
    return host + _up_to_id((slash + path).rstrip("/")) + ("?" + "&".join(ids) if ids else "")


def _up_to_id(path: str) -> str:
    date = _DATE_SEGMENTS.search(path)
    folder, _, name = path.rpartition("/")
    segment = _ID_SEGMENT.match(path, date.end() if date else 0)
    if segment and len(segment[0].rpartition("/")[2]) >= 3:
        return path[: segment.end()]
    if beside := _ID_BESIDE_SLUG.match(name):
        return f"{folder}/{beside[1] or beside[2]}"
    return path[: segment.end()] if segment else path


def _resolve(url: str, base: str | None) -> str | None:
    if not url.isascii():
        url = _SURROGATE.sub(_escape_raw_byte, url)
    try:
        return join_url(base, url) if base else normalize_url(url)
    except ValueError:
        return None


def _escape_raw_byte(found: re.Match[str]) -> str:
    """Python keeps the bytes that it could not decode as U+DC80 to U+DCFF."""
    byte = ord(found[0]) - 0xDC00
    return f"%{byte:02X}" if 0x80 <= byte <= 0xFF else "\ufffd"


def _is_valid_punycode(host: str) -> bool:
    """A valid host is what its own Unicode form encodes to."""
    labels = hostname_of(host).split(".")
    try:
        shown = [
            label[4:].encode().decode("punycode") if label[:4] == "xn--" else label
            for label in labels
        ]
        return host_of(normalize_url(f"http://{'.'.join(shown)}/")).split(".") == labels
    except ValueError:
        return False


def _without_session(url: str) -> str:
    start = url.index("/", 8)
    while (path := _SESSION_IN_PATH.sub("", url[start:])) != url[start:]:
        url = normalize_url(url[:start] + path)  # a dot segment may have been uncovered
    return url


def _without_tracking(query: str, path: str, keep: Container[str] = ()) -> str:
    """The query without tracking, empty and repeated parameters. The rest keep order and bytes."""
    pairs = query.replace("?utm_", "&utm_").split("&")  # careless templates add a second "?"
    parameters = _Query(path, pairs)
    return "&".join(
        pair
        for pair in dict.fromkeys(pairs)
        if pair and (pair.partition("=")[0] in keep or not parameters.can_drop(pair))
    )


class _Query:
    """A parameter goes only if it cannot be what chooses the page."""

    def __init__(self, path: str, pairs: list[str]) -> None:
        self._path = path
        self._pairs = pairs

    def can_drop(self, pair: str) -> bool:
        name, _, value = pair.partition("=")
        name = name.removeprefix("amp;").lower()
        if ";" in value and "=" in value:  # an old-style separator may hide an id behind this value
            return False
        if name in words.SOMETIMES_TRACKING:
            if _WORDS.fullmatch(value) and self._path_is(_NAMES_A_STORY, _MAY_NAME_A_STORY):
                return True
            return name not in ("feed", "mod", "cid") and _PLACEMENT.fullmatch(value) is not None
        if words.USUALLY_TRACKING.fullmatch(name):
            return self._is_campaign(value)
        if _SESSION.fullmatch(name) or (name == "s" and _HASH.fullmatch(value)):
            return self._is_session(name, value)
        if name == "cfid":
            return any(other.lower().startswith("cftoken=") for other in self._pairs)
        return words.ALWAYS_TRACKING.fullmatch(name) is not None

    def _is_campaign(self, value: str) -> bool:
        if not value or _PLACEMENT.fullmatch(value) or _URL_VALUE.match(value):
            return True
        if _LABEL.fullmatch(value):
            return not _SCRIPT.search(self._path) or self._has_id()
        return self._path_is(_NAMES_A_STORY) and not _LONG_NUMBER.fullmatch(value)

    def _is_session(self, name: str, value: str) -> bool:
        """`sid` is the story in some systems, and parliaments number their sessions."""
        if not _RANDOM.fullmatch(value):
            return not value.isdigit() and self._path_is(_NAMES_A_STORY)
        is_plain = name.endswith("id") and name != "sid"
        return is_plain or self._has_id() or self._path_is(_NAMES_A_STORY, _MAY_NAME_A_STORY)

    def _path_is(self, *patterns: re.Pattern[str]) -> bool:
        path = self._path
        return not _SCRIPT.search(path) and any(pattern.search(path) for pattern in patterns)

    def _has_id(self) -> bool:
        return any(map(_NUMERIC_ID.fullmatch, self._pairs))
