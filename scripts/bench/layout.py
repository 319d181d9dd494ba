"""Turns a real page into a site's layout: its markup, scripts and links, around another story."""

import re
from collections import Counter
from collections.abc import Sequence
from html import unescape
from itertools import count
from random import Random
from typing import NamedTuple
from urllib.parse import quote

from w3lib.encoding import html_to_unicode

OWN_FOLDERS = ("/stories/", "/sections/")  # the pages that the benchmark serves
SHORTEST_HEADLINE = 30  # bytes of anchor text, from which a link is taken for a teaser
SHORTEST_PROSE = 70

_CODE = r"<script\b.*?</script|<style\b.*?</style|<!--.*?-->"
_LEAVES_THE_HOST = re.compile(r"<(?:base\s|meta\s[^<>]*?http-equiv=.?refresh)[^<>]*>", re.I)
_LINK = re.compile(
    rf"""{_CODE}|(?P<opening><(?:a|area|link)\s(?:[^<>]*?\s)?href\s*=\s*)"""
    r"""(?P<href>"[^"]*"|'[^']*'|[^\s>]+)"""
    r"(?P<rest>[^<>]*>?)(?P<content>(?:(?!<a\s|<link\s|<area\s).){0,3000}?(?=</a>))?",
    re.I | re.S,
)
_PROSE = re.compile(rf"{_CODE}|<a\s.{{0,3000}}?</a>|(?<=>)\s*+([^<>{{}}=]+)(?=<)", re.I | re.S)
_TEXT = re.compile(r"(?:^|>)([^<>]*)")
_HEADLINES = (
    re.compile(r"<h1[^<>]*>\s*(?:<[^<>]*>\s*){0,3}([^<>]{10,}?)\s*<", re.I),
    re.compile(r"""og:title["'] content="([^"<>]{10,})"""),
    re.compile(r"<title[^<>]*>\s*([^<>|_]{10,}?)\s*(?:[<|_]| [-–] )", re.I),
)
_OWN_ADDRESS = re.compile(
    r"""<(?:link|meta)\s(?=[^<>]*(?:canonical|og:url))[^<>]*?(http[^"' >]+)"""
)
_ADDRESS = re.compile(r"(?:(?:https?:)?[/\\]{2,}([^/?#\\]*))?(.*)", re.I | re.S)
_NO_PAGE = re.compile(r"#|(?!https?:)[a-z][\w+.-]*:", re.I)
_LANGUAGE = re.compile(r"""<html[^<>]*\slang=["']?(\w\w)""", re.I)
_SENTENCE = re.compile(r"(?:(?<=[.!?] )|(?<=。)|^)[^\"\\.!?。]{20,300}[.!?。]")
_SLOT = re.compile("\x00(\\w+):(\\d*)\x01")


class Story(NamedTuple):
    path: str
    headline: str


class Source:
    """A saved page."""

    def __init__(self, content: bytes) -> None:
        self.size = len(content)
        self.encoding, html = html_to_unicode(_label(content), content)
        self.html = _LEAVES_THE_HOST.sub("", html).replace("\x00", "")
        self.prose = [run for run in _PROSE.findall(self.html) if _size(run) >= SHORTEST_PROSE]
        self.sentences = [found for run in self.prose for found in _SENTENCE.findall(run)]
        declared, text = _LANGUAGE.search(self.html), "".join(self.prose)
        is_latin = len(text.encode()) < 1.5 * len(text)
        self.language = (declared and declared[1].lower(), is_latin)


