"""Decides whether two articles of one site are one story.

A story that is wrongly merged is lost, and a duplicate is only a nuisance. So no sign is enough by
itself, and the less the addresses and the dates agree, the more is asked of the text.
"""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

from newscrawl.dates.partial import period
from newscrawl.extraction.words import PHRASE_WORDS, words_of
from newscrawl.times import DAY
from newscrawl.urls.canonical import Name, name_of, names_same_story
from newscrawl.urls.clean import host_of, identity, stem
from newscrawl.urls.patterns import pattern_of

BRIEF = 60  # words: below this, one changed word can make another story
LONG = 100  # words: more than a site repeats under unrelated stories
WHOLE = 0.98  # of a text: nothing in it was replaced
CUT = 0.6  # of a text: less than an editor leaves
MOST_REDATING = 2 * DAY
MOST_REDATING_OF_A_SLUG = 31 * DAY

MOST_CHARACTERS = 60_000
LEAD_WORDS = 12
_SENTENCE = re.compile(r"[^.!?。！？\n]+")


class UrlMatch(IntEnum):
    """What the addresses say, from the weakest sign of one story to the strongest."""

    OTHER_ID = auto()
    NONE = auto()
    SLUG = auto()
    CANONICAL = auto()
    ID = auto()
    EDITION = auto()
    ADDRESS = auto()
    SHORTLINK = auto()
    REDIRECT = auto()


class Timing(Enum):
    SAME_MINUTE = auto()
    SAME_DAY = auto()  # and one of the two has no time of day
    UNKNOWN = auto()
    DIFFERENT = auto()


class Copy:
    """An extracted article, as it is compared with another."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = fields
        self.url: str = fields["url"] or ""
        self.paywalled: bool = fields["paywalled"]
        # Rows that version 0.1.0 wrote lack these four.
        self.listed: str | None = fields.get("listed")
        self.canonical: str | None = fields.get("canonical")
        self.shortlink: str | None = fields.get("shortlink")
        self.requested: Sequence[str] = fields.get("requested", ())
        # "3 hours ago" gives another time with every download.
        is_stated = fields["published_from"] != "relative" and period(fields["published"])
        self.published: str | None = fields["published"] if is_stated else None

    @cached_property
    def name(self) -> Name:
        return name_of(self.url)

    @cached_property
    def time(self) -> float:
        return (period(self.published) or (0, 0))[0]

    @property
    def has_time_of_day(self) -> bool:
        """Midnight is what many systems make of a date alone."""
        return (self.published or "")[11:16] not in ("", "00:00")

    @property
    def is_listed_as_later(self) -> bool:
        """A page that is filled anew every day may keep the date on which it was set up."""
        listed = period(self.listed)
        return bool(listed and listed[0] - self.time > DAY / 2)

    @cached_property
    def title(self) -> list[str]:
        return _words(self.fields["title"] or "")

    @cached_property
    def words(self) -> list[str]:
        return _words(self.fields["body"])

    @cached_property
    def sentences(self) -> set[str]:
        return {text.strip() for text in _SENTENCE.findall(self.fields["body"])} - {""}

    @cached_property
    def phrases(self) -> list[tuple[str, ...]]:
        return list(zip(*(self.words[n:] for n in range(PHRASE_WORDS)), strict=False))

    @cached_property
    def terms(self) -> set[object]:
        return _terms(self.words)

    @cached_property
    def figures(self) -> dict[tuple[str, str], set[str]]:
        """The numbers, by the words on either side of them."""
        runs = [(has, list(run)) for has, run in groupby(self.words, key=_is_figure)]
        runs = [(False, [""]), *runs, (False, [""])]
        figures: dict[tuple[str, str], set[str]] = {}
        for before, (has, run), after in zip(runs, runs[1:], runs[2:], strict=False):
            if has:
                figures.setdefault((before[1][-1], after[1][0]), set()).update(run)
        return figures

    @property
    def is_about_its_title(self) -> bool:
        """False for a paywall's notice, which is the same under every headline."""
        keywords = [word for word in self.title if len(word) > 3 or not word.isascii()]
        return 3 * sum(word in self.terms for word in keywords) >= max(len(keywords), 1)

    def words_shared_with(self, other: "Copy") -> int:
        """How many of its words lie in a phrase that the other has too."""
        if self.words == other.words:
            return len(self.words)
        theirs, shared, end = set(other.phrases), 0, 0
        for place, phrase in enumerate(self.phrases):
            if phrase in theirs:
                shared += place + PHRASE_WORDS - max(place, end)
                end = place + PHRASE_WORDS
        return shared

    def names_as_canonical(self, other: "Copy") -> bool:
        claim = self.canonical
        return bool(claim and identity(claim) == identity(other.url) != identity(self.url))


