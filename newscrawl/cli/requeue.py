"""`newscrawl requeue`"""

import time

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.errors import UsageError
from newscrawl.records import Reason
from newscrawl.settings import Settings, nearest
from newscrawl.text import counted
from newscrawl.times import parse_since, parse_until


@click.command("requeue")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--site", "sites", metavar="NAME", multiple=True, help="Only this site's URLs.")
@click.option("--reason", "reasons", metavar="REASON", multiple=True, help="As `why` names it.")
@click.option("--since", metavar="2d|DATE", help="Only what ended, or was published, since then.")
@click.option("--until", metavar="2d|DATE", help="And until then.")
@click.option("--stored", is_flag=True, help="Stored pages too. Each stays until it is replaced.")
@click.option("--dry-run", is_flag=True, help="Only count.")
@with_settings
def command(
    settings: Settings,
    urls: tuple[str, ...],
    sites: tuple[str, ...],
    reasons: tuple[str, ...],
    since: str | None,
    until: str | None,
    stored: bool,
    dry_run: bool,
) -> None:
    """Put URLs back for the next harvest: the failed ones, unless you name others."""
    from newscrawl.engine.admin import Choice, requeue
    from newscrawl.store.protocol import Selection

    known = [reason.value for reason in Reason]
    for reason in reasons:
        if reason not in known:
            raise UsageError(f"there is no reason {reason!r}; {nearest(reason, known)}")
    now = time.time()
    selection = Selection(
        sites=sites,
        since=None if since is None else parse_since(since, now),
        until=None if until is None else parse_until(until, now),
    )
    choice = Choice(selection, urls, frozenset(map(Reason, reasons)), stored)
    total = counted(run(requeue(settings, choice, dry_run=dry_run)), "URL")
    click.echo(f"Would requeue {total}." if dry_run else f"Requeued {total} for the next harvest.")
