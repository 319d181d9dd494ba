"""A harvest's progress on stderr: live on a terminal, a plain line now and then elsewhere."""

import logging
import os
import sys
from collections import deque
from typing import TYPE_CHECKING, Self

from newscrawl.health.reasons import by_reason, failures_in
from newscrawl.health.summary import counts_line, took
from newscrawl.records import Harvest
from newscrawl.settings import LogSettings
from newscrawl.text import counted

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

log = logging.getLogger(__name__)

FIRST_LINE, LONGEST_INTERVAL = 30, 1800  # seconds; the wait doubles, so a night's mail stays short
RATE_SAMPLES = 20


class Progress:
    def __init__(self, settings: LogSettings | None = None) -> None:
        terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._is_live = terminal and (settings is None or settings.format == "text")
        self._live: Live | None = None
        self._number: int | None = None
        self._samples: deque[tuple[float, int]] = deque(maxlen=RATE_SAMPLES)
        self._next_line: float = FIRST_LINE

    def __enter__(self) -> Self:
        if self._is_live:
            from rich.console import Console
            from rich.live import Live

            # stdout may be a pipe that waits for the summary.
            self._live = Live(
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def update(self, harvest: Harvest) -> None:
        if harvest.number != self._number:
            self._number, self._next_line = harvest.number, FIRST_LINE
            self._samples.clear()
        self._samples.append((harvest.updated, harvest.requests))
        elapsed = harvest.updated - harvest.started
        if self._live:
            # An ended harvest leaves the screen to its summary.
            self._live.update(
                "" if harvest.ended else _display(harvest, self._rate()), refresh=True
            )
        elif harvest.ended is None and elapsed >= self._next_line:
            self._next_line = elapsed + min(elapsed, LONGEST_INTERVAL)
            waiting = counted(harvest.download_backlog, "URL")
            log.info("After %s: %s, %s waiting", took(harvest), counts_line(harvest), waiting)

    def _rate(self) -> float:
        (then, before), (now, requests) = self._samples[0], self._samples[-1]
        return (requests - before) / (now - then) if now > then else 0


def _display(harvest: Harvest, rate: float) -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    stages = Table.grid(padding=(0, 2))
    for justify in ("left", "left", "right", "right", "left"):
        stages.add_column(justify=justify, no_wrap=True)
    for stage, done, noun, waiting, workers in (
        ("Download", harvest.requests, "request", harvest.download_backlog, harvest.downloaders),
        ("Extract", harvest.articles, "article", harvest.extraction_backlog, harvest.extractors),
    ):
        bar = ProgressBar(done + waiting or 1, done, width=20, complete_style="cyan")
        running = Text(counted(workers, "worker"), "dim")
        stages.add_row(stage, bar, counted(done, noun), f"{waiting:,} waiting", running)

    facts = [counted(harvest.sites, "site"), took(harvest), f"{harvest.stored:,} stored"]
    heading = Text.assemble(
        (f"Harvest {harvest.number}", "bold"), "  ", " · ".join([*facts, f"{rate:,.0f} requests/s"])
    )
    if failures := failures_in(harvest.outcomes):
        failed = Text(f"Failed    {by_reason(failures, 3)}", "yellow", no_wrap=True)
        return Group(heading, stages, failed)
    return Group(heading, stages)