class Pair:
    """What two copies have in common. Each measure is taken only when it is asked for."""

    def __init__(self, first: Copy, second: Copy) -> None:
        self.first, self.second = first, second
        self._ways = (first, second), (second, first)
        self.same_title = first.title == second.title

    @cached_property
    def url_match(self) -> UrlMatch:
        a, b = self.first, self.second
        if identity(a.url) == identity(b.url):
            return UrlMatch.ADDRESS
        if any(identity(x.url) in map(identity, y.requested) for x, y in self._ways):
            return UrlMatch.REDIRECT
        same_host = host_of(a.url).removeprefix("www.") == host_of(b.url).removeprefix("www.")
        if same_host and (a.name.plain, a.name.query) == (b.name.plain, b.name.query):
            return UrlMatch.EDITION
        if any(
            identity(x.shortlink) in (identity(y.shortlink or ""), identity(y.url))
            for x, y in self._ways
            if x.shortlink
        ):
            return UrlMatch.SHORTLINK
        if same_host and a.shortlink and b.shortlink:
            return UrlMatch.OTHER_ID
        if same_host and a.name.long_id and a.name.long_id == b.name.long_id:
            return UrlMatch.ID
        if self._share_a_canonical() or stem(a.url) == stem(b.url):
            return UrlMatch.CANONICAL
        numbered = a.name.ids and b.name.ids and a.name.ids[-1] != b.name.ids[-1]
        if numbered and pattern_of(a.url) == pattern_of(b.url):
            return UrlMatch.OTHER_ID
        same_path = (a.name.plain, a.name.query) == (b.name.plain, b.name.query)
        return (
            UrlMatch.SLUG
            if same_path or (a.name.slug and a.name.slug == b.name.slug)
            else UrlMatch.NONE
        )

    def _share_a_canonical(self) -> bool:
        claims = [
            copy.canonical
            if copy.canonical and names_same_story(copy.canonical, copy.url)
            else copy.url
            for copy in (self.first, self.second)
        ]
        return identity(claims[0]) == identity(claims[1])

    @cached_property
    def timing(self) -> Timing:
        a, b = self.first, self.second
        if not (a.published and b.published):
            return Timing.UNKNOWN
        if a.has_time_of_day and b.has_time_of_day:
            same = abs(a.time - b.time) < 60 or a.published[:16] == b.published[:16]
            return Timing.SAME_MINUTE if same else Timing.DIFFERENT
        return Timing.SAME_DAY if a.published[:10] == b.published[:10] else Timing.DIFFERENT

    @cached_property
    def shared_words(self) -> int:
        return min(x.words_shared_with(y) for x, y in self._ways)

    @property
    def lengths(self) -> list[int]:
        return sorted((len(self.first.words), len(self.second.words)))

    @property
    def of_shorter(self) -> float:
        return self.shared_words / max(self.lengths[0], 1)

    @property
    def of_longer(self) -> float:
        return self.shared_words / max(self.lengths[1], 1)

    @property
    def share_most_sentences(self) -> bool:
        a, b = self.first.sentences, self.second.sentences
        return 2 * len(a & b) >= min(len(a), len(b))

    @property
    def similar_titles(self) -> bool:
        a, b = set(self.first.title), set(self.second.title)
        return 2 * len(a & b) >= max(len(a), len(b))

    @property
    def same_lead(self) -> bool:
        leads = ((x.words[:LEAD_WORDS], y.words[: 2 * LEAD_WORDS]) for x, y in self._ways)
        return all(sum(word in theirs for word in own) >= 0.7 * len(own) for own, theirs in leads)

    @cached_property
    def changed_figures(self) -> int:
        """How many numbers have given way to others between the same words."""
        a, b = self.first.figures, self.second.figures
        places = (place for place in a.keys() & b.keys() if b[place] - a[place])
        return len({figure for place in places for figure in a[place] - b[place]})

    @property
    def changed_subject(self) -> bool:
        """Whether each headline names something of its own that only its own text mentions."""
        return all((_terms(x.title) - _terms(y.title)) & (x.terms - y.terms) for x, y in self._ways)


def are_one_story(first: Copy, second: Copy, *, same_harvest: bool, recurring: bool) -> bool:
    """`recurring`: the site has several stories under this headline."""
    pair = Pair(first, second)
    if pair.same_title and pair.timing is Timing.SAME_MINUTE and pair.of_longer == 1:
        return True
    if pair.url_match is UrlMatch.OTHER_ID or _is_translation(pair):
        return False
    if pair.url_match is UrlMatch.EDITION and _is_edition(pair):
        return True
    if same_harvest and pair.url_match not in (UrlMatch.ADDRESS, UrlMatch.REDIRECT):
        return _is_mirror(pair)
    if pair.timing is Timing.DIFFERENT and recurring and pair.url_match < UrlMatch.ID:
        return False
    if pair.url_match >= UrlMatch.ID:
        return _is_update(pair, recurring)
    return _has_moved(pair)


def is_teaser_of(copy: Copy, whole: Copy) -> bool:
    """For two copies of one story: whether a paywall or a broken download cut the first short."""
    if len(copy.words) >= len(whole.words):
        return False
    is_cut = whole.words_shared_with(copy) < CUT * len(whole.words)
    is_rewritten = len(copy.words) > 0.8 * len(whole.words)
    return (is_cut and not is_rewritten) or (copy.paywalled and not whole.paywalled)


