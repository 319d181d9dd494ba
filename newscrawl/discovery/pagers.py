"""Recognises the links of a pager, and among them the one that continues a listing."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from newscrawl.records import Kind
from newscrawl.scope.classify import link_kind
from newscrawl.scope.paging import split_page
from newscrawl.scope.urls import host_of, identity


class Turn(Enum):
    NEXT_PAGE = auto()  # says that it is about pages
    NEXT = auto()  # may as well lead to the next story or month
    PREVIOUS_PAGE = auto()
    PREVIOUS = auto()
    LAST = auto()


class PagerLink(NamedTuple):
    url: str
    label: int | Turn  # the page number that it shows, or where it points


_ARROWS = " <>«»‹›←→⟵⟶▶►◀◄.…[]()|-"
_LABELS = re.compile(
    r"""(?:(?:page|seite|p[aá]gina|страница|第)\ ?)?(?P<number>[0-9]{1,5})(?:\ ?[页頁])?
    |(?P<NEXT_PAGE>next\ page|older(?:\ \w+)?|(?:load|show|view|see)\ more(?:\ \w+)?
        |more\ (?:stories|news|articles|posts)|(?:previous|earlier)\ (?:posts|entries|stories)
        |nächste\ seite|ältere\ \w+|mehr\ laden|page\ suivante|articles\ plus\ anciens
        |página\ siguiente|siguiente\ página|próxima\ página|pagina\ successiva|volgende\ pagina
        |następna\ strona|sonraki\ sayfa|следующая\ страница|показать\ ещ[её]|الصفحة\ التالية
        |halaman\ (?:berikutnya|selanjutnya)|trang\ sau|[下后後]一?[页頁]|加载更多|次のページへ?
        |다음\ ?페이지)
    |(?P<NEXT>next|weiter|nächste|vor|suivante?|siguiente|próxim[ao]|seguinte|successiv[ao]|avanti
        |volgende|następna|dalej|další|nästa|neste|næste|seuraava|következő|sonraki|далее|дальше
        |впер[её]д|следующая|التالي|بعدی|הבא|selanjutnya|berikutnya|अगला|ถัดไป|次へ?|다음)
    |(?P<PREVIOUS_PAGE>prev(?:ious)?\ page|vorherige\ seite|page\ précédente|página\ anterior
        |pagina\ precedente|предыдущая\ страница|[上前]一?[页頁]|前のページへ?|이전\ ?페이지)
    |(?P<PREVIOUS>prev(?:ious)?|zurück|précédente?|anterior|precedente|vorige|назад|前へ|이전)
    |(?P<LAST>last(?:\ page)?|letzte(?:\ seite)?|dernière(?:\ page)?|últim[ao]|[尾末][页頁]|最后一页)
    """,
    re.VERBOSE,
)
_CALENDAR = re.compile(
    r"calend|kalend|[?&](?:date|day|week|month|year|ym)=|/(?:19|20)\d\d(?:[/-]?\d\d?){0,2}/?$"
)
_FORWARD = (Turn.NEXT_PAGE, Turn.NEXT)


def pager_label(anchor: str, rel: str) -> int | Turn | None:
    """What a link would mean in a pager, by its text and its `rel`."""
    if len(anchor) <= 32:
        text = anchor.strip(_ARROWS).lower()
        if found := _LABELS.fullmatch(text):
            return int(found["number"]) if found["number"] else Turn[str(found.lastgroup)]
        if not text and anchor.endswith((">", "»", "›", "→")):
            return Turn.NEXT
    if "next" in rel:
        return Turn.NEXT
    return Turn.PREVIOUS if "prev" in rel else None


def listing_key(url: str) -> str:
    """Equal for the spellings of one listing's first page."""
    location, _, query = identity(url).partition("?")
    location = re.sub(r"(?:/(?:index|default|list))?(?:\.(?:s?html?|php|aspx?))?/?$", "", location)
    return f"{location}?{'&'.join(sorted(query.split('&')))}"


def turn_page(url: str, pager: Sequence[PagerLink]) -> tuple[str | None, set[str]]:
    """The page after this one, and the later pages that following it will reach anyway."""
    own = split_page(url)
    readings = [(listing_key(url), 1)]  # a number at the end need not be a page number
    if own:
        readings.insert(0, (listing_key(own.first), own.number))
    numbered = [(link, paged) for link in pager if (paged := split_page(link.url))]
    for key, number in readings:
        series = [(link, paged) for link, paged in numbered if listing_key(paged.first) == key]
        is_first = not own or key != readings[0][0]
        later = {
            link.url: paged.number
            for link, paged in series
            if (paged.number > number or (is_first and link.label in (2, *_FORWARD)))
            and (paged.explicit or _is_plainly_a_page(link, paged.number, paged.first))
            and link.url != url
        }
        following = min(later, key=later.__getitem__, default=None)
        if following and later[following] <= number + 1:
            return following, {page for page in later if later[page] > later[following]}
    return _next_by_label(url, pager), set()


def _is_plainly_a_page(link: PagerLink, number: int, first: str) -> bool:
    """Without the word "page" in the address, 18 may be the story or the day after 17."""
    if _CALENDAR.search(link.url):
        return False
    if link.label is Turn.NEXT:
        return link_kind(link.url, "next", "normal") is Kind.HUB
    return link.label in (number, number + 1, Turn.NEXT_PAGE, Turn.LAST) and first != link.url


def _next_by_label(url: str, pager: Sequence[PagerLink]) -> str | None:
    """Pagers that count by offset, by cursor or backwards leave only their wording to go by."""
    for link in pager:
        if link.label not in _FORWARD or link.url == url or host_of(link.url) != host_of(url):
            continue
        if _CALENDAR.search(link.url):
            continue
        if link_kind(link.url, "next", "normal") is Kind.HUB:
            same_path = link.url.partition("?")[0] == url.partition("?")[0]
            if link.label is Turn.NEXT_PAGE or same_path or split_page(link.url):
                return link.url
    return None
