"""What `extract` shows while it runs, and when it has ended."""

import asyncio
import logging
import sys
from collections.abc import Iterator
from typing import Any

from newscrawl.engine.extractor_tally import Tally
from newscrawl.engine.reextraction import Reextraction
from newscrawl.settings import LogSettings
from newscrawl.store.breakdown import Breakdown
from newscrawl.text import counted, itemised, printable

log = logging.getLogger(__name__)

FIRST_LINE, LONGEST_SILENCE = 10, 600  # seconds; the wait doubles
MOST_MISSES_SHOWN = 30


async def show_progress(job: Reextraction, total: int, settings: LogSettings, bar: bool) -> None:
    """A bar on a terminal, and a log line now and then elsewhere. Runs until it is cancelled."""
    if not (bar and sys.stderr.isatty() and settings.format == "text"):
        silence = FIRST_LINE
        while True:
            await asyncio.sleep(silence)
            log.info("Extracted %s of %s", f"{job.tally.stories:,}", stories(total))
            silence = min(2 * silence, LONGEST_SILENCE)

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as progress:
        task = progress.add_task("Extracting", total=total)
        while True:
            progress.update(task, completed=job.tally.stories)
            await asyncio.sleep(0.2)


def stories(count: int) -> str:
    return counted(count, "story", "stories")


def summary_json(tally: Tally) -> dict[str, Any]:
    keys = ("stories", "articles", "failed", "fields", "template_hits", "template_misses")
    return {
        "stories": tally.stories,
        "articles": sum(site.articles for site in tally.sites.values()),
        "failed": tally.failed,
        "template_misses": sum(sum(s.template_misses.values()) for s in tally.sites.values()),
        "sites": [
            {"name": name} | {key: getattr(site, key) for key in keys}
            for name, site in sorted(tally.sites.items())
        ],
    }


def breakdown_line(held: Breakdown, *, filtered: bool) -> str:
    left_out = itemised(
        {
            "not news": held.not_news,
            "the same story as an exported one": held.duplicates,
            "failed": held.failed,
            "not extracted yet": held.unextracted,
        }
    )
    return (
        f"The store holds {stories(held.stories)}{' within these filters' if filtered else ''}, "
        f"and `export` gives {counted(held.exported, 'article')}"
        f"{f'; left out: {left_out}' if left_out else ''}."
    )


def summary_lines(tally: Tally) -> Iterator[str]:
    news = sum(site.articles for site in tally.sites.values())
    yield (
        f"Extracted {stories(tally.stories)}: {news:,} news, "
        f"{tally.stories - news - tally.failed:,} not news, {tally.failed:,} failed."
    )
    misses = [
        (count, name, field, site.template_hits.get(field, 0))
        for name, site in tally.sites.items()
        for field, count in site.template_misses.items()
    ]
    if misses:
        yield "Template rules that found nothing, and fell back to the generic extractor:"
    for count, name, field, hits in sorted(misses, reverse=True)[:MOST_MISSES_SHOWN]:
        yield printable(f"  {name}: {field} missed {count:,} of {count + hits:,}")
    if len(misses) > MOST_MISSES_SHOWN:
        yield f"  and {len(misses) - MOST_MISSES_SHOWN:,} more, which --json lists"
