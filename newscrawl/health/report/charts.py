"""Charts of plain HTML and SVG, whose figures a screen reader reads as text."""

from collections.abc import Sequence
from typing import NamedTuple

from newscrawl.health.report.facts import SITE_HARVESTS, Night
from newscrawl.health.report.markup import Markup, tag

SPARK_HEIGHT, SPARK_STEP = 20, 6


class Bar(NamedTuple):
    label: str
    share: float
    figure: str
    tone: str | None = None


def nothing(text: str) -> Markup:
    return tag("p", text, class_="note")


def columns(nights: Sequence[Night]) -> Markup:
    if not nights:
        return nothing("No harvest has run yet.")
    highest = max(night.articles for night in nights) or 1
    items = (
        tag(
            "li",
            tag("span", night.label, class_="when"),
            tag("span", class_="column", style=f"--share:{night.articles / highest:.3f}"),
            tag("span", _short(night.articles), class_="figure"),
            title=f"{night.title}: {night.articles:,} articles",
        )
        for night in nights
    )
    return tag("ol", *items, class_="columns dense" if len(nights) > 14 else "columns")


def bars(rows: Sequence[Bar]) -> Markup:
    if not rows:
        return nothing("None.")
    lines = (
        tag(
            "tr",
            tag("th", row.label, scope="row"),
            tag("td", tag("span", class_=row.tone, style=f"--share:{row.share:.3f}")),
            tag("td", row.figure),
        )
        for row in rows
    )
    return tag("table", tag("tbody", *lines), class_="bars")


def sparkline(counts: Sequence[int]) -> Markup:
    """Right-aligned, so that every site's latest harvest is in the same place."""
    highest = max(counts, default=0) or 1
    strokes = "".join(
        f"M{place * SPARK_STEP + 3} {SPARK_HEIGHT}v-{max(1, round(count / highest * SPARK_HEIGHT))}"
        for place, count in enumerate(counts, SITE_HARVESTS - len(counts))
    )
    return tag(
        "svg",
        tag("path", d=strokes),
        width=SITE_HARVESTS * SPARK_STEP,
        height=SPARK_HEIGHT,
        role="img",
        aria_label=", ".join(map(str, counts)) or "none",
    )


def _short(count: int) -> str:
    if count < 10_000:
        return f"{count:,}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"
