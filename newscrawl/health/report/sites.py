"""The table of sites. Every row is in the page; report.js sorts, filters and pages them."""

from newscrawl.health.reasons import by_reason, failures_in
from newscrawl.health.report.charts import nothing, sparkline
from newscrawl.health.report.facts import Facts
from newscrawl.health.report.markup import Markup, tag
from newscrawl.health.verdicts import (
    FAULTS,
    WORST_FIRST,
    count_verdicts,
    is_troubled,
    needs_person,
    rank,
    verdict_since,
)
from newscrawl.records import SiteHarvest
from newscrawl.store.protocol import Totals

PAGE = 50  # rows shown at first
NUMBERS = ("New", "Listed", "Missing", "Failed", "Dated", "Articles")


def site_table(facts: Facts) -> list[Markup]:
    status = facts.status
    rows = [_judged(site, facts) for site in status.sites]
    rows += [_unjudged(name, facts) for name in status.unjudged]
    if not rows:
        return [nothing("No site has been harvested yet.")]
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
        _controls(facts),
        tag("div", table, class_="scroll", tabindex=0, role="region", aria_label="Table of sites"),
        tag(
            "p",
            tag("span", id="shown", role="status"),
            tag("button", "Show more", id="more", type="button", hidden=""),
            class_="paging",
        ),
    ]


def _controls(facts: Facts) -> Markup:
    counts = {verdict: n for verdict, n in count_verdicts(facts.status.sites).items() if n}
    chips = (
        tag(
            "button",
            f"{_spoken(verdict)} {count:,}",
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


def _judged(site: SiteHarvest, facts: Facts) -> tuple[str, list[Markup]]:
    trend, failures = facts.trends.get(site.site), failures_in(site.downloads.outcomes)
    dated = trend.dated if trend else None
    tone = "bad" if needs_person(site) else _tone(site.verdict)
    return site.verdict, [
        tag("th", tag("bdi", site.site), scope="row"),
        tag(
            "td",
            tag("span", _spoken(site.verdict), class_=f"badge {tone}"),
            _age(site, facts),
            data_value=rank(site),
        ),
        tag("td", site.evidence, _advice(site.advice)),
        tag("td", sparkline(trend.stored if trend else [])),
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
        _number(facts.status.totals.get(site.site, Totals()).articles),
    ]


def _unjudged(name: str, facts: Facts) -> tuple[str, list[Markup]]:
    return "", [
        tag("th", tag("bdi", name), scope="row"),
        tag("td", "–", data_value=len(WORST_FIRST)),
        tag("td", "No harvest of this site has ended yet."),
        tag("td"),
        *[tag("td", "–", class_="number", data_value=-1)] * (len(NUMBERS) - 1),
        _number(facts.status.totals[name].articles),
    ]


def _age(site: SiteHarvest, facts: Facts) -> str:
    latest, since = facts.status.harvest, verdict_since(site)
    if latest and site.harvest < latest.number - (latest.ended is None):
        return tag("small", f" as of harvest {site.harvest}")
    if is_troubled(site.verdict):
        return tag("small", f" since harvest {since}" if since < site.harvest else " new")
    return ""


def _advice(text: str) -> str:
    """Commands and keys are written between backticks."""
    parts = (tag("code", part) if odd % 2 else part for odd, part in enumerate(text.split("`")))
    return tag("small", " ", *parts) if text else ""


def _number(count: int, title: str = "") -> Markup:
    return tag("td", f"{count:,}", class_="number", data_value=count, title=title or None)


def _spoken(verdict: str) -> str:
    return verdict.replace("_", " ")


def _tone(verdict: str) -> str:
    if verdict in FAULTS:
        return "bad"
    return {"behind": "warn", "incomplete": "warn", "healthy": "good"}.get(verdict, "calm")
