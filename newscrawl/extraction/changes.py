"""What a second download of an address means for the story that the first one gave.

Both are read with today's extractor, so a new extractor is never a change. And its choice of
blocks may differ between two pages, so nothing that stands on both of them has changed.
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, time
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from newscrawl.dates.partial import PartialTime
from newscrawl.extraction.article import Reading
from newscrawl.extraction.edits import Edits, edits_between
from newscrawl.extraction.fields.date_candidates import DateCandidate
from newscrawl.extraction.live_blogs import with_earlier_entries
from newscrawl.extraction.notices import is_note
from newscrawl.extraction.same_story import (
    BRIEF,
    CUT,
    Copy,
    Pair,
    Timing,
    are_one_story,
    is_teaser_of,
)
from newscrawl.extraction.snapshot import Line, Snapshot, plain
from newscrawl.records import Article, Page, PageType
from newscrawl.sites.site import Site

_GONE = 0.3  # of a text: what a removal notice may keep, such as the standfirst
_LONGEST_NOTICE = 250  # words
_FEW_LINES = 2  # that an editor cuts
_MOST_OF_IT = 0.8
_CLOCK_DRIFT = 120  # seconds
_STATED = ("json-ld", "meta", "template")
_IN_TEASER = frozenset({"after_link", "in:teaser", "in:comment"})
_NOT_THE_PAGES_OWN = ("relative", "updated", "feed", "url", None)


class Change(Enum):
    SAME = auto()
    REVISED = auto()  # its title, body, authors or time of publication
    LESS = auto()  # a teaser, wall, password form, error, empty or cut page: keep the old
    REMOVED = auto()  # a notice stands in the story's place
    OTHER = auto()  # another story at a reused address


class Comparison(NamedTuple):
    change: Change
    reading: Reading  # of the new pages


def compare(old: Sequence[Page] | Article, new: Sequence[Page], site: Site | None) -> Comparison:
    """`old` is the earlier download, or its article where the pages were purged."""
    before = Snapshot.of_article(old) if isinstance(old, Article) else Snapshot.of_pages(old, site)
    after = Snapshot.of_pages(new, site)
    return Comparison(_change(before, after), after.reading)


def compare_articles(old: Article, new: Article) -> Change:
    """For articles that a site's own parser made, whose text need not stand on any page."""
    return _change(Snapshot.of_article(old), Snapshot.of_article(new))


def _change(old: Snapshot, new: Snapshot) -> Change:
    # The entries that have scrolled out of a live blog's sight stay in its text.
    new.include(with_earlier_entries(new.article, old.article).body.split("\n\n"))
    edits = _edits(old, new)
    is_redated = _is_redated(old, new)
    if not (any(edits) or is_redated or _is_retitled(old, new) or _is_resigned(old, new)):
        return Change.SAME
    pair = Pair(_copy(old, new, edits), _copy(new, old, edits))
    if not old.article.is_article and new.article.is_article:
        return Change.REVISED
    kept = _kept(old, new, edits)
    if kept <= _GONE and _is_removed(old, new, pair):
        return Change.REMOVED
    may_be_reused = kept < CUT or (any(edits) and is_redated)
    if may_be_reused and _is_another_story(old, new, pair):
        return Change.OTHER
    if old.article.is_article and _is_less(old, new, edits, pair):
        return Change.LESS
    return Change.REVISED


def _edits(old: Snapshot, new: Snapshot) -> Edits:
    edits = edits_between(old, new)
    if old.kinds or old.article.extractor == new.article.extractor or edits.dropped:
        return edits
    # Without the old page, text that an earlier extractor left out looks like an addition.
    modified = new.article.modified
    if modified and PartialTime.from_iso(modified).earliest() > _fetched(old.article):
        return edits
    return edits._replace(added=[line for line in edits.added if is_note(line.text)])


def _own_lines(snapshot: Snapshot, other: Snapshot, edits: Edits) -> list[Line]:
    edited = {line.key for line in chain(edits.dropped, edits.added, *edits.reworded)}
    return [line for line in snapshot.lines if line.key in edited or line.key in other.text]


def _copy(snapshot: Snapshot, other: Snapshot, edits: Edits) -> Copy:
    """The story without what rotates. Both are at one address, whatever each calls its own."""
    fields = asdict(snapshot.article)
    fields["url"] = min(snapshot.article.url or "", other.article.url or "")
    fields["body"] = "\n\n".join(line.text for line in _own_lines(snapshot, other, edits))
    fields["listed"] = snapshot.listed
    if _own_time(snapshot) is None and fields["published_from"] not in ("feed", "url"):
        fields["published"] = None
    return Copy(fields)


def _size(lines: Sequence[Line]) -> int:
    return sum(len(line.key) for line in lines)


def _kept(old: Snapshot, new: Snapshot, edits: Edits) -> float:
    """The share of the old text that the new pages still show, if in other words."""
    size = _size(_own_lines(old, new, edits))
    return 1 - _size(edits.dropped) / size if size else 0


def _is_removed(old: Snapshot, new: Snapshot, pair: Pair) -> bool:
    notices = [text for text in new.removal_notices if text not in old.removal_notices]
    kept = pair.shared_words / max(len(pair.first.words), 1)
    is_short = len(pair.second.words) <= _LONGEST_NOTICE or not new.article.is_article
    return bool(notices) and kept <= _GONE and is_short


