"""How a machine's cores are shared between downloaders and extractors. A pure policy."""

from typing import NamedTuple

PILED_UP = 2000  # unextracted pages for each core, above which capacity moves to extraction
DRAINED = 500  # and below which it may move back
# Another process costs a second of CPU and starts with empty caches: a brief rush won't repay it.
LONG_QUEUE, LONG_RUN = 5000, 15  # URLs, seconds
_SATURATED, _IDLE = 0.85, 0.4


class Share(NamedTuple):
    downloaders: int
    extractors: int


class Load(NamedTuple):
    unextracted: int | None  # None where nothing is extracted
    busy: float  # the share of a core that the average downloader uses
    urls_due: bool
    queued: int  # URLs
    seconds: float  # since the harvest began


def share_cores(cores: int, downloaders: int, load: Load, *, fixed: bool = False) -> Share:
    """The next share. It moves one downloader at a time, and leaves no core idle."""
    backlog = (load.unextracted or 0) / cores
    will_last = load.urls_due and (load.queued > LONG_QUEUE or load.seconds > LONG_RUN)
    most = cores if load.unextracted is None else max(cores - 1, 1)
    if fixed:
        pass
    elif backlog > PILED_UP or load.busy < _IDLE:
        downloaders = max(downloaders - 1, 1)
    elif will_last and load.busy > _SATURATED and backlog < DRAINED:
        downloaders = min(downloaders + 1, most)
    if load.unextracted is None:
        return Share(downloaders, 0)
    downloading = 0 if backlog > PILED_UP * 5 else round(downloaders * load.busy)
    return Share(downloaders, max(cores - downloading, 1))
