"""The simulated web is the yardstick of the scenarios, so it is checked without the crawler."""

import re
from itertools import combinations

import aiohttp
import pytest

from newscrawl.demo.outlet import ENCODINGS, URL_PATTERNS, Writer
from newscrawl.demo.web import demo_web, news_web


@pytest.mark.parametrize("code", sorted({code for code, _, _ in ENCODINGS}))
def test_stories_are_not_near_duplicates(code: str) -> None:
    def shingles(seed: int) -> set[tuple[str, ...]]:
        text = " ".join(Writer(code, seed).paragraphs(5))
        tokens = list(text) if code in ("zh", "ja") else text.split()
        return {tuple(tokens[start : start + 4]) for start in range(len(tokens) - 3)}

    pairs = combinations(map(shingles, range(40)), 2)
    assert max(len(one & other) / len(one | other) for one, other in pairs) < 0.25


async def test_every_story_is_served_as_the_right_answer_says() -> None:
    async with news_web(len(URL_PATTERNS), 10) as web, aiohttp.ClientSession() as session:
        assert len({story.url for story in web.stories}) == len(web.stories) == 130
        for outlet in web.outlets:
            for target, (story, part) in outlet.pages.items():
                response = await session.get(outlet.origin + target)
                html = await response.text(outlet.style.encoding)
                assert all(text in html for text in (story.title, *story.part_paragraphs(part)))
                assert web.log[-1].story == outlet.origin + target


async def test_hidden_stories_are_on_no_hub() -> None:
    async with news_web(2, 40) as web, aiohttp.ClientSession() as session:
        outlet = web.outlets[1]
        hubs, text = ["/"], ""
        for target in hubs:
            html = await (await session.get(outlet.origin + target)).text(outlet.style.encoding)
            text += html
            listings = re.findall(
                r'<a href="(/\w+/(?:page/\d+/|\?page=\d+|index_\d+.html)?)"', html
            )
            hubs += set(listings).difference(hubs)
        assert {story.route for story in outlet.stories} == {"section", "feed", "sitemap", "link"}
        for story in outlet.stories:
            assert (story.title in text) == (story.route == "section")


async def test_an_unchanged_page_answers_304_until_the_next_night() -> None:
    async with news_web(1, 5) as web, aiohttp.ClientSession() as session:
        url = web.outlets[0].url
        known = {"If-None-Match": (await session.get(url)).headers["ETag"]}
        assert (await session.get(url, headers=known)).status == 304
        web.advance(5)
        assert (await session.get(url, headers=known)).status == 200


async def test_the_demo_is_the_same_again_even_where_its_ports_are_taken() -> None:
    async with demo_web() as first, demo_web() as second:
        assert len(first.stories) >= 80
        assert [story.body for story in first.stories] == [story.body for story in second.stories]
        assert not {site.start for site in first.sites} & {site.start for site in second.sites}
