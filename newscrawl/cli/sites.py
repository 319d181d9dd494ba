"""`sites list`, `sites check` and `sites rename`."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from newscrawl.cli.common import label_option, opened_store, run, with_settings
from newscrawl.errors import NewscrawlError
from newscrawl.settings import Settings
from newscrawl.text import counted, printable

if TYPE_CHECKING:
    from newscrawl.engine.check import Sample, SiteCheck, Source
    from newscrawl.sites.labels import Wanted
    from newscrawl.sites.profile import Profile

MAX_SHOWN = 8
LINK_CLASSES = {"article": "to articles", "hub": "to sections and lists", "other": "to other pages"}

log = logging.getLogger(__name__)
sites_option = click.option(
    "--sites",
    "path",
    type=Path,
    metavar="PATH",
    help="Site files or a list of sites.  [default: ./sites]",
)


@click.group("sites")
def sites_command() -> None:
    """List the configured sites, or test or rename one."""


@sites_command.command("list")
@click.argument("named", metavar="[URL|SITE]...", nargs=-1)
@sites_option
@label_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each site.")
@with_settings
def list_sites(
    settings: Settings, named: tuple[str, ...], path: Path | None, labels: Wanted, as_json: bool
) -> None:
    """List the sites with their start URLs. Passwords, headers and cookies stay hidden."""
    from newscrawl.sites.load import load_sites
    from newscrawl.sites.toml_file import site_as_dict

    sites, problems, _ = load_sites(path, named, labels)
    for problem in problems:
        log.warning("%s", problem)
    width = min(max(len(site.name) for site in sites), 40)
    for site in sites:
        if as_json:
            click.echo(json.dumps(site_as_dict(site), ensure_ascii=False))
        else:
            shown = "".join(f"  {key}={value}" for key, value in site.labels.items())
            click.echo(printable(f"{site.name:<{width}}  {' '.join(site.start)}{shown}"))
    if not as_json:
        log.info("%s", counted(len(sites), "site"))


@sites_command.command()
@click.argument("target", metavar="URL|SITE")
@sites_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@with_settings
def check(settings: Settings, target: str, path: Path | None, as_json: bool) -> None:
    """Test a site with a few requests, and suggest a site file. Stores nothing."""
    from newscrawl.engine.check import check_site
    from newscrawl.sites.load import load_one_site

    site = load_one_site(path, target)
    log.info("checking %s", printable(site.name))
    result = run(check_site(settings, site))
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(result)))
    else:
        click.echo("\n".join(map(printable, _report(result))))
    if not result.reachable:
        raise NewscrawlError(printable(f"{site.name} did not answer: {result.starts[0].problem}"))


@sites_command.command()
@click.argument("old")
@click.argument("new")
@with_settings
def rename(settings: Settings, old: str, new: str) -> None:
    """Give a stored site a new name. If a site has that name, the two become one for good."""
    from newscrawl.engine.registration import rename_site
    from newscrawl.sites.values import check_name

    async def apply() -> bool:
        async with opened_store(settings) as store:
            return await rename_site(settings, store, old, check_name(new))

    click.echo(printable(f"{old} is now {'part of ' if run(apply()) else ''}{new}."))


def _report(check: SiteCheck) -> Iterator[str]:
    from newscrawl.health.reasons import words_for

    yield f"{check.site}: {counted(check.requests, 'request')}, nothing stored"
    yield from ("", "robots.txt")
    for robots in check.robots:
        delay = f", Crawl-delay {robots.crawl_delay:g} s" if robots.crawl_delay else ""
        yield f"  {robots.url}  {robots.state}{delay}, {counted(len(robots.sitemaps), 'sitemap')}"
    for title, sources in (
        ("Start pages", check.starts),
        ("Feeds", check.feeds),
        ("Sitemaps", check.sitemaps),
    ):
        yield from ("", title if sources else f"{title}: none found")
        yield from map(_source_line, sources[:MAX_SHOWN])
        if len(sources) > MAX_SHOWN:
            yield f"  and {len(sources) - MAX_SHOWN:,} more"
    yield from ("", "Links")
    for label, count in check.links.items():
        yield f"  {count:,} {LINK_CLASSES[label]}"
        yield from (f"      {url}" for url in check.examples[label])
    yield from (
        f"  {count:,} not followed: {words_for(rule)}" for rule, count in check.dropped.items()
    )
    yield from ("", "Articles" if check.articles else "Articles: none found")
    for sample in check.articles:
        yield from _sample_lines(sample)
    yield from ("", *_profile_lines(check.profile))
    if check.notes:
        yield from ("", *check.notes)
    yield from ("", "# A site file to start from; save it as sites/NAME.toml")
    yield from check.toml.splitlines()


def _profile_lines(profile: Profile | None) -> Iterator[str]:
    if profile is None:
        yield "Profile: none yet; a harvest learns it from the stories that it stores"
        return
    yield f"Profile, version {profile.version}, learned from the stored pages"
    for number, layout in enumerate(profile.layouts, 1):
        yield f"  layout {number}"
        places = [(name, getattr(layout, name)) for name in ("headline", "byline", "time")]
        places += [("body", layout.body or "no named element")]
        places += [("left out", place) for place in (*layout.teasers, *layout.lists)]
        yield from (f"      {name:<10} {place}" for name, place in places if place)
    others = f", or one of {len(profile.zones) - 1} with that offset" * (len(profile.zones) > 1)
    facts = {
        "repeated texts left out": len(profile.texts),
        "default images left out": len(profile.images),
        "title suffix": ", ".join(f'"{suffix}"' for suffix in profile.title_suffixes),
        "time zone": profile.zones and f"{profile.zones[0]}{others}",
        "dates": {True: "month first", False: "day first", None: ""}[profile.month_first],
    }
    yield from (f"  {name}: {value}" for name, value in facts.items() if value)


def _source_line(source: Source) -> str:
    arrow = f" -> {source.final_url}" if source.final_url else ""
    links = "not read" if source.links is None else counted(source.links, "link")
    return f"  {source.url}{arrow}  {source.problem or links}"


def _sample_lines(sample: Sample) -> Iterator[str]:
    article = sample.article
    if article is None:
        yield f"  {sample.url}  {sample.problem}"
        return
    yield f"  {sample.url}{'' if article.is_article else '  (not recognised as news)'}"
    opening = " ".join(article.body[:400].split())[:100]
    fields = {
        "title": article.title,
        "published": article.published,
        "source": article.source,
        "authors": ", ".join(article.authors),
        "body": opening and f"{opening}… ({counted(len(article.body), 'character')})",
        **article.extra,
    }
    for name, value in fields.items():
        missed = "  (the template found nothing)" if name in sample.template_misses else ""
        yield f"      {name:<10} {value or '-'}{missed}"
