"""Nights on real publishing systems. docs/measurements.md describes them."""

from pathlib import Path

from tests.publishers.bed import Bed, Options, running_sites
from tests.publishers.figures import scorecard
from tests.publishers.site import Plan, Site
from tests.scenarios.scorecard import Scorecard

REQUESTS_PER_STORY = 1.7
FEED_LENGTH = 10


async def edited_nights(
    folder: Path, plans: list[Plan], options: Options, nights: int = 3
) -> Scorecard:
    old, first, nightly = (6, 12, 3) if options.small else (40, 42, 15)
    with running_sites(folder, plans, nights - 1, options) as bed:
        for site in bed.sites:
            bed.write(site, old, days=400, until=9)[-1].sticky = True
            bed.expected[site] += bed.write(site, first, days=6)
        await bed.harvest()
        for night in range(2, nights + 1):
            bed.clock.advance(days=1)
            for site in bed.sites:
                edit(bed, site, last_night=night == nights)
                bed.expected[site] += bed.write(site, nightly, days=1)
            await bed.harvest()
        # On a small site, the requests that every harvest makes outweigh those for stories.
        return scorecard(bed, None if options.small else REQUESTS_PER_STORY)


def edit(bed: Bed, site: Site, last_night: bool) -> None:
    newsroom, plan = site.newsroom, site.plan
    edits = (newsroom.rename, newsroom.redate, newsroom.refile)
    stories = newsroom.random.sample(bed.expected[site][-FEED_LENGTH:], len(edits))
    for change, story in zip(edits, stories, strict=True):
        change(story, bed.clock.now())
    site.permalinks = plan.new_permalinks or plan.permalinks
    if plan.moves and last_night:
        site.move(redirects=plan.moves == "with redirects")


async def missed_nights(folder: Path, plans: list[Plan], options: Options) -> Scorecard:
    """A harvest, nine nights without one, and a plain harvest on the tenth."""
    daily = 2 if options.small else 11
    with running_sites(folder, plans, 10, options) as bed:
        for site in bed.sites:
            # The first harvest has no gap: even a feed that is not paged reaches an old story.
            bed.write(site, 20, days=200, until=9)
            first = FEED_LENGTH if site.plan.paged else FEED_LENGTH // 2
            bed.expected[site] += bed.write(site, first, days=6)
        await bed.harvest()
        bed.clock.advance(days=10)
        for site in bed.sites:
            stories = bed.write(site, 10 * daily, days=10)
            bed.expected[site] += stories if site.plan.paged else stories[-FEED_LENGTH:]
        await bed.harvest(verdicts={s: "incomplete" for s in bed.sites if not s.plan.paged})
        return scorecard(bed)


async def shifted_backfill(folder: Path, plans: list[Plan], options: Options) -> Scorecard:
    """A plain harvest, then new stories that shift every page of the listings, then two years."""
    old, first, new = (60, 10, 13) if options.small else (585, 20, 25)
    with running_sites(folder, plans, 1, options) as bed:
        for site in bed.sites:
            bed.write(site, old, days=720, until=9)
            bed.expected[site] += bed.write(site, first, days=6)
        await bed.harvest()
        bed.clock.advance(days=1)
        for site in bed.sites:
            bed.write(site, new, days=1)
            bed.expected[site] = site.stories
        await bed.harvest("--since", "2y")
        return scorecard(bed)
