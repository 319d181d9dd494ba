"""Month names, other calendars, and the labels before a date. words.toml has the words."""

import re
from datetime import date, timedelta

from newscrawl.text import word_lists

PUBLISHED, UPDATED, OTHER, BARE = "published", "updated", "other", "bare"
BUDDHIST_ERA = 543
ERAS = {"令和": 2018, "平成": 1988, "民國": 1911, "民国": 1911}

_WORDS = word_lists(__file__)
_LABELS = re.compile(
    "|".join(f"(?P<{kind}>{'|'.join(words)})" for kind, words in _WORDS["labels"].items()),
    re.IGNORECASE,
)
_LONGEST_LABEL = 32


def _month_numbers() -> dict[str, int]:
    names = {
        name: number
        for row in _WORDS["months"].values()
        for number, spellings in enumerate(row.split(), 1)
        for name in spellings.split("|")
    }
    prefixes: dict[str, set[int]] = {}
    for name, number in names.items():
        for length in range(3, len(name)):
            prefixes.setdefault(name[:length], set()).add(number)
    short = {prefix: min(numbers) for prefix, numbers in prefixes.items() if len(numbers) == 1}
    return {**short, **_WORDS["more_months"], **names}


MONTHS = _month_numbers()
PERSIAN_MONTHS = {
    name: number for number, name in enumerate(_WORDS["solar_hijri_months"].split(), 1)
}


def from_persian(year: int, month: int, day: int) -> date:
    """The Gregorian date of a Solar Hijri one, by the 33-year cycle that holds in our era."""

    def days_before(year: int) -> int:
        return 365 * year + (8 * year + 21) // 33

    into_year = (month - 1) * 30 + min(month - 1, 6) + day - 1
    return date(2021, 3, 21) + timedelta(days_before(year) - days_before(1400) + into_year)


def before_date(text: str) -> str:
    """What the last words of a text say of the date that follows them."""
    meaning = BARE
    for cue in _LABELS.finditer(text, max(len(text) - _LONGEST_LABEL, 0)):
        # In "Updated date" and 更新时间 the first word is the one that counts.
        if meaning == BARE or cue.lastgroup != PUBLISHED or cue[0].lower().startswith("publi"):
            meaning = cue.lastgroup or BARE
    return meaning
