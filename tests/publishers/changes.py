"""An editor changes stories on WordPress, and each night's rows are held against what was done."""

from pathlib import Path

from tests.publishers.bed import Bed, Options, running_sites
from tests.publishers.newsroom import Story
from tests.publishers.site import Plan
from tests.publishers.sites import BLOCKS_23, CLASSIC
from tests.publishers.wordpress import WordPress, blocks
from tests.scenarios.scorecard import Scorecard

STORIES = 14


async def changed_stories(folder: Path, plan: Plan, options: Options) -> Scorecard:
    """Nine days with default settings, so that both of a story's scheduled revisits are made."""
    card = Scorecard()
    with running_sites(folder, [plan], 9, options) as bed:
        [site] = bed.sites
        stories = bed.expected[site] = bed.write(site, STORIES, days=3)
        await bed.harvest()
        nights = Nights(bed, site, card, await bed.crawler.articles())
        long = [story for story in stories if story.kind == "plain"]
        edited, retitled, moved, locked, removed, *_ = long
        in_parts = next(story for story in stories if story.kind == "multi-page")
        discussed = next(story for story in stories if story.comments)

        correct(site, edited)
        correct(site, in_parts)
        retitled.title = f"{retitled.title} 2"
        site.update(retitled, post_title=retitled.title)
        site.newsroom.rename(moved, bed.clock.now())
        site.update(locked, post_password="members")
        site.update(removed, post_status="draft")
        site.comment(discussed, long[-1].paragraphs[0][::-1])
        await nights.next("edits", revised=[edited, retitled, in_parts], moved=[moved])

        correct(site, long[-1])  # between its two ages, so only a signal can tell
        await nights.next("a later edit, a lasting 404", revised=[long[-1]], withdrawn=[removed])

        site.update(removed, post_status="publish")
        site.switch_theme(BLOCKS_23 if plan.theme == CLASSIC else CLASSIC)
        await nights.next("republished", returned=[removed])
        await nights.next("a new theme and comments, at the second age", days=6)

        status = await bed.crawler.status()
        card.note("revisits per story", bed.revisits[site] / STORIES)
        card.note("kB of a page", status["raw_bytes"] / status["pages"] / 1000)
        [audit] = bed.audits.values()
        faults = [t for kind, f in audit.faults.items() if kind != "verdict" for t in f.values()]
        card.lines += faults
        card.at_most("rows that differ from the site's stories", len(faults), 0)
        card.at_most("nights on which the site is not well", nights.troubled, 0)
    return card


def correct(site: WordPress, story: Story) -> None:
    story.paragraphs[-2] = f"17 {story.paragraphs[-2]}"
    site.update(story, post_content=blocks(story.paragraphs, 3 * (story.kind == "multi-page")))


class Nights:
    def __init__(self, bed: Bed, site: WordPress, card: Scorecard, rows: list[dict]) -> None:
        self.bed, self.site, self.card = bed, site, card
        self.rows = {row["id"]: row for row in rows}
        self.troubled = 0

    async def next(self, name, days=1, revised=(), moved=(), withdrawn=(), returned=()) -> None:
        """Harvest, and expect a row from `--after` for these stories and for no other."""
        bed, ids = self.bed, self.bed.audits[self.site].ids
        bed.clock.advance(days)
        await bed.harvest()
        self.troubled += bed.verdicts[self.site][-1] not in ("healthy", "quiet")
        after = max(row["seq"] for row in self.rows.values())
        rows = {row["id"]: row for row in await bed.crawler.articles("--after", str(after))}
        got = {
            key: (row["revision"] - self.rows[key]["revision"], bool(row["withdrawn"]))
            for key, row in rows.items()
        }
        wanted = {ids[story]: (1, False) for story in revised}
        wanted |= {ids[story]: (0, story in withdrawn) for story in (*moved, *withdrawn, *returned)}
        wrong = set(got.items()) ^ set(wanted.items())
        self.card.lines += [f"  {name}: {self.rows[key]['url']} {state}" for key, state in wrong]
        self.card.at_most(f"{name}: wrong rows", len(wrong), 0)
        self.rows |= rows
