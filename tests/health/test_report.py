import asyncio
from pathlib import Path

import pytest
from lxml import html

from newscrawl.fetch.browser.chromium import find_chromium
from newscrawl.health.report.data import columns_of, read_report_data
from newscrawl.health.report.page import render
from newscrawl.records import Gap, Harvest
from newscrawl.settings import BrowserSettings, Settings
from newscrawl.store import open_store
from newscrawl.times import DAY, iso
from tests.support.command import Crawler
from tests.support.site_history import (
    EPOCH,
    SiteHistory,
    downloads,
    extractions,
    put_article,
    save,
    start_failed,
    with_missing,
)
from tests.support.stores import prose, publish, revise

HOSTILE = "</script></title>\"'><img src=pixel.png onerror=document.title='taken'><!--"
MANY = 5000


@pytest.fixture
async def store(tmp_path):
    store = await open_store(Settings(data=str(tmp_path / "data")), create=True)
    yield store
    await store.close()


@pytest.fixture
async def browser():
    playwright = pytest.importorskip("playwright.async_api", reason="needs the browser extra")
    async with playwright.async_playwright() as driver:
        executable = find_chromium(BrowserSettings()) or driver.chromium.executable_path
        if not Path(executable).exists():
            pytest.skip("needs Chromium: `playwright install chromium`")
        browser = await driver.chromium.launch(executable_path=executable)
        yield browser
        await browser.close()


async def sections(store, folder) -> dict[str, str]:
    page = html.fromstring(render(await read_report_data(store, folder, EPOCH)))
    return {s.findtext("h2"): " ".join([*s.itertext()][1:]) for s in page.iter("section")}


async def test_the_figures_are_those_of_the_harvests(store, tmp_path):
    site = SiteHistory(30)
    site.harvest(downloads(10), extractions=extractions(10, dated=0, delays=[60, 60, 60, 9 * DAY]))
    await save(store, [site])
    await put_article(store, "https://news.example/1", "news", title="渡轮涨价", body="Fares rise.")
    found = await sections(store, tmp_path)
    assert found["Articles per harvest"] == "09-21 30 09-22 10"
    assert "drifted  new 0 of 10 articles have a date" in found["Sites, worst first"]
    assert found["Outcomes by reason"] == "story stored 10 feed, sitemap or section read 2"
    assert "body 100% published 75%" in found["Field coverage"]
    assert found["Delay from publication to harvest"].startswith("under 1 h 75% 1 to 6 h 0%")
    assert found["Sample articles"] == "渡轮涨价 news no date Fares rise."


async def test_missing_stories_and_gaps_are_shown(store, tmp_path):
    site = SiteHistory()
    site.harvest(with_missing(4, "forbidden", new=6, gaps=[Gap(EPOCH - DAY, EPOCH)]))
    await save(store, [site])
    found = await sections(store, tmp_path)
    assert "New Listed Missing" in found["Sites, worst first"]
    assert " 6 10 4 " in found["Sites, worst first"]
    assert found["Missing stories by reason"] == "forbidden 4"
    assert "--since left a gap" in found["Notes"]


async def test_changed_headlines_and_the_largest_edits_stand_side_by_side(store, tmp_path):
    small, large = "https://a.example/1", "https://b.example/2"
    for url in (small, large):
        await publish(store, url, iso(EPOCH - DAY), body=f"{prose(url)} 12")
    await revise(store, large, iso(EPOCH - 60), body=f"{prose(large)} a dozen")
    await revise(store, small, iso(EPOCH), title=f"Ferry fares {HOSTILE}", body=f"{prose(small)} 7")
    page = html.fromstring(render(await read_report_data(store, tmp_path, EPOCH)))

    def marked(heading):
        rows = page.xpath(f"//section[h2='{heading}']//tbody/tr")
        return [row.xpath("th/a/@href | td[1]/del/text() | td[2]/ins/text()") for row in rows]

    assert marked("Changed headlines") == [[small, "rise", HOSTILE]]
    assert marked("Largest edits") == [[large, "12", "a dozen"], [small, "12", "7"]]


async def test_a_store_without_harvests_still_has_a_report(store, tmp_path):
    assert (await sections(store, tmp_path))["Articles per harvest"] == "No harvest has run yet."
    await put_article(store, "https://a.example/1", "a", title="One", published=iso(EPOCH - 7200))
    await put_article(store, "https://a.example/2", "a", published="2024-05-03")
    found = await sections(store, tmp_path)
    assert found["Field coverage"].startswith("title 50% body 0% published 100%")
    assert "1 to 6 h 100%" in found["Delay from publication to harvest"]


def test_frequent_harvests_are_summed_by_day():
    def every(seconds: float, count: int) -> list[Harvest]:
        return [
            Harvest(number=n + 1, started=n * seconds, updated=0, articles=2) for n in range(count)
        ]

    assert [night.articles for night in columns_of(every(900, 96 * 3))] == [192] * 3
    assert [night.label for night in columns_of(every(5, 3))] == ["#1", "#2", "#3"]
    assert len(columns_of(every(DAY, 400))) == 30


async def test_the_command_writes_a_whole_file_or_says_why_not(store, tmp_path):
    await save(store, [SiteHistory(5)])
    crawler = Crawler(tmp_path)
    _, piped, refused = await asyncio.gather(
        crawler.run("report", "-o", "report.html"),
        crawler.run("report"),
        crawler.run("report", "-o", "nowhere/report.html", codes=(2,)),
    )
    for page in ((tmp_path / "report.html").read_text("utf-8"), piped.stdout):
        assert page.startswith("<!doctype html>")
        assert page.endswith("</html>\n")
    assert "no folder" in refused.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "report.html"]


@pytest.mark.slow
async def test_5000_sites_in_chromium(store, tmp_path, browser):
    sites = [SiteHistory(number + 1, name=f"site-{number}") for number in range(MANY - 1)]
    sites.append(SiteHistory(name=HOSTILE))
    sites[-1].harvest(start_failed("timeout", examples={"timeout": HOSTILE}))
    await save(store, sites)
    await put_article(store, f"https://a.example/{HOSTILE}", HOSTILE, title=HOSTILE, body=HOSTILE)
    await put_article(store, "javascript://a.example/%0aalert(1)", HOSTILE, language=HOSTILE)
    file = tmp_path / "report.html"
    file.write_text(render(await read_report_data(store, tmp_path, EPOCH)), "utf-8")

    page = await (await browser.new_context(offline=True)).new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)
    await page.goto(file.as_uri())
    names = page.locator("#sites tbody th")

    assert await names.count() == 50
    assert await names.first.inner_text() == HOSTILE
    assert await page.get_by_role("link").all_inner_texts() == [HOSTILE]
    assert await page.locator("img").count() == 0

    await page.get_by_role("button", name="Show more").click()
    assert await page.get_by_role("status").inner_text() == "Showing 100 of 5,000"
    await page.get_by_role("button", name="New", exact=True).press("Enter")
    assert await names.first.inner_text() == "site-4998"
    await page.get_by_label("Filter sites").fill("SITE-432")
    await page.get_by_role("button", name="Site", exact=True).click()
    assert await names.all_inner_texts() == ["site-432", *(f"site-432{n}" for n in range(10))]
    await page.get_by_role("button", name="unreachable 1").click()
    assert await page.get_by_role("status").inner_text() == "No site matches"
    await page.get_by_label("Filter sites").fill("")
    assert await names.all_inner_texts() == [HOSTILE]

    await page.set_viewport_size({"width": 360, "height": 700})
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (requests, complaints) == ([file.as_uri()], [])
