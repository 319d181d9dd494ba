"""The client report's HTML. It has no script, and quotes no error, label, note or feed address."""

import math
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from newscrawl.health.reasons import words_for
from newscrawl.health.report.client_data import Outlet, Tally
from newscrawl.health.report.markup import Markup, asset, document, link, tag
from newscrawl.store.schema import GapRow, MissingRow
from newscrawl.text import counted
from newscrawl.times import DAY, iso

COLUMNS = ("Listed", "Stored", "Missing", "Half within", "9 in 10 within")
NOTHING = "–"
TERMS = (
    "Listed stories are those that we found on an outlet's pages and feeds. “Within” is the time"
    " from publication until we had them. A gap is a period whose stories we may not have seen or"
    " counted. Days and times are in UTC."
)


def render_client_report(
    outlets: Sequence[Outlet], since: float | None, until: float | None, now: float
) -> str:
    subject = outlets[0].name if len(outlets) == 1 else counted(len(outlets), "outlet")
    end = _minute(now if until is None else min(until, now))
    period = f"Until {end} UTC" if since is None else f"{_minute(since)} to {end} UTC"
    header = tag(
        "header",
        tag("h1", "Coverage of ", tag("bdi", subject)),
        tag("p", period),
        tag("p", f"Written {_minute(now)} UTC", class_="note"),
    )
    main = tag(
        "main",
        _figures(outlets),
        tag("p", TERMS, class_="note"),
        *(_overviews(outlets) if len(outlets) > 1 else ()),
        *(_outlet(outlet, number) for number, outlet in enumerate(outlets)),
    )
    style = tag("style", asset("client.css"))
    return document(f"Coverage of {subject}, {end[:10]}", [header, main], style)


def _figures(outlets: Sequence[Outlet]) -> Markup:
    total = Tally.of(outlet.total for outlet in outlets)
    gaps = sum(len(_periods(outlet.gaps)) for outlet in outlets)
    figures = dict(zip(COLUMNS, _numbers(total), strict=True)) | {"Gaps": f"{gaps:,}"}
    alarms = {"Missing": total.missing, "Gaps": gaps}
    return tag(
        "dl",
        *(
            tag("div", tag("dt", name), tag("dd", n, class_="alarm" if alarms.get(name) else None))
            for name, n in figures.items()
        ),
    )


def _overviews(outlets: Sequence[Outlet]) -> list[Markup]:
    days = sorted({day for outlet in outlets for day in outlet.days})
    by_day = (
        _row(iso(day)[:10], Tally.of(o.days[day] for o in outlets if day in o.days)) for day in days
    )
    worst_first = sorted(enumerate(outlets), key=lambda o: (-o[1].total.missing, not o[1].gaps))
    by_outlet = (_row(_name(outlet, number), outlet.total) for number, outlet in worst_first)
    return [
        tag("section", tag("h2", "All outlets by day"), _table("Day", by_day)),
        tag(
            "section",
            tag("h2", "Outlets, most missing first"),
            _table("Outlet", by_outlet),
            class_="names",
        ),
    ]


def _name(outlet: Outlet, number: int) -> Markup:
    name = tag("a", tag("bdi", outlet.name), href=f"#outlet-{number}")
    return tag("span", name, " ", tag("b", "gap", class_="badge warn")) if outlet.gaps else name


def _outlet(outlet: Outlet, number: int) -> Markup:
    rows = [_row(iso(day)[:10], tally) for day, tally in sorted(outlet.days.items())]
    total = [_row("Total", outlet.total)] if len(rows) > 1 else []
    return tag(
        "section",
        tag("h2", tag("bdi", outlet.name)),
        _table("Day", rows, total) if rows else tag("p", "We found no story in this period."),
        *(_gap(*period) for period in _periods(outlet.gaps)),
        tag("h3", "Missing stories") if outlet.missing else "",
        tag("ul", *map(_missing, outlet.missing)) if outlet.missing else "",
        id=f"outlet-{number}",
        class_="outlet",
    )


def _table(first: str, rows: Iterable[Markup], total: Sequence[Markup] = ()) -> Markup:
    head = tag("tr", *(tag("th", name, scope="col") for name in (first, *COLUMNS)))
    foot = tag("tbody", *total, class_="total") if total else ""  # print repeats a tfoot
    return tag("table", tag("thead", head), tag("tbody", *rows), foot)


def _row(name: str, tally: Tally) -> Markup:
    cells = (tag("td", number) for number in _numbers(tally))
    return tag("tr", tag("th", name, scope="row"), *cells, class_="bad" if tally.missing else None)


def _numbers(tally: Tally) -> list[str]:
    delays = sorted(tally.delays)
    counts = (f"{count:,}" for count in (tally.listed, tally.stored, tally.missing))
    return [*counts, _within(delays, 5), _within(delays, 9)]


def _within(delays: Sequence[float], tenths: int) -> str:
    """Rounded up, so that it is true."""
    if not delays:
        return NOTHING
    seconds = delays[math.ceil(len(delays) * tenths / 10) - 1]
    if seconds <= 2 * 3600:
        return f"{max(math.ceil(seconds / 60), 1)} min"
    if seconds <= 2 * DAY:
        return f"{math.ceil(seconds / 3600)} h"
    return f"{math.ceil(seconds / DAY):,} days"


def _periods(gaps: Iterable[GapRow]) -> list[tuple[float, float, bool]]:
    """Several listings of one outlet may have scrolled past the same hours."""
    periods: list[tuple[float, float, bool]] = []
    for gap in sorted(gaps, key=lambda gap: (gap.has_scrolled, gap.start)):
        start, end = gap.start, gap.end
        if periods and periods[-1][2] == gap.has_scrolled and start <= periods[-1][1]:
            start, earlier_end, _ = periods.pop()
            end = max(end, earlier_end)
        periods.append((start, end, gap.has_scrolled))
    return sorted(periods)


def _gap(start: float, end: float, has_scrolled: bool) -> Markup:
    cause = (
        "the outlet's list of stories had moved on before we read it"
        if has_scrolled
        else "we have not yet read the outlet in full"
    )
    opening = ("Gap from ", tag("time", _minute(start)), " to ") if start else ("Gap until ",)
    return tag("p", *opening, tag("time", _minute(end)), f": {cause}.", class_="gap warn")


def _missing(story: MissingRow) -> Markup:
    if story.url:
        name = link(story.url, tag("bdi", story.title or unquote(story.url)))
    else:
        name = tag("span", counted(story.stories, "more story", "more stories"))
    reason = words_for(story.reason) if story.url else "too many to name"
    return tag("li", tag("time", iso(story.time)[:10]), name, tag("span", reason, class_="reason"))


def _minute(time: float) -> str:
    return iso(time)[:16].replace("T", " ")
