"""Adds what a sample of a site's stories shows to its profile. Old layouts stay, for old pages."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from newscrawl.extraction.fields.authors import clean_names
from newscrawl.extraction.fields.context import spaced
from newscrawl.extraction.fields.outlets import letters, title_parts
from newscrawl.extraction.profile.clutter import Clutter, body_place, distinct_stories, repeats_in
from newscrawl.extraction.profile.places import line_at, tagged_place_of
from newscrawl.extraction.profile.samples import Sample
from newscrawl.extraction.profile.times import is_same_time, learn_month_first, learn_zones, time_in
from newscrawl.sites.profile import FEWEST_STORIES, Layout, Profile, checksum

T = TypeVar("T")

_NEARLY_ALL = 0.8
_DEFAULT_IMAGE = 0.3
_MOST_LAYOUTS = 12
_MOST_PLACES = 40
_MOST_TEXTS = 500
_MOST_OF_OTHERS = 12
_LONGEST_SUFFIX = 80


def learn(samples: Sequence[Sample], known: Profile) -> Profile:
    """The version is left as it is. It is for the caller to say whether a change is worth one."""
    samples = distinct_stories(samples)
    if len(samples) < FEWEST_STORIES:
        return known
    repeats = repeats_in(samples)
    month_first = learn_month_first(samples)
    if month_first is None:
        month_first = known.month_first
    layouts = {(layout.body, layout.headline): layout for layout in known.layouts}
    texts: list[int] = []
    authors: list[int] = []
    for body, group in _by_body(samples, [body_place(one, repeats) for one in samples]):
        clutter = Clutter(group, body, repeats)
        headline = _place_of(group, _is_headline)
        old = layouts.get((body, headline)) or Layout(body)
        byline, time = _byline_place(group), _time_place(group, month_first)
        layouts[body, headline] = Layout(
            body,
            headline,
            byline or old.byline,
            time or old.time,
            _joined(clutter.text_places, old.text, _MOST_PLACES),
            _joined(clutter.teaser_places(), old.teasers, _MOST_PLACES),
            _joined(clutter.list_places(), old.lists, _MOST_PLACES),
            _time_overrules(group) if time and _has_feed(group) else old.time_overrules,
        )
        texts += map(checksum, clutter.texts())
        authors += map(checksum, _stock_authors(group) if byline else ())
    return Profile(
        known.version,
        _joined(
            (layout for key, layout in layouts.items() if key not in _keys(known)),
            [layouts[key] for key in _keys(known)],
            _MOST_LAYOUTS,
        ),
        _joined(texts, known.texts, _MOST_TEXTS),
        _joined(map(checksum, _default_images(samples)), known.images, _MOST_OF_OTHERS),
        _joined(authors, known.authors, _MOST_OF_OTHERS),
        _joined(_title_suffixes(samples), known.title_suffixes, _MOST_OF_OTHERS),
        learn_zones(samples, known.zones),
        month_first,
    )


def _keys(profile: Profile) -> list[tuple[str, str | None]]:
    return [(layout.body, layout.headline) for layout in profile.layouts]


def _joined(new: Iterable[T], old: Sequence[T], most: int) -> tuple[T, ...]:
    return (*dict.fromkeys(one for one in new if one not in old), *old)[:most]


def _by_body(samples: list[Sample], votes: list[str]) -> Iterator[tuple[str, list[Sample]]]:
    """Each usual place of the body, with the pages that have text there."""
    for place, _ in Counter(votes).most_common():
        group = [one for one in samples if place in one.extents]
        if len(group) >= FEWEST_STORIES:
            samples = [one for one in samples if place not in one.extents]
            yield place, group


def _place_of(samples: Sequence[Sample], holds: Callable[[Sample, str], bool]) -> str | None:
    """The place near the headline whose line is what is sought, on nearly all of the pages."""
    spare = len(samples) - max(FEWEST_STORIES, math.ceil(_NEARLY_ALL * len(samples)))

    def lacks(sample: Sample, place: str) -> bool:
        line = line_at(place, sample.head)
        return line is None or not holds(sample, spaced(line))

    tried = set()
    for sample in samples[: max(spare + 1, 0)]:  # one of so many must have it
        for line in sample.head:
            if holds(sample, spaced(line)) and (place := tagged_place_of(line.holder)) not in tried:
                tried.add(place)
                misses = (one for one in samples if lacks(one, place))
                if next(islice(misses, spare, None), None) is None:
                    return place
    return None


def _is_headline(sample: Sample, text: str) -> bool:
    return letters(text) == letters(sample.feed_title or sample.title) != ""


def _byline_place(samples: Sequence[Sample]) -> str | None:
    """By the feed's names, else by the pages'. One name for all stories may be the uploader's."""
    for names_of in (_feed_authors, _page_authors):
        labelled = [one for one in samples if names_of(one)]
        if len({tuple(names_of(one)) for one in labelled}) > 1 and (
            place := _place_naming(labelled, names_of)
        ):
            return place
    return None


def _place_naming(samples: Sequence[Sample], names_of: Callable[[Sample], list[str]]) -> str | None:
    def is_byline(sample: Sample, text: str) -> bool:
        names = names_of(sample)
        return names[0][:3].lower() in text.lower() and clean_names(text, sample.language) == names

    return _place_of(samples, is_byline)


def _feed_authors(sample: Sample) -> list[str]:
    return sample.feed_authors


def _page_authors(sample: Sample) -> list[str]:
    return sample.authors


def _stock_authors(samples: Sequence[Sample]) -> list[str]:
    """What nearly all pages give, though their bylines name others."""
    wrong = (one for one in samples if one.feed_authors and one.authors != one.feed_authors)
    labelled = sum(bool(one.feed_authors) for one in samples)
    return _usual((", ".join(one.authors) for one in wrong), _NEARLY_ALL * labelled / 2)


def _has_feed(samples: Sequence[Sample]) -> bool:
    return sum(one.feed_time is not None for one in samples) >= FEWEST_STORIES


def _time_place(samples: Sequence[Sample], month_first: bool | None) -> str | None:
    labelled = [one for one in samples if one.feed_time] if _has_feed(samples) else samples

    def is_time(sample: Sample, text: str) -> bool:
        when = sample.feed_time or sample.published
        if when is None or not any(map(str.isdigit, text)):
            return False
        return is_same_time(time_in(text, sample.language, month_first), when)

    return _place_of(labelled, is_time)


def _time_overrules(samples: Sequence[Sample]) -> bool:
    agree = [is_same_time(one.published, one.feed_time) for one in samples if one.feed_time]
    return sum(agree) < len(agree) / 2


def _default_images(samples: Sequence[Sample]) -> list[str]:
    return _usual((one.image for one in samples), _DEFAULT_IMAGE * len(samples))


def _title_suffixes(samples: Sequence[Sample]) -> list[str]:
    """The longest ending of nearly all titles that begins at a separator."""
    endings = (
        ending for one in samples for ending in {*_endings(one.page_title), *_endings(one.title)}
    )
    return sorted(_usual(endings, _NEARLY_ALL * len(samples)), key=len)[-1:]


def _endings(title: str) -> Iterator[str]:
    end = 0
    for part in title_parts(title)[:-1]:
        end = title.index(part, end) + len(part)
        if len(title) - end <= _LONGEST_SUFFIX:
            yield title[end:]


def _usual(values: Iterable[str | None], times: float) -> list[str]:
    counts = Counter(filter(None, values))
    return [value for value, count in counts.items() if count >= max(times, FEWEST_STORIES)]
