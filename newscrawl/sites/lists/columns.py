"""Makes labels of the columns that a list has besides those that newscrawl reads."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from newscrawl.sites.labels import check_labels, is_secret, label_key, merged

_NO_VALUE = ("", "-", "—", "n/a", "#n/a", "null")  # NA is a country, and a region
_UNHEADED = re.compile(r"column \d+|unnamed: \d+|\W*", re.IGNORECASE)
_REPEATED = re.compile(r" \(\d+\)$")
# Keys of site files, each with the value that says nothing.
_SITE_KEYS = {"downloader": "http"} | dict.fromkeys(
    ("domains", "exclude", "since", "parser", "middleware", "templates", "revisit"), ""
)


def label_columns(
    headings: Iterable[str], rows: Collection[Mapping[str, str]], file: str, problems: list[str]
) -> list[str]:
    """A column that is filled and left out is added to `problems`."""
    columns = []
    for heading in headings:
        key = label_key(heading)
        if all(row.get(heading, "").lower() in (*_NO_VALUE, _SITE_KEYS.get(key)) for row in rows):
            continue
        if _UNHEADED.fullmatch(heading) or not key:
            if not all(row.get(heading, "").isdigit() for row in rows):  # the rows' numbers
                problems.append(f"{file}: {heading} has no heading, so it is no label")
        elif is_secret(key):
            problems.append(f"{file}: the column {heading!r} looks secret, so it is no label")
        elif key in _SITE_KEYS:
            problems.append(f"{file}: the column {heading!r} is left out: set it in a site file")
        else:
            columns.append(heading)
    return columns


def labels_in(row: Mapping[str, str], columns: Sequence[str]) -> dict[str, str]:
    filled = (heading for heading in columns if row.get(heading, "").lower() not in _NO_VALUE)
    return merged(check_labels({_REPEATED.sub("", heading): row[heading]}) for heading in filled)
