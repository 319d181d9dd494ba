"""What `extract` shows while it runs, and when it has ended."""

import asyncio
import gzip
import io
import json
import logging
import signal
import sys
import time
from collections.abc import Collection, Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from newscrawl.cli.common import run, with_settings
from newscrawl.delivery.diff import Diff
from newscrawl.delivery.export import format_of, json_line, record_of, time_zones, write_articles
from newscrawl.delivery.runner import Pipelines
from newscrawl.engine.extraction_job import ExtractionStats, Reextraction
from newscrawl.engine.parser import ProgramParser
from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.extraction.article import extract, extract_story
from newscrawl.records import Article, Kind, Page
from newscrawl.settings import LogSettings, Settings, nearest
from newscrawl.sites.load import load_sites
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.queries import selection_of
from newscrawl.store.records import Breakdown, Selection
from newscrawl.store.store import Store
from newscrawl.store.values import storable
from newscrawl.text import counted, itemised, printable
from newscrawl.times import iso
from newscrawl.urls.clean import clean_url, host_of
from newscrawl.workers.plugins import check_parsers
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
            from newscrawl.workers.ray.cluster import open_cluster

            runtime = await stack.enter_async_context(open_cluster(options.cluster, settings))
        recipes = await store.profiles(sites, remember=options.commits)
        await _warn_of_strangers(store, selection.sites, sites)
        job = Reextraction(
            store, settings, recipes, runtime, selection, everything=options.everything
        )
        if total := await job.count():
            log.info("Extracting %s", stories(total))
        elif not options.everything:
            log.info("Everything is up to date; --all extracts it again")
        pages_before = await store.count_pages()
        progress = asyncio.create_task(show_progress(job, total, settings.log, not options.streams))
        try:
            diff = await _carry_out(job, recipes, options)
        finally:
            progress.cancel()
            await asyncio.wait([progress])
        if options.commits and (dropped := pages_before - await store.count_pages()) > 0:
            log.info("Dropped %s that a later download replaced", counted(dropped, "earlier page"))
        held = await store.break_down(selection) if options.commits else None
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


def summary_json(tally: ExtractionStats) -> dict[str, Any]:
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


def summary_lines(tally: ExtractionStats) -> Iterator[str]:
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


STDIN = Path("-")
LARGEST_FILE = 200 << 20


@click.command("parse")
@click.argument("files", type=Path, metavar="FILE...", nargs=-1, required=True)
@click.option("--url", help="The address that the page came from.")
@click.option("--sites", "path", type=Path, metavar="PATH", help="Apply this site's templates.")
@with_settings
def parse_command(
    settings: Settings, files: tuple[Path, ...], url: str | None, path: Path | None
) -> None:
    """Extract HTML files, one JSON line each.

    A file may be gzipped, and - is stdin. One that cannot be read is named, and the exit
    code is then 1.
    """
    if url is not None and not (url := clean_url(url if "://" in url else f"https://{url}")):
        raise UsageError("--url needs a web address, such as https://news.example/story/1")
    site = _site_for(url, path)
    if site:
        check_parsers(settings, [site])
    if failed := run(_parse(files, url, site, settings)):
        raise NewscrawlError(f"{counted(failed, 'file')} could not be parsed")


def _site_for(url: str | None, path: Path | None) -> Site | None:
    if not (url or path):
        return None
    from newscrawl.sites.load import load_sites
    from newscrawl.sites.scope import Scope

    sites = load_sites(path, required=path is not None).sites
    if url and (covering := [site for site in sites if Scope(site).covers(host_of(url))]):
        return max(
            covering,
            key=lambda site: (
                Scope(site).refusal(url, Kind.ARTICLE) is None,
                host_of(url) in map(host_of, site.start),
                bool(site.channels),
            ),
        )
    if path and len(sites) == 1 and not url:
        return sites[0]
    if path and not url:
        raise UsageError(f"{path} holds {len(sites)} sites: give --url, or one site's file")
    if path:
        log.warning("No site in %s covers %s, so no template applies", path, url)
    return None


async def _parse(
    files: Sequence[Path], url: str | None, site: Site | None, settings: Settings
) -> int:
    """Print each file's article, and count the files that have none."""
    name = site.parser if site else None
    parser = ProgramParser(name, settings.parsers[name]) if name else None
    failed = 0
    try:
        for file in files:
            try:
                if site and (site.templates or site.timezone or parser):
                    article = await _read_for_site(file, url, site, parser)
                else:
                    article = extract(_content(file), url)
                    article = replace(article, site=site.name) if site else article
            except Exception as error:
                log.error("%s: %s", file, getattr(error, "strerror", None) or error)
                failed += 1
            else:
                record = record_of(article) | {"file": storable(str(file))}
                sys.stdout.buffer.write(json_line(record))
                sys.stdout.buffer.flush()
    finally:
        if parser:
            await parser.close()
    return failed


async def _read_for_site(
    file: Path, url: str | None, site: Site, parser: ProgramParser | None
) -> Article:
    """Read the file as a harvest of the site would, had it fetched the page when it was saved."""
    address = url or site.start[0]
    page = Page(
        url=address,
        final_url=address,
        story_url=address,
        site=site.name,
        status=200,
        headers={},
        content=_content(file),
        fetched=iso(time.time() if file == STDIN else file.stat().st_mtime),
    )
    article, _, misses = extract_story([page], site)
    if misses:
        log.warning("%s: the template found nothing for %s", file, ", ".join(misses))
    if parser:
        article = await parser.improve(article, [page], article.id or "")
    return replace(article, id=article.id if url else None, url=url, fetched=None)


def _content(file: Path) -> bytes:
    if file == STDIN:
        content = sys.stdin.buffer.read(LARGEST_FILE + 1)
    else:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise ValueError(f"larger than {LARGEST_FILE >> 20} MB")
    return content