def _is_another_story(old: Snapshot, new: Snapshot, pair: Pair) -> bool:
    """A wall is unlike the story too, but has neither a time of its own nor much to say."""
    if not (old.article.is_article and new.article.is_article):
        return False
    if any(new.blog.holds(old.blog.entries)):
        return False
    is_whole = not new.article.paywalled and not is_teaser_of(pair.second, pair.first)
    is_own_text = len(pair.second.words) >= BRIEF and pair.second.is_about_its_title
    is_as_dated = bool(pair.second.published) >= bool(pair.first.published)
    is_story = is_whole or (is_own_text and not new.article.paywalled and not pair.same_lead)
    if pair.timing is not Timing.DIFFERENT and not (is_story and is_as_dated):
        return False
    return not are_one_story(pair.first, pair.second, same_harvest=False, recurring=False)


def _is_less(old: Snapshot, new: Snapshot, edits: Edits, pair: Pair) -> bool:
    if not new.article.is_article:
        return True
    lost = sum(len(before.key) - len(after.key) for before, after in edits.reworded)
    lost += _size(edits.dropped) - _size(edits.added)
    is_broken = (old.has_end_tags and not new.has_end_tags) or PageType.ERROR in new.kinds
    is_walled = new.article.paywalled and not old.article.paywalled
    lacks_parts = 0 < len(new.kinds) < len(old.kinds)
    if lost > 0 and is_broken:
        return True
    if len(edits.dropped) > len(edits.added) and (is_walled or lacks_parts):
        return True
    kept, lines = _kept(old, new, edits), _own_lines(old, new, edits)
    ends_early = bool(lines) and lines[-1].key not in new.text
    if lost > 0 and ends_early and _trails_off(new) and not _trails_off(old):
        return True
    if len(edits.dropped) <= _FEW_LINES and not ends_early and kept > _GONE:
        return False
    if not edits.added and ends_early and len(edits.dropped) > _FEW_LINES and kept < _MOST_OF_IT:
        return True
    is_rewritten = sum(len(line.words) for line in edits.added) >= BRIEF and not is_walled
    if is_rewritten and pair.second.is_about_its_title:
        return False
    return (
        is_teaser_of(pair.second, pair.first) and min(kept, 1 - lost / max(_size(lines), 1)) < CUT
    )


def _trails_off(snapshot: Snapshot) -> bool:
    return any(line.key.rstrip("])").endswith("...") for line in snapshot.lines[-1:])


def _is_retitled(old: Snapshot, new: Snapshot) -> bool:
    before, after = plain(old.article.title or ""), plain(new.article.title or "")
    if before == after or not (before and after):
        return False
    return before not in new.blocks or (bool(old.kinds) and after not in old.blocks)


def _is_resigned(old: Snapshot, new: Snapshot) -> bool:
    """One theme shows a byline where another has none."""
    before, after = old.authors, new.authors
    if not (before and after) and (old.theme is None or old.theme != new.theme):
        return False
    if not old.kinds and old.article.extractor != new.article.extractor:
        after = after & before
    return any(
        plain(name).lower() not in f"{other.text}{other.stated}".lower()
        for names, other in ((before - after, new), (after - before, old))
        for name in names
    )


def _is_redated(old: Snapshot, new: Snapshot) -> bool:
    before, after = _own_time(old), _own_time(new)
    if not (before and after) or _agree(before, after):
        return False
    if old.article.published_from == new.article.published_from in _STATED:
        return True
    return not (_has_time(new.dates, before) or _has_time(old.dates, after))


def _own_time(snapshot: Snapshot) -> PartialTime | None:
    """The time of publication, unless it is a teaser's, or only that of the download."""
    article = snapshot.article
    if not article.published or article.published_from in _NOT_THE_PAGES_OWN:
        return None
    when = PartialTime.from_iso(article.published)
    sources = [one for one in snapshot.dates if one.when.day == when.day]
    if sources and all(one.features & _IN_TEASER for one in sources):
        return None
    is_now = when.offset is not None and abs(when.earliest() - _fetched(article)) < _CLOCK_DRIFT
    return None if is_now else when


def _fetched(article: Article) -> float:
    return datetime.fromisoformat(article.fetched).timestamp() if article.fetched else 0


def _has_time(dates: list[DateCandidate], when: PartialTime) -> bool:
    own = (one for one in dates if one.origin not in _NOT_THE_PAGES_OWN)
    return any(
        _agree(one.when, when) and bool(one.when.clock) >= bool(when.clock)
        for one in own
        if "updated" not in one.features
    )


def _agree(one: PartialTime, other: PartialTime) -> bool:
    """Whether two times differ only in how much they say, or in the zone that they are told in."""
    if None not in (one.offset, other.offset) and abs(one.earliest() - other.earliest()) < 60:
        return True
    for vague, exact in ((one, other), (other, one)):
        if vague.clock in (None, time.min):  # midnight is what many systems make of a date alone
            day = PartialTime(vague.day)
            in_utc = exact.offset == 0 and day.earliest() <= exact.earliest() <= day.latest()
            if vague.day == exact.day or in_utc:
                return True
    return one.clock is not None and one.iso()[:16] == other.iso()[:16]
