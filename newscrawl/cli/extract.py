"""`extract` and `parse`: extraction without downloading."""

from __future__ import annotations

import asyncio
import json
import logging
import signal
import sys
import time
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from newscrawl.cli.common import opened_store, run, warn_of_unknown_sites, with_settings
from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import LogSettings, Settings
from newscrawl.text import counted, itemised, printable

if TYPE_CHECKING:
    from newscrawl.delivery.diff import Diff
    from newscrawl.engine.extraction_job import Batches, ExtractionJob, ExtractionStats
    from newscrawl.sites.site import Site
    from newscrawl.store.records import Breakdown, Selection

log = logging.getLogger(__name__)

STDOUT = Path("-")

FIRST_LINE, LONGEST_INTERVAL = 10, 600  # seconds; the wait doubles
MOST_MISSES_SHOWN = 30


@dataclass(frozen=True)
class _Options:
    everything: bool
    diff: bool
    output: Path | None
    as_json: bool
    cluster: str | None

    @property
    def commits(self) -> bool:
        return not (self.diff or self.output)

    @property
    def streams(self) -> bool:
        return self.diff or self.output == STDOUT


@click.command("extract")
@click.option("--sites", "path", type=Path, metavar="PATH", help="Site files.  [default: ./sites]")
@click.option("--site", metavar="NAME", multiple=True, help="Only this site; may be repeated.")
@click.option("--since", metavar="2d|DATE", help="Published since then, or fetched if undated.")
@click.option("--all", "everything", is_flag=True, help="Also pages that are up to date.")
@click.option("--diff", is_flag=True, help="Print what would change, and write nothing.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write there, not to the store.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option("--cluster", metavar="ADDRESS", help="Run on Ray: an address, auto or local.")
@with_settings
def extract_command(
    settings: Settings,
    path: Path | None,
    site: tuple[str, ...],
    since: str | None,
    everything: bool,
    diff: bool,
    output: Path | None,
    as_json: bool,
    cluster: str | None,
) -> None:
    """Extract articles from stored pages, without downloading.

    Takes the pages that are new, or whose extractor, templates or profile changed, and resumes
    after an interruption. A site whose file is not given keeps the templates that it was last
    extracted with.
    """
    from newscrawl.delivery.export import format_of
    from newscrawl.sites.load import load_sites
    from newscrawl.store.queries import selection_of
    from newscrawl.workers.plugins import check_parsers

    if diff and output:
        raise UsageError("--diff writes nothing: leave out -o, or redirect the output")
    if output and output != STDOUT:
        format_of(output)
    selection = selection_of(site, since, None, None, None, None, time.time())
    sites, problems, _ = load_sites(path, required=path is not None)
    for problem in problems:
        log.warning("%s", problem)
    check_parsers(settings, (s for s in sites if not site or s.name in site))
    options = _Options(everything or output is not None, diff, output, as_json, cluster)
    run(_until_signalled(_extract(settings, sites, selection, options)))


async def _until_signalled(work: Coroutine[None, None, None]) -> None:
    task = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        await task
    except asyncio.CancelledError:
        raise NewscrawlError("interrupted; what was committed so far is kept") from None


async def _extract(
    settings: Settings, sites: list[Site], selection: Selection, options: _Options
) -> None:
    from newscrawl.delivery.runner import Pipelines
    from newscrawl.engine.extraction_job import ExtractionJob, stored_stories
    from newscrawl.store.records import Selection
    from newscrawl.store.words.index import SEGMENT
    from newscrawl.workers.runtime import open_runtime

    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(opened_store(settings))
        pipelines = Pipelines(store, settings) if options.commits else None
        runtime = await stack.enter_async_context(open_runtime(options.cluster, settings))
        profiles = await store.profiles(sites, remember=options.commits)
        # Templates go by the site's name, so those of a misnamed file would silently do nothing.
        await warn_of_unknown_sites(
            store, selection.sites or [s.name for s in sites if s.templates]
        )
        job = ExtractionJob(store, settings, profiles, runtime)
        stack.push_async_callback(job.extractors.stop, grace=0)
        names = selection.sites or sorted(await store.totals())
        profiles = await job.learn(names, save=options.commits)
        batches = partial(
            stored_stories, store, settings, profiles, selection, everything=options.everything
        )
        if total := sum([len(ids) async for ids in batches()]):
            log.info("Extracting %s", _stories(total))
        elif not options.everything:
            log.info("Everything is up to date; --all extracts it again")
        pages_before = await store.count_pages()
        progress = asyncio.create_task(
            _show_progress(job, total, settings.log, not options.streams)
        )
        try:
            diff = await _run_job(job, batches(), profiles, options)
        finally:
            progress.cancel()
            await asyncio.wait([progress])
        if options.commits and (dropped := pages_before - await store.count_pages()) > 0:
            log.info("Dropped %s that added nothing to a stored story", counted(dropped, "page"))
        held = None
        if options.commits:
            await store.word_index.complete()
            if job.stats.stories >= SEGMENT:  # fewer leave little behind
                await store.word_index.prune(least_share=0.5)
            held = await store.break_down(selection)
        _summarise(job, diff, held, options, filtered=selection != Selection())
        if pipelines:
            await pipelines.run()
            for note in pipelines.notes:
                log.warning("%s", note)
            if down := [address for address, problem in pipelines.targets.items() if problem]:
                raise NewscrawlError(f"could not deliver to {', '.join(down)}")


async def _run_job(
    job: ExtractionJob, batches: Batches, sites: list[Site], options: _Options
) -> Diff | None:
    from newscrawl.delivery.diff import Diff
    from newscrawl.delivery.export import time_zones, write_articles

    if options.diff:
        diff = Diff(options.as_json)
        async with aclosing(job.pairs(batches)) as pairs:
            async for old, new in pairs:
                diff.add(old, new)
        return diff
    if options.output:
        path = None if options.output == STDOUT else options.output
        async with aclosing(job.articles(batches)) as articles:
            written = await write_articles(articles, path, zones=time_zones(sites))
        log.info("Wrote %s to %s", counted(written, "article"), path or "stdout")
        if duplicates := sum(site.articles for site in job.stats.sites.values()) - written:
            log.info("Left out %s: the same story as one that was written", f"{duplicates:,}")
    else:
        await job.commit(batches)
    return None


def _summarise(
    job: ExtractionJob,
    diff: Diff | None,
    held: Breakdown | None,
    options: _Options,
    *,
    filtered: bool,
) -> None:
    out = sys.stderr if options.output == STDOUT else sys.stdout
    if not options.as_json:
        print(*_summary_lines(job.stats), *(diff.totals() if diff else ()), sep="\n", file=out)
        if held:
            print(_breakdown_line(held, filtered=filtered), file=out)
    elif diff:
        diff.finish_json(_summary_json(job.stats))
    else:
        print(
            json.dumps(_summary_json(job.stats) | ({"store": asdict(held)} if held else {})),
            file=out,
        )


async def _show_progress(job: ExtractionJob, total: int, settings: LogSettings, bar: bool) -> None:
    """A bar on a terminal, and a log line now and then elsewhere. Runs until it is cancelled."""
    if not (bar and sys.stderr.isatty() and settings.format == "text"):
        interval = FIRST_LINE
        while True:
            await asyncio.sleep(interval)
            log.info("Extracted %s of %s", f"{job.stats.stories:,}", _stories(total))
            interval = min(2 * interval, LONGEST_INTERVAL)

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as progress:
        task = progress.add_task("Extracting", total=total)
        while True:
            progress.update(task, completed=job.stats.stories)
            await asyncio.sleep(0.2)


def _stories(count: int) -> str:
    return counted(count, "story", "stories")


def _summary_json(stats: ExtractionStats) -> dict[str, Any]:
    keys = ("stories", "articles", "failed", "revised", "withdrawn")
    details = ("fields", "template_hits", "template_misses")
    return {
        "stories": stats.stories,
        "articles": sum(site.articles for site in stats.sites.values()),
        "failed": stats.failed,
        **_changes(stats),
        "template_misses": sum(sum(s.template_misses.values()) for s in stats.sites.values()),
        "sites": [
            {"name": name} | {key: getattr(site, key) for key in (*keys, *details)}
            for name, site in sorted(stats.sites.items())
        ],
    }


def _changes(stats: ExtractionStats) -> dict[str, int]:
    return {
        "revised": sum(site.revised for site in stats.sites.values()),
        "withdrawn": sum(site.withdrawn for site in stats.sites.values()),
    }


def _breakdown_line(held: Breakdown, *, filtered: bool) -> str:
    left_out = itemised(
        {
            "not news": held.not_news,
            "the same story as an exported one": held.duplicates,
            "failed": held.failed,
            "not extracted yet": held.unextracted,
        }
    )
    return (
        f"The store holds {_stories(held.stories)}{' within these filters' if filtered else ''}, "
        f"and `export` gives {counted(held.exported, 'article')}"
        f"{f'; left out: {left_out}' if left_out else ''}."
    )


def _summary_lines(stats: ExtractionStats) -> Iterator[str]:
    news = sum(site.articles for site in stats.sites.values())
    yield (
        f"Extracted {_stories(stats.stories)}: {news:,} news, "
        f"{stats.stories - news - stats.failed:,} not news, {stats.failed:,} failed."
    )
    if changes := itemised(_changes(stats)):
        yield f"Stories that were downloaded again: {changes}."
    misses = [
        (count, name, field, site.template_hits.get(field, 0))
        for name, site in stats.sites.items()
        for field, count in site.template_misses.items()
    ]
    if misses:
        yield "Template rules that found nothing, and fell back to the generic extractor:"
    for count, name, field, hits in sorted(misses, reverse=True)[:MOST_MISSES_SHOWN]:
        yield printable(f"  {name}: {field} missed {count:,} of {count + hits:,}")
    if len(misses) > MOST_MISSES_SHOWN:
        yield f"  and {len(misses) - MOST_MISSES_SHOWN:,} more, which --json lists"


@click.command("parse")
@click.argument("files", type=Path, metavar="FILE...", nargs=-1, required=True)
@click.option("--url", help="The URL that the page came from.")
@click.option("--sites", "path", type=Path, metavar="PATH", help="Apply this site's templates.")
@with_settings
def parse_command(
    settings: Settings, files: tuple[Path, ...], url: str | None, path: Path | None
) -> None:
    """Extract HTML files, and print one JSON line for each.

    A file may be gzipped, and - is stdin. If a file cannot be read, it is named and the exit
    code is 1.
    """
    from newscrawl.engine.html_files import parse_files, site_for
    from newscrawl.urls.clean import clean_url
    from newscrawl.workers.plugins import check_parsers

    if url is not None and not (url := clean_url(url if "://" in url else f"https://{url}")):
        raise UsageError("--url needs a web address, such as https://news.example/story/1")
    site = site_for(url, path)
    if site:
        check_parsers(settings, [site])
    if failed := run(parse_files(files, url, site, settings, _print_record)):
        raise NewscrawlError(f"{counted(failed, 'file')} could not be parsed")


def _print_record(record: dict[str, Any]) -> None:
    from newscrawl.delivery.export import json_line

    sys.stdout.buffer.write(json_line(record))
    sys.stdout.buffer.flush()
