"""The report's HTML: figures, the table of sites, charts and sample articles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from newscrawl.health.reasons import FAILURES, by_reason, failures_in, words_for
from newscrawl.health.report.data import DELAYS, FIELDS, SITE_HARVESTS, Column, Quality, ReportData
from newscrawl.health.report.edits import edit_table
from newscrawl.health.report.markup import Markup, document, link, tag
from newscrawl.health.status import Status, size
from newscrawl.health.summary import (
    count_changes,
    gap_lines,
    listed_by,
    missing_by_reason,
    note_lines,
)
from newscrawl.health.verdicts import (
    FAULTS,
    WORST_FIRST,
    count_verdicts,
    has_problem,
    needs_person,
    rank,
    verdict_since,
)
from newscrawl.records import Article, SiteHarvest
from newscrawl.store.records import Totals
from newscrawl.text import counted
from newscrawl.times import iso

EXCERPT = 200
WITHOUT_SCRIPT = "#sites tr[hidden] { display: table-row } .controls { display: none }"
PAGE = 50  # rows shown at first
NUMBERS = ("New", "Listed", "Missing", "Failed", "Dated", "Articles")
SPARK_HEIGHT, SPARK_STEP = 20, 6


def render(data: ReportData) -> str:
    return document(
        f"Harvest report, {iso(data.status.now)[:10]}",
        [_header(data.status), _main(data)],
        tag("noscript", tag("style", Markup(WITHOUT_SCRIPT))),
        script="report.js",
    )


def _header(status: Status) -> Markup:
    written = iso(status.now)[:16].replace("T", " ")
    return tag(
        "header",
        tag("h1", "Harvest report"),
        tag("p", status.headline),
        tag("p", f"newscrawl · {written} UTC", class_="note"),
    )


def _main(data: ReportData) -> Markup:
    status, quality = data.status, data.quality
    harvest = status.harvest
    latest = [site for site in status.sites if harvest and site.harvest == harvest.number]
    lines = [*gap_lines(status.sites), *(note_lines(harvest, latest) if harvest else ())]
    notes = [tag("li", line) for line in lines]
    missing = missing_by_reason(status.sites)
    recent = f"Of {counted(quality.articles, 'recent article')}."
    return tag(
        "main",
        tag(
            "div",
            _figures(status),
            _section("Articles per harvest", _column_chart(data.columns)),
            class_="top",
        ),
        _section("Sites, worst first", *_site_table(data)),
        _section("Missing stories by reason", _reasons(missing)) if missing else "",
        _section("Notes", tag("ul", *notes)) if notes else "",
        _section("Changed headlines", edit_table(data.headlines)) if data.headlines else "",
        _section("Largest edits", edit_table(data.edits)) if data.edits else "",
        tag(
            "div",
            _section("Outcomes by reason", _reasons(harvest.outcomes if harvest else {})),
            _section("Links not followed", _reasons(harvest.dropped if harvest else {})),
            _section("Field coverage", _coverage(quality), _note(recent)),
            _section("Delay from publication to harvest", _delays(quality)),
            class_="charts",
        ),
        _section(
            "Sample articles",
            tag("div", *map(_article, data.samples), class_="samples")
            if data.samples
            else _note("No article has been extracted yet."),
        ),
    )


def _section(heading: str, *content: str) -> Markup:
    return tag("section", tag("h2", heading), *content)


def _figures(status: Status) -> Markup:
    total, faulty = status.total, sum(map(needs_person, status.sites))
    missing = missing_by_reason(status.sites).total()
    changes = count_changes(status.sites)
    figures = (
        ("Need attention", f"{faulty:,} of {len(status.sites):,}", bool(faulty)),
        (
            "New articles",
            f"{status.harvest.articles if status.harvest else 0:,}",
            False,
        ),
        ("Stories listed", f"{listed_by(status.sites):,}", False),
        ("Missing", f"{missing:,}", bool(missing)),
        ("Revised", f"{changes['revised']:,}", False),
        ("Withdrawn", f"{changes['withdrawn']:,}", False),
        ("Articles in all", f"{total.articles:,}", False),
        (f"{counted(total.pages, 'page')} stored in", size(total.stored_bytes), False),
    )
    return tag(
        "dl",
        *(
            tag("div", tag("dt", name), tag("dd", value, class_="alarm" if alarm else None))
            for name, value, alarm in figures
        ),
    )


def _reasons(counts: Mapping[str, int]) -> Markup:
    ranked = (+Counter(counts)).most_common()
    return _bar_chart(
        [
            _Bar(
                words_for(reason), n / ranked[0][1], f"{n:,}", "bad" if reason in FAILURES else None
            )
            for reason, n in ranked
        ]
    )


def _coverage(quality: Quality) -> Markup:
    shares = {name: quality.fields[name] / quality.articles for name in FIELDS if quality.articles}
    # Rounded down, so that 100% means every article.
    return _bar_chart(
        [_Bar(name, share, f"{int(share * 100 + 1e-9)}%") for name, share in shares.items()]
    )


def _delays(quality: Quality) -> Markup:
    total = quality.delays.total()
    shares = {name: quality.delays[name] / total for name in DELAYS if total}
    return _bar_chart([_Bar(name, share, f"{share:.0%}") for name, share in shares.items()])


def _article(article: Article) -> Markup:
    title = _clipped(article.title or "(no title)")
    details = (
        article.site,
        (article.published or "no date")[:16].replace("T", " "),
        article.source,
        ", ".join(article.authors[:3]),
    )
    return tag(
        "article",
        tag("h3", link(article.url, title), lang=article.language, dir="auto"),
        tag("p", *(tag("bdi", _clipped(text)) for text in details if text), class_="note"),
        tag("p", _clipped(article.body), lang=article.language, dir="auto"),
    )


def _clipped(text: str) -> str:
    return " ".join(text[:EXCERPT].split()) + ("…" if len(text) > EXCERPT else "")


def _site_table(data: ReportData) -> list[Markup]:
    """Every row is in the page; report.js sorts, filters and pages them."""
    status = data.status
    rows = [_site_row(site, data) for site in status.sites]
    rows += [_row_without_verdict(name, data) for name in status.without_verdict]
    if not rows:
        return [_note("No site has been harvested yet.")]
    head = tag(
        "tr",
        _sortable("Site"),
        _sortable("Verdict", aria_sort="ascending"),
        tag("th", "Evidence, and what to try", scope="col"),
        tag("th", "Trend", scope="col"),
        *(_sortable(name, class_="number") for name in NUMBERS),
    )
    body = (
        tag("tr", *cells, data_verdict=verdict, hidden="" if place >= PAGE else None)
        for place, (verdict, cells) in enumerate(rows)
    )
    table = tag("table", tag("thead", head), tag("tbody", *body), id="sites", data_page=PAGE)
    return [
        _controls(data),
        tag("div", table, class_="scroll", tabindex=0, role="region", aria_label="Table of sites"),
        tag(
            "p",
            tag("span", id="shown", role="status"),
            tag("button", "Show more", id="more", type="button", hidden=""),
            class_="paging",
        ),
    ]


def _controls(data: ReportData) -> Markup:
    counts = {verdict: n for verdict, n in count_verdicts(data.status.sites).items() if n}
    chips = (
        tag(
            "button",
            f"{_label(verdict)} {count:,}",
            type="button",
            value=verdict,
            aria_pressed="false",
            class_=f"badge {_tone(verdict)}",
        )
        for verdict, count in counts.items()
    )
    return tag(
        "div",
        tag("input", id="filter", type="search", placeholder="Filter", aria_label="Filter sites"),
        tag("div", *chips, id="verdicts", role="group", aria_label="Show only these verdicts"),
        class_="controls",
    )


def _sortable(name: str, **attributes: str) -> Markup:
    return tag("th", tag("button", name, type="button"), scope="col", **attributes)


def _site_row(site: SiteHarvest, data: ReportData) -> tuple[str, list[Markup]]:
    trend, failures = data.trends.get(site.site), failures_in(site.downloads.outcomes)
    dated = trend.dated if trend else None
    tone = "bad" if needs_person(site) else _tone(site.verdict)
    return site.verdict, [
        tag("th", tag("bdi", site.site), scope="row"),
        tag(
            "td",
            tag("span", _label(site.verdict), class_=f"badge {tone}"),
            _age(site, data),
            data_value=rank(site),
        ),
        tag("td", site.evidence, _advice(site.advice)),
        tag("td", _sparkline(trend.stored if trend else [])),
        _number(site.downloads.stored),
        _number(site.downloads.listed),
        _number(sum(site.downloads.missing.values()), by_reason(site.downloads.missing)),
        _number(failures.total(), by_reason(failures)),
        tag(
            "td",
            "–" if dated is None else f"{dated:.0%}",
            class_="number",
            data_value=-1 if dated is None else round(dated, 3),
        ),
        _number(data.status.totals.get(site.site, Totals()).articles),
    ]


def _row_without_verdict(name: str, data: ReportData) -> tuple[str, list[Markup]]:
    return "", [
        tag("th", tag("bdi", name), scope="row"),
        tag("td", "–", data_value=len(WORST_FIRST)),
        tag("td", "No harvest of this site has ended yet."),
        tag("td"),
        *[tag("td", "–", class_="number", data_value=-1)] * (len(NUMBERS) - 1),
        _number(data.status.totals[name].articles),
    ]


def _age(site: SiteHarvest, data: ReportData) -> str:
    latest, since = data.status.harvest, verdict_since(site)
    if latest and site.harvest < latest.number - (latest.ended is None):
        return tag("small", f" as of harvest {site.harvest}")
    if has_problem(site.verdict):
        return tag("small", f" since harvest {since}" if since < site.harvest else " new")
    return ""


def _advice(text: str) -> str:
    """Commands and keys are written between backticks."""
    parts = (tag("code", part) if odd % 2 else part for odd, part in enumerate(text.split("`")))
    return tag("small", " ", *parts) if text else ""


def _number(count: int, title: str = "") -> Markup:
    return tag("td", f"{count:,}", class_="number", data_value=count, title=title or None)


def _label(verdict: str) -> str:
    return verdict.replace("_", " ")


def _tone(verdict: str) -> str:
    if verdict in FAULTS:
        return "bad"
    return {"behind": "warn", "incomplete": "warn", "healthy": "good"}.get(verdict, "calm")


class _Bar(NamedTuple):
    label: str
    share: float
    figure: str
    tone: str | None = None


def _note(text: str) -> Markup:
    return tag("p", text, class_="note")


def _column_chart(columns: Sequence[Column]) -> Markup:
    if not columns:
        return _note("No harvest has run yet.")
    highest = max(column.articles for column in columns) or 1
    items = (
        tag(
            "li",
            tag("span", column.label, class_="when"),
            tag("span", class_="column", style=f"--share:{column.articles / highest:.3f}"),
            tag("span", _short(column.articles), class_="figure"),
            title=f"{column.title}: {column.articles:,} articles",
        )
        for column in columns
    )
    return tag("ol", *items, class_="columns dense" if len(columns) > 14 else "columns")


def _bar_chart(rows: Sequence[_Bar]) -> Markup:
    if not rows:
        return _note("None.")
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


def _sparkline(counts: Sequence[int]) -> Markup:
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
