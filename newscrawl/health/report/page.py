"""The report's page, put together."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files

from newscrawl.health.reasons import FAILURES, words_for
from newscrawl.health.report.charts import Bar, bars, columns, nothing
from newscrawl.health.report.facts import DELAYS, FIELDS, Facts, Quality
from newscrawl.health.report.markup import Markup, tag
from newscrawl.health.report.sites import site_table
from newscrawl.health.status import Status, size
from newscrawl.health.summary import gap_lines, listed_by, missing_by_reason, remarks
from newscrawl.health.verdicts import needs_person
from newscrawl.records import Article
from newscrawl.text import counted
from newscrawl.times import iso

EXCERPT = 200
NO_NETWORK = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
WITHOUT_SCRIPT = "#sites tr[hidden] { display: table-row } .controls { display: none }"


def render(facts: Facts) -> str:
    script = _asset("report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{NO_NETWORK}; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", f"Harvest report, {iso(facts.status.now)[:10]}"),
        tag("link", rel="icon", href="data:,"),
        tag("style", _asset("report.css")),
        tag("noscript", tag("style", Markup(WITHOUT_SCRIPT))),
    )
    body = tag("body", _header(facts.status), _main(facts), tag("script", script))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text("utf-8"))


def _header(status: Status) -> Markup:
    written = iso(status.now)[:16].replace("T", " ")
    return tag(
        "header",
        tag("h1", "Harvest report"),
        tag("p", status.headline),
        tag("p", f"newscrawl · {written} UTC", class_="note"),
    )


def _main(facts: Facts) -> Markup:
    status, quality = facts.status, facts.quality
    harvest = status.harvest
    latest = [site for site in status.sites if harvest and site.harvest == harvest.number]
    lines = [*gap_lines(status.sites), *(remarks(harvest, latest) if harvest else ())]
    notes = [tag("li", line) for line in lines]
    missing = missing_by_reason(status.sites)
    recent = f"Of {counted(quality.articles, 'recent article')}."
    return tag(
        "main",
        tag(
            "div",
            _figures(status),
            _section("Articles per night", columns(facts.nights)),
            class_="top",
        ),
        _section("Sites, worst first", *site_table(facts)),
        _section("Missing stories by reason", _reasons(missing)) if missing else "",
        _section("Worth knowing", tag("ul", *notes)) if notes else "",
        tag(
            "div",
            _section("Outcomes by reason", _reasons(harvest.outcomes if harvest else {})),
            _section("Links not followed", _reasons(harvest.dropped if harvest else {})),
            _section("Field coverage", _coverage(quality), nothing(recent)),
            _section("Delay from publication to harvest", _delays(quality)),
            class_="charts",
        ),
        _section(
            "Sample articles",
            tag("div", *map(_article, facts.samples), class_="samples")
            if facts.samples
            else nothing("No article has been extracted yet."),
        ),
    )


def _section(heading: str, *content: str) -> Markup:
    return tag("section", tag("h2", heading), *content)


def _figures(status: Status) -> Markup:
    total, faulty = status.total, sum(map(needs_person, status.sites))
    missing = missing_by_reason(status.sites).total()
    figures = (
        ("Need a person", f"{faulty:,} of {len(status.sites):,}", bool(faulty)),
        (
            "New articles",
            f"{status.harvest.articles if status.harvest else 0:,}",
            False,
        ),
        ("Stories listed", f"{listed_by(status.sites):,}", False),
        ("Missing", f"{missing:,}", bool(missing)),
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
    return bars(
        [
            Bar(
                words_for(reason), n / ranked[0][1], f"{n:,}", "bad" if reason in FAILURES else None
            )
            for reason, n in ranked
        ]
    )


def _coverage(quality: Quality) -> Markup:
    shares = {name: quality.fields[name] / quality.articles for name in FIELDS if quality.articles}
    # Rounded down, so that 100% means every article.
    return bars([Bar(name, share, f"{int(share * 100 + 1e-9)}%") for name, share in shares.items()])


def _delays(quality: Quality) -> Markup:
    total = quality.delays.total()
    shares = {name: quality.delays[name] / total for name in DELAYS if total}
    return bars([Bar(name, share, f"{share:.0%}") for name, share in shares.items()])


def _article(article: Article) -> Markup:
    title, url = _clipped(article.title or "(no title)"), article.url or ""
    linked = url.startswith(("http://", "https://"))
    details = (
        article.site,
        (article.published or "no date")[:16].replace("T", " "),
        article.source,
        ", ".join(article.authors[:3]),
    )
    return tag(
        "article",
        tag(
            "h3",
            tag("a", title, href=url, rel="noreferrer") if linked else title,
            lang=article.language,
            dir="auto",
        ),
        tag("p", *(tag("bdi", _clipped(text)) for text in details if text), class_="note"),
        tag("p", _clipped(article.body), lang=article.language, dir="auto"),
    )


def _clipped(text: str) -> str:
    return " ".join(text[:EXCERPT].split()) + ("…" if len(text) > EXCERPT else "")
