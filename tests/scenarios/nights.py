"""Two nights on many unlike sites, given only their front pages, with one crawler per store."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from newscrawl.demo.outlet import Story
from newscrawl.demo.server import Visit
from newscrawl.demo.web import NewsWeb, news_web
from tests.scenarios import audit
from tests.scenarios.scorecard import Scorecard
from tests.support.command import Crawler

DELAY = 0.02


async def two_nights(
    folder: Path, stores: Mapping[str, str | None], sites: int, stories: int, seed: int = 0
) -> Scorecard:
    card = Scorecard()
    async with news_web(sites, stories, old=stories // 4, seed=seed) as web:
        web.reprint(time.time() - 3600)
        crawlers = {
            name: Crawler(folder / name, url, {"fetch.delay": DELAY})
            for name, url in stores.items()
        }
        logs: dict[str, list[Visit]] = {name: [] for name in stores}
        week_ago = time.time() - 7 * 86_400
        new = [story for story in web.stories if story.published.timestamp() > week_ago]
        for night in (1, 2):
            exports = []
            for name, crawler in crawlers.items():
                crawler.follow(web.outlets)
                web.log.clear()
                await crawler.harvest()
                logs[name] += web.log
                exports.append(await crawler.articles())
                label = f"{name}, night {night}:"
                _score_export(card, label, web, new, exports[-1])
                _score_requests(card, label, web, new, night)
                card.none(f"{label} downloaded twice", audit.downloaded_twice(logs[name]))
            # Which old stories are met before they prove old depends on the order of answers.
            fresh = {s.url for s in web.stories if s.published.timestamp() > week_ago}
            first, *others = ([row for row in rows if row["url"] in fresh] for rows in exports)
            for other in others:
                card.none(f"night {night}: stores differ", audit.differences(first, other))
            if night == 1:
                new = web.advance(stories // 4)
        _score_articles(card, web, exports[0])
    return card


def _score_export(
    card: Scorecard, label: str, web: NewsWeb, new: Sequence[Story], articles: list[audit.Row]
) -> None:
    lost, strays = audit.missing(new, articles), audit.not_news(web.stories, articles)
    card.at_least(f"{label} % of {len(new)} found", 100 - 100 * len(lost) / len(new), 99.5, lost)
    card.at_most(f"{label} % not news", 100 * len(strays) / max(len(articles), 1), 1, strays)
    card.none(f"{label} exported twice", audit.repeated(row["url"] for row in articles))
    card.none(f"{label} stories with a paragraph missing", audit.incomplete(new, articles))


def _score_requests(
    card: Scorecard, label: str, web: NewsWeb, new: Sequence[Story], night: int
) -> None:
    card.none(f"{label} forbidden requests", audit.forbidden(web.log, web.elsewhere))
    card.none(f"{label} requests within the delay", audit.too_soon(web.log, DELAY))
    if night == 1:
        card.at_most(f"{label} requests per story", len(web.log) / len(new), 2)
        return
    wanted = {story.url for story in new}
    pages = {
        outlet.origin + target
        for outlet in web.outlets
        for target, (story, _) in outlet.pages.items()
        if story.url in wanted
    }
    others = [visit for visit in web.log if visit.story not in pages]
    [(host, most)] = Counter(visit.host for visit in others).most_common(1)
    card.note(f"{label} other requests per site, mean", len(others) / len(web.outlets))
    worst = [" ".join(visit.target for visit in others if visit.host == host)] * (most > 25)
    card.at_most(f"{label} other requests per site, most", most, 25, worst)


def _score_articles(card: Scorecard, web: NewsWeb, articles: list[audit.Row]) -> None:
    for field, cases in audit.wrong_fields(web.stories, articles).items():
        card.at_least(
            f"% with the right {field}", 100 - 100 * len(cases) / len(articles), 99, cases
        )
    copies = [story for story in web.stories if story.reprint_of]
    marked = {row["url"] for row in articles if row["duplicate_of"]}
    card.none("reprints marked wrongly, or not at all", marked ^ {story.url for story in copies})