def _is_translation(pair: Pair) -> bool:
    languages = {pair.first.fields["language"], pair.second.fields["language"]} - {None}
    return len(languages) > 1 and pair.of_shorter < 0.5


def _is_edition(pair: Pair) -> bool:
    """A print or AMP page may lack the date, and a page of comments the text."""
    if pair.same_title and pair.timing is Timing.SAME_MINUTE:
        return True
    return pair.of_shorter >= 0.9 and not pair.changed_figures and not pair.changed_subject


def _is_mirror(pair: Pair) -> bool:
    """Both were online at once, so what differs between them is no edit."""
    if pair.timing is Timing.DIFFERENT or not pair.same_title:
        return False
    if pair.url_match >= UrlMatch.CANONICAL and pair.of_shorter >= 0.5 and pair.same_lead:
        return not pair.changed_figures
    return (pair.of_longer if pair.timing is Timing.UNKNOWN else pair.of_shorter) >= WHOLE


def _is_update(pair: Pair, recurring: bool) -> bool:
    """The address or the id is the same, as it also is for a page that is rewritten daily."""
    is_brief = pair.lengths[1] < BRIEF
    same_date = pair.timing in (Timing.SAME_MINUTE, Timing.SAME_DAY)
    is_relisted = pair.first.is_listed_as_later or pair.second.is_listed_as_later
    if pair.timing is Timing.SAME_MINUTE and pair.url_match >= UrlMatch.ADDRESS and not is_relisted:
        return True
    if same_date and pair.same_title:
        is_cut = 2 * pair.lengths[0] < pair.lengths[1]
        return pair.of_shorter >= 0.2 or is_cut or pair.first.paywalled != pair.second.paywalled
    if pair.timing is Timing.SAME_MINUTE:
        return pair.of_shorter >= 0.5 and (pair.same_lead or pair.shared_words >= BRIEF)
    if pair.changed_subject or pair.changed_figures > (pair.lengths[1] >= LONG):
        return False
    if (
        pair.timing is Timing.DIFFERENT
        and (recurring or is_brief)
        and pair.url_match < UrlMatch.SHORTLINK
    ):
        return pair.of_shorter >= WHOLE and (pair.similar_titles or pair.first.is_about_its_title)
    if pair.same_title and pair.timing is Timing.UNKNOWN and _has_a_paywall_come_or_gone(pair):
        return True
    return pair.of_shorter >= 0.7 and (pair.similar_titles or pair.same_lead)


def _has_a_paywall_come_or_gone(pair: Pair) -> bool:
    return pair.first.paywalled != pair.second.paywalled and pair.same_lead


def _has_moved(pair: Pair) -> bool:
    """The addresses prove nothing, and reports from one template look much alike."""
    if pair.of_shorter < 0.5 or pair.changed_subject:
        return False
    is_brief, has_slug = pair.lengths[1] < BRIEF, pair.url_match >= UrlMatch.SLUG
    same_minute = pair.timing is Timing.SAME_MINUTE
    if pair.changed_figures > (same_minute and (has_slug or not is_brief)):
        return False
    if pair.timing is Timing.DIFFERENT or (pair.timing is Timing.UNKNOWN and not has_slug):
        gap = abs(pair.first.time - pair.second.time) if pair.timing is Timing.DIFFERENT else 0
        if gap > (MOST_REDATING_OF_A_SLUG if has_slug else MOST_REDATING):
            return False
        if is_brief:
            return pair.same_title and pair.of_longer == 1
        least = 0.75 if has_slug and pair.same_title else 0.9
        return pair.similar_titles and pair.same_lead and pair.of_longer >= least
    if pair.same_title:
        is_own_text = pair.same_lead or pair.shared_words >= LONG
        return is_own_text and (same_minute or pair.of_shorter >= 0.7)
    return _is_retitled(pair)


def _is_retitled(pair: Pair) -> bool:
    """The text must be the story's own, not a notice or the background that a follow-up repeats."""
    copies = pair.first, pair.second
    same_minute, is_long = pair.timing is Timing.SAME_MINUTE, pair.shared_words >= LONG
    if pair.of_longer < 0.65 or any(copy.paywalled for copy in copies):
        return False
    if not pair.share_most_sentences:
        return False  # texts from one template share their phrases, but few whole sentences
    if not pair.same_lead:
        return same_minute and is_long and pair.similar_titles
    is_about_both = all(copy.is_about_its_title for copy in copies)
    return is_about_both or same_minute + is_long + pair.similar_titles >= 2


def _words(text: str) -> list[str]:
    return [word.decode() for word in words_of(text[:MOST_CHARACTERS])]


def _terms(words: list[str]) -> set[object]:
    """Pairs count too, as a Chinese or Japanese name is several characters."""
    return {*words, *pairwise(words)}


def _is_figure(word: str) -> bool:
    return word[0].isnumeric() or word[-1].isnumeric()
