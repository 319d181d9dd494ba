"""The names of outlets: the site's own, and those of wire agencies."""

import re
from functools import lru_cache

from newscrawl.extraction.structured_data import StructuredData
from newscrawl.text import ASCII_MARKS, width, word_lists

_SHORT_NAME, _LONGEST_NAME = 30, 120
_NOT_LETTERS = re.compile(r"[\W_]+")
_HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_EASTERN = re.compile(f"[{_HAN}]")
_SEPARATOR = re.compile(r" (?:[-–—·•»«›‹>/~:_]|::|--|//|>>) |\|\|*")
# Chinese, Japanese and Korean titles put no spaces around their separators. It is slow to compile.
_TIGHT_SEPARATOR = (
    rf"{_SEPARATOR.pattern}|[｜丨ㅣ]+|(?<=[{_HAN}\W])_+|_+(?=[{_HAN}\W])"
    rf"|(?<=[{_HAN}”）》？！])(?:-+|[—–－]+)|(?:-+|[—–－]+)(?=[{_HAN}])"
)
_SITE_METAS = ("og:site_name", "application-name", "sitename", "apple-mobile-web-app-title")
_DOMAIN_ENDING = re.compile(r"(?<=\w)(?:\.(?:co|com|org|net))?\.[a-z]{2,4}$", re.IGNORECASE)
_HOST = re.compile(r"[a-z]+://(?:[^/@]{0,200}@)?([^/:?#]{1,250})")
# What comes before the name of whoever built the site.
MAKER = re.compile(
    r"(?:(?:web ?)?(?:site|design|theme)|(?:proudly )?(?:designed|developed|powered|built"
    r"|hosted|made|created|maintained))(?: (?:and|&) \w+)? (?:by|with)\b"
    r"|(?:web ?design|realisierung|umsetzung|réalisation)\s?:|(?:réalisé|propulsé|conçu) par\b"
    r"|(?:diseñado|desarrollado|desenvolvido) por\b|(?:erstellt|präsentiert) (?:von|mit)\b",
    re.IGNORECASE,
)
_COMMON_LABELS = frozenset({"www", "com", "org", "net", "gov", "edu", "news", "blog", "web"})


@lru_cache(maxsize=256)  # one page asks about the same few texts many times
def letters(text: str) -> str:
    """A key on which two spellings of one name or title agree."""
    if text.isascii():
        return text.encode().translate(None, ASCII_MARKS).decode().lower()
    return _NOT_LETTERS.sub("", text).casefold()


_AGENCIES = frozenset(map(letters, word_lists(__file__)["agencies"]))


def has_han(text: str) -> bool:
    """Whether it has Chinese, Japanese or Korean letters."""
    return not text.isascii() and _EASTERN.search(text) is not None


def is_agency(name: str) -> bool:
    return letters(name) in _AGENCIES


def title_parts(title: str) -> list[str]:
    return [part for part in map(str.strip, _separator_for(title).split(title)) if part]


def _separator_for(title: str) -> re.Pattern[str]:
    return re.compile(_TIGHT_SEPARATOR) if has_han(title) else _SEPARATOR


def without_domain_ending(name: str) -> str:
    return _DOMAIN_ENDING.sub("", name.removeprefix("www.")) if "." in name else name


class SiteNames:
    """What a page calls its site, by where it says so, and the words of its host."""

    def __init__(self, data: StructuredData, url: str | None) -> None:
        organisations = data.of_type("NewsMediaOrganization") + data.of_type("Organization")
        stated = {
            "site_name": data.meta(_SITE_METAS[0]),
            "publisher": data.first_text(data.stories + data.objects, "publisher"),
            "website": data.first_text(data.of_type("WebSite"), "name"),
            "organisation": data.first_text(organisations, "name"),
            "application": data.meta(*_SITE_METAS[1:]),
            "meta": data.meta("publisher", "dc.publisher", "dcterms.publisher"),
        }
        self.stated = {
            origin: name
            for origin, name in stated.items()
            if name and (len(name) < _SHORT_NAME or _is_long_name(name, data))
        }
        host = _HOST.match((url or data.meta("og:url") or "").lower())
        labels = host[1].split(".")[:-1] if host else []
        self.labels = [letters(label) for label in labels if label not in _COMMON_LABELS]
        self._keys = set(self.labels).union(*map(_keys_of, self.stated.values()))
        self._keys.discard("")

    def matches(self, text: str) -> bool:
        return _bare_key(text) in self._keys

    def is_named(self, text: str) -> bool:
        """Like `matches`, but not by a subdomain, which often names a section."""
        key = _bare_key(text)
        return key in self._keys and key not in self.labels[:-1]

    def resembles(self, text: str) -> bool:
        """Whether a short text holds the site's name or is held in it."""
        key = _bare_key(text)
        for known in self._keys:
            if known in key:
                if known == key or (len(known) > 3 and len(key) < len(known) + 14):
                    return True
            elif key in known and width(key) > 3 and 3 * len(key) > len(known):
                return True
        return False

    def strip(self, title: str) -> str:
        """A title without the site's name at either end, nor what lies beyond that name."""
        cuts = list(_separator_for(title).finditer(title))
        if not cuts:
            return title
        starts = [0, *(cut.end() for cut in cuts)]
        ends = [*(cut.start() for cut in cuts), len(title)]
        parts = [title[start:end] for start, end in zip(starts, ends, strict=True)]
        named = [self.resembles(part) for part in parts]
        kept = [n for n in range(len(parts)) if not named[n]]
        if not kept or not any(named):
            return title
        first = last = max(kept, key=lambda n: width(parts[n]))
        while first > 0 and not named[first - 1]:
            first -= 1
        while last + 1 < len(parts) and not named[last + 1]:
            last += 1
        return title[starts[first] : ends[last]].strip() or title


def _is_long_name(name: str, data: StructuredData) -> bool:
    headline = data.story_value("headline") or data.meta("og:title")
    return len(name) <= _LONGEST_NAME and name != headline


@lru_cache(maxsize=1024)
def _keys_of(name: str) -> list[str]:
    """With and without its slogan."""
    return [_bare_key(part) for part in {name, *title_parts(name)[:1]}]


def _bare_key(name: str) -> str:
    return letters(without_domain_ending(name.strip())).removeprefix("the")
