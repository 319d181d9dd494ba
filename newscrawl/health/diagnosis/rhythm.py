"""How much a site usually brings in a night. A thin night is no fault, only a reason to look."""

from newscrawl.health.diagnosis.memory import FEW, Memory
from newscrawl.records import SiteHarvest
from newscrawl.times import DAY

NIGHTS_KEPT = 42
THIN = 0.25  # of the usual night
WHOLE_NIGHT = 0.9  # cron is never exact
SCHEDULED = 240  # seconds between harvests, from which on the clock is believed


def share_of_night(tonight: SiteHarvest, previous: SiteHarvest | None, memory: Memory) -> float:
    """A harvest counts as a night, unless the site is on a schedule that is more frequent."""
    if previous is None:
        return 1
    elapsed = max(0, tonight.started - previous.started)
    memory.clocked = memory.clocked or tonight.forever or elapsed >= SCHEDULED
    return min(1, elapsed / DAY) if memory.clocked else 1


def is_thin(stories: int, share: float, memory: Memory) -> bool:
    return not stories or stories < THIN * share * memory.usual


def learn_rhythm(stories: int, share: float, memory: Memory) -> None:
    memory.open_share += share
    memory.open_stories += stories
    if memory.open_share < WHOLE_NIGHT:
        return
    # The first few nights may all be backlog, so until then any story makes an ordinary one.
    least = THIN * memory.usual if len(memory.nights) >= FEW else 0
    if memory.open_stories >= max(1, least):
        memory.nights = [*memory.nights, memory.open_stories][-NIGHTS_KEPT:]
    memory.open_share, memory.open_stories = 0, 0
