import asyncio
import json
import logging
import signal
import sys
import time
from collections.abc import Collection, Coroutine
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from pathlib import Path

import click
from msgspec.structs import asdict

from newscrawl.cli.extract_diff import Diff
from newscrawl.cli.extract_summary import (
    breakdown_line,
    show_progress,
    stories,
    summary_json,
    summary_lines,
)
from newscrawl.cli.options import run, with_settings
from newscrawl.delivery.export import format_of, time_zones, write_articles
from newscrawl.delivery.runner import Pipelines
from newscrawl.engine.recipes import recipes_for
from newscrawl.engine.reextraction import Reextraction
from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import Settings, nearest
from newscrawl.sites.load import load_sites
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.breakdown import Breakdown, break_down, count_pages
from newscrawl.store.filters import selection_of
from newscrawl.store.protocol import Selection, Store
from newscrawl.text import counted
from newscrawl.workers.checking import check_parsers
from newscrawl.workers.runtime import LocalRuntime, Runtime

log = logging.getLogger(__name__)

STDOUT = Path("-")


@dataclass(frozen=True)
class Options:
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
@click.option("--sites", "path", type=Path, metavar="PATH", help="[default: ./sites]")
@click.option("--site", metavar="NAME", multiple=True, help="Only this site; may be repeated.")
@click.option("--since", metavar="2d|DATE", help="Published since then, or fetched if undated.")
@click.option("--all", "everything", is_flag=True, help="Also what is up to date.")
@click.option("--diff", is_flag=True, help="Print what would change, and write nothing.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write there, not to the store.")
@click.option("--json", "as_json", is_flag=True, help="The summary as JSON.")
@click.option("--cluster", metavar="ADDRESS", help="A Ray address, `auto` or `local`.")
@with_settings
def command(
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
    """Extract stored pages that are new, or whose extractor or templates changed.

    Needs no network, and goes on where it was interrupted. A site whose file is not given keeps
    the templates that it was last extracted with.
    """
    if diff and output:
        raise UsageError("--diff writes nothing: leave out -o, or redirect the output")
    if output and output != STDOUT:
        format_of(output)
    selection = selection_of(site, since, None, None, None, None, time.time())
    sites, problems = load_sites(path, required=path is not None)
    for problem in problems:
        log.warning("%s", problem)
    check_parsers(settings, (s for s in sites if not site or s.name in site))
    options = Options(everything or output is not None, diff, output, as_json, cluster)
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
    settings: Settings, sites: list[Site], selection: Selection, options: Options
) -> None:
    async with AsyncExitStack() as stack:
        store = await open_store(settings)
        stack.push_async_callback(store.close)
        pipelines = Pipelines(store, settings) if options.commits else None
        runtime: Runtime = LocalRuntime()
        if options.cluster:
            from newscrawl.workers.ray.connection import open_cluster

            runtime = await stack.enter_async_context(open_cluster(options.cluster, settings))
        recipes = await recipes_for(store, sites, remember=options.commits)
        await _warn_of_strangers(store, selection.sites, sites)
        job = Reextraction(
            store, settings, recipes, runtime, selection, everything=options.everything
        )
        if total := await job.count():
            log.info("Extracting %s", stories(total))
        elif not options.everything:
            log.info("Everything is up to date; --all extracts it again")
        pages_before = await count_pages(store)
        progress = asyncio.create_task(show_progress(job, total, settings.log, not options.streams))
        try:
            diff = await _carry_out(job, recipes, options)
        finally:
            progress.cancel()
            await asyncio.wait([progress])
        if options.commits and (dropped := pages_before - await count_pages(store)) > 0:
            log.info("Dropped %s that a later download replaced", counted(dropped, "earlier page"))
        held = await break_down(store.backend, selection) if options.commits else None
        _summarise(job, diff, held, options, filtered=selection != Selection())
        if pipelines:
            pipelines.finish()
            await pipelines.run()
            for note in pipelines.notes:
                log.warning("%s", note)


async def _carry_out(job: Reextraction, sites: list[Site], options: Options) -> Diff | None:
    if options.diff:
        diff = Diff(options.as_json)
        async with aclosing(job.pairs()) as pairs:
            async for old, new in pairs:
                diff.add(old, new)
        return diff
    if options.output:
        path = None if options.output == STDOUT else options.output
        async with aclosing(job.articles()) as articles:
            written = await write_articles(articles, path, zones=time_zones(sites))
        log.info("Wrote %s to %s", counted(written, "article"), path or "stdout")
        if duplicates := sum(site.articles for site in job.tally.sites.values()) - written:
            log.info("Left out %s: the same story as one that was written", f"{duplicates:,}")
    else:
        await job.commit()
    return None


def _summarise(
    job: Reextraction,
    diff: Diff | None,
    held: Breakdown | None,
    options: Options,
    *,
    filtered: bool,
) -> None:
    out = sys.stderr if options.output == STDOUT else sys.stdout
    if not options.as_json:
        print(*summary_lines(job.tally), *(diff.totals() if diff else ()), sep="\n", file=out)
        if held:
            print(breakdown_line(held, filtered=filtered), file=out)
    elif diff:
        diff.finish_json(summary_json(job.tally))
    else:
        print(
            json.dumps(summary_json(job.tally) | ({"store": asdict(held)} if held else {})),
            file=out,
        )


async def _warn_of_strangers(store: Store, named: Collection[str], sites: list[Site]) -> None:
    """Templates go by the site's name, so those of a misnamed file would silently do nothing."""
    known = await store.totals()
    strangers = [n for n in named or (s.name for s in sites if s.templates) if n not in known]
    for name in strangers[:5]:
        hint = nearest(name, known) if known else ""
        hint = f"; {hint}" if hint.startswith("did you") or 0 < len(known) <= 10 else ""
        log.warning("The store has nothing from a site named %s%s", name, hint)