class Layout:
    """Headlines, prose, the page's own address and every other teaser change from page to page.

    Other links keep their paths. Those to other sites lead to names under `.localhost`.
    """

    def __init__(self, source: Source, origin: str, elsewhere: int) -> None:
        """`elsewhere` is the port that stands for all other sites."""
        self._encoding, self._origin, self._elsewhere = source.encoding, origin, elsewhere
        html = source.html
        links = [link for link in _LINK.finditer(html) if link["href"]]
        hosts = Counter(_split(link["href"])[0] for link in links)
        own = _OWN_ADDRESS.search(html)
        self._host = _split(own[1])[0] if own else max(hosts, key=lambda h: bool(h) * hosts[h])
        headlined = (link["href"] for link in links if _headline_in(link["content"]))
        teasers = [href for href in dict.fromkeys(headlined) if self._is_own(_split(href)[0])]
        self._teasers = dict(zip(teasers[::2], count()))

        # A story's text may stand in the page's scripts too, so every copy is replaced.
        for run in sorted(set(source.prose), key=lambda run: (-len(run), run)):
            html = html.replace(run.rstrip(), _slot("prose", source.prose.index(run)))
        self._sizes = [len(run) for run in source.prose]
        for pattern in _HEADLINES:
            if (found := pattern.search(html)) and "\x00" not in found[1]:
                html = html.replace(found[1], _slot("headline"))
        if own and len(_split(own[1])[1]) > 1:
            html = re.sub(rf"{re.escape(own[1])}(?=[\"'&\s>])", _slot("url"), html)
            html = html.replace(quote(own[1], safe=""), _slot("quoted"))
        self._pieces = _SLOT.split(_LINK.sub(self._relink, html))

    def fill(
        self, story: Story, others: Sequence[Story], sentences: Sequence[str], random: Random
    ) -> bytes:
        url = self._origin + story.path
        teased = random.choices(others, k=len(self._teasers))
        values = {
            "headline": [story.headline],
            "url": [url],
            "quoted": [quote(url, safe="")],
            "prose": [_prose(size, sentences, random) for size in self._sizes],
            "path": [other.path for other in teased],
            "teaser": [other.headline for other in teased],
        }
        pieces = self._pieces
        page = [pieces[0]]
        for kind, number, markup in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            page += values[kind][int(number or 0)], markup
        return "".join(page).encode(self._encoding, errors="xmlcharrefreplace")

    def _relink(self, link: re.Match[str]) -> str:
        if not link["href"]:
            return link[0]
        host, path = _split(link["href"])
        content = link["content"] or ""
        origin = self._origin if host else ""
        if "canonical" in link["opening"] + link["rest"] or path.startswith(_slot("url")):
            target = _slot("url")
        elif not host and (not path or _NO_PAGE.match(path)):
            target = path
        elif not self._is_own(host):
            target = f"http://{host}.localhost:{self._elsewhere}/{path.lstrip('/')}"
        elif (teaser := self._teasers.get(link["href"])) is not None:
            target = origin + _slot("path", teaser)
            if headline := _headline_in(content):
                content = content.replace(headline, _slot("teaser", teaser))
        else:
            path = "/" + path.lstrip("./\\")
            target = origin + ("/archive" if path.startswith(OWN_FOLDERS) else "") + path
        return f'{link["opening"]}"{target}"{link["rest"]}{content}'

    def _is_own(self, host: str) -> bool:
        return host in ("", self._host)


def _label(content: bytes) -> str:
    """The files have lost their headers, and some were saved as UTF-8 under an older <meta>."""
    try:
        content.decode()
    except UnicodeDecodeError:
        return ""
    return "text/html; charset=utf-8"


def _split(href: str) -> tuple[str, str]:
    """An address's host, in letters that are safe in another name, and the rest."""
    address = re.sub(r'[\s"]', "", unescape(href.strip("\"'")))
    host, path = _ADDRESS.findall(address)[0]
    return "-".join(re.findall("[a-z0-9]+", host.lower().removeprefix("www."))), path


def _headline_in(content: str | None) -> str | None:
    longest = max(map(str.strip, _TEXT.findall(content or "")), key=len)
    return longest if _size(longest) >= SHORTEST_HEADLINE else None


def _prose(size: int, sentences: Sequence[str], random: Random) -> str:
    text = random.choice(sentences)
    while len(text) + len(sentence := random.choice(sentences)) // 2 < size:
        text += " " + sentence
    return text


def _slot(kind: str, number: int | str = "") -> str:
    return f"\x00{kind}:{number}\x01"


def _size(text: str) -> int:
    return len(" ".join(text.split()).encode())
