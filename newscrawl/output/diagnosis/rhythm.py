"""How much a site usually brings in a night, and how long it may rest."""

from newscrawl.output.diagnosis.memory import FEW, Finding, Memory
from newscrawl.records import SiteHarvest
from newscrawl.times import DAY

NIGHTS_KEPT = 42
THIN = 0.25  # of the usual night
WHOLE_NIGHT = 0.9  # cron is never exact
SCHEDULED = 240  # seconds between harvests, from which on the clock is believed
WEEKEND, LONG_WEEKEND, WEEK = 2, 3, 7
MISSED = 15  # stories that a lull must have cost before it can be told from chance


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
    # The first few nights may all be backlog, so until then any story makes an ordinary one.
    least = THIN * memory.usual if sum(map(bool, memory.nights)) >= FEW else 0
    ordinary = memory.open_stories >= max(1, least)
    if ordinary and memory.lull:
        # A rest that ends by itself is one of the site's habits; a long outage is not.
        if memory.lull <= WEEK or not long_lull(memory):
            memory.nights += [0] * memory.lull
        memory.lull = 0
    if memory.open_share < WHOLE_NIGHT:
        return
    if ordinary:
        memory.nights = [*memory.nights, memory.open_stories][-NIGHTS_KEPT:]
    else:
        memory.lull += 1
    memory.open_share, memory.open_stories = 0, 0


def long_lull(memory: Memory) -> Finding | None:
    """Pages that look well but have stopped changing, such as a feed that was abandoned."""
    nights, longest = memory.nights, memory.longest_lull
    if not nights or sum(nights) / len(nights) * memory.lull < MISSED:
        return None
    if sum(map(bool, nights)) < FEW:
        grace = 2 * WEEK
    else:
        grace = WEEKEND if len(nights) >= WEEK - 1 else LONG_WEEKEND
    if memory.lull <= max(grace, 2 * longest, LONG_WEEKEND if longest else 0):
        return None
    return Finding(
        "yield_dropped",
        f"Next to nothing for {memory.lull} nights, where {memory.usual:,} or more a night are"
        f" usual and the longest rest was {longest}.",
        "See whether the site still publishes. If so, its start page or feed may have been"
        " abandoned: try `newscrawl sites check` on it.",
    )
