"""Small sites of the kinds that have tripped other crawlers, through the real command."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote

import pytest

from newscrawl.demo.server import Reply, Server, Visit, redirect
from newscrawl.demo.website import link
from tests.scenarios import audit
from tests.support.command import Crawler
from tests.support.scripted import ScriptedSite, headline, hub, page, rss, scripted_site, story


@pytest.fixture
async def server() -> AsyncIterator[Server]:
    async with Server() as server:
        yield server


@pytest.fixture
async def site(server: Server) -> ScriptedSite:
    return await scripted_site(server)


@pytest.fixture
def crawler(tmp_path: Path, site: ScriptedSite) -> Crawler:
    crawler = Crawler(tmp_path)
    crawler.site("courier", f"{site.origin}/")
    return crawler


async def harvested_titles(crawler: Crawler, *arguments: str) -> list[str]:
    await crawler.harvest(*arguments)
    return sorted(row["title"] for row in await crawler.articles())


def headlines(*keys: object) -> list[str]:
    return sorted(map(headline, keys))


async def test_a_feed_date_in_an_odd_form_is_not_old(site: ScriptedSite, crawler: Crawler) -> None:
    dates = ["Fri, 03 May 24 08:57:00 +0200", "Fri, 03 May 2024 08:57:00 MEST", "soon"]
    dates.append("Mon, 01 Apr 2024 08:57:00 +0200")
    site.pages = {f"/n/{n}": story(n, when=datetime(2024, 5, 3, tzinfo=UTC)) for n in range(4)}
    site.pages["/n/3"] = story(3, when=datetime(2024, 4, 1, tzinfo=UTC))
    site.pages["/"] = rss(
        f"<link>{site.origin}/n/{n}</link><pubDate>{date}</pubDate>" for n, date in enumerate(dates)
    )
    assert await harvested_titles(crawler, "--since", "2024-05-01") == headlines(0, 1, 2)


async def test_a_feed_that_answers_late_still_dates_its_story(
    site: ScriptedSite, crawler: Crawler
) -> None:
    when = datetime.now(UTC).replace(hour=9, minute=0, second=0, microsecond=0) - timedelta(days=1)
    target = "/news/4821.html"
    feed = rss([f"<link>{site.origin}{target}</link><pubDate>{format_datetime(when)}</pubDate>"])
    site.pages = {
        "/": hub([target], head='<link rel="alternate" type="application/rss+xml" href="/rss">'),
        "/rss": lambda _: feed if target in site.targets else Reply(status=500),
        target: story(1, when=when.replace(tzinfo=None)),
    }
    await crawler.harvest()
    assert [row["published"] for row in await crawler.articles()] == [when.isoformat()]
    assert site.targets.count(target) == 1


async def test_a_page_of_spaces_is_no_story(site: ScriptedSite, crawler: Crawler) -> None:
    site.pages = {"/": hub(["/news/4821.html"]), "/news/4821.html": Reply("\u3000\xa0".encode())}
    await crawler.harvest(codes=[0, 3])
    why = await crawler.why(f"{site.origin}/news/4821.html")
    assert (why["state"], why["detail"]) == ("failed", "the page is empty")


async def test_a_consent_wall_is_waited_out(site: ScriptedSite, crawler: Crawler) -> None:
    targets = [f"/news/{4800 + n}.html" for n in range(5)]
    notice = (
        "<h1>Before you continue</h1>"
        "<p>We and our partners use cookies to store and read information on your device.</p>"
        "<p>Cookies let us measure our audience, and show you personalised advertising.</p>"
        "<p>Choose Accept all to consent to these cookies, or Manage settings to refuse.</p>"
        "<p>You can withdraw your consent at any time on our privacy and cookie pages.</p>"
    )
    site.pages = {target: redirect(f"/consent?next={target}", 302) for target in targets}
    site.pages |= {"/": hub(targets), "/consent": page("Before you continue", notice)}
    crawler.settings |= {"fetch.block_pause": 0.2, "harvest.patience": 0.5}
    await crawler.harvest(codes=[3])
    assert await crawler.articles() == []
    assert await crawler.verdicts() == {"courier": "blocked"}
    for target in (targets[0], targets[-1]):
        assert "consent" in (await crawler.run("why", site.origin + target)).stdout

    site.pages |= {target: story(target) for target in targets}
    assert await harvested_titles(crawler) == headlines(*targets)


async def test_redirects_that_a_browser_gets_through(site: ScriptedSite, crawler: Crawler) -> None:
    def wants_cookie(visit: Visit) -> Reply:
        if "seen=1" in visit.headers.get("cookie", ""):
            return story("cookie")
        return Reply(status=302, headers={"Location": visit.target, "Set-Cookie": "seen=1"})

    site.pages = {"/news/4821.html": wants_cookie, "/news/4822": redirect("/news/4822/")}
    targets = {"/news/4822/": story("slash")}
    for number, encoding in ((77, "utf-8"), (78, "cp1251")):
        location = f"/news/{number}/мост-закрыт".encode(encoding)
        site.pages[f"/news/49{number}.html"] = redirect(location.decode("latin-1"))
        targets[quote(location)] = story(encoding)
    site.pages |= {"/": hub(site.pages), **targets}

    assert await harvested_titles(crawler) == headlines("cookie", "slash", "utf-8", "cp1251")
    assert audit.repeated(site.targets) == ["/news/4821.html"]


async def test_a_forwarding_page_is_followed_and_a_reload_is_not(
    server: Server, site: ScriptedSite, crawler: Crawler
) -> None:
    def forward(url: str) -> Reply:
        return Reply(f"""<meta http-equiv="refresh" content="0; URL='{url}'">""".encode())

    outsider = await scripted_site(server)
    site.pages = {
        "/news/4820.html": forward("/news/4823.html"),
        "/news/4824.html": story("reload", head='<meta http-equiv="refresh" content="300">'),
        "/news/4825.html": forward(f"{outsider.origin}/news/4825.html"),
        "/news/4826.html": lambda visit: forward(f"?id={int(visit.query.get('id', 0)) + 1}"),
    }
    site.pages |= {"/": hub(site.pages), "/news/4823.html": story("forwarded")}

    assert await harvested_titles(crawler) == headlines("forwarded", "reload")
    assert site.targets.count("/news/4824.html") == 1
    assert len(site.visits) < 60
    assert not outsider.visits


async def test_a_bad_link_costs_only_itself(site: ScriptedSite, crawler: Crawler) -> None:
    links = ["http://[broken", "http://x:port/", " en/news/4824.html "]
    site.pages = {
        "/en/city/page/2": hub(links, head='<base href="/">'),
        "/en/news/4824.html": story("base"),
    }
    crawler.site("courier", f"{site.origin}/en/city/page/2")
    summary = (await crawler.harvest("--json")).json()
    assert summary["dropped"]["bad_url"] == 2
    assert [row["url"] for row in await crawler.articles()] == [f"{site.origin}/en/news/4824.html"]


async def test_a_sitemap_that_breaks_off(site: ScriptedSite, crawler: Crawler) -> None:
    targets = [f"/news/{4800 + n}.html" for n in range(40)]
    forms = ("<url><loc>{}</loc></url>", "<url><loc><![CDATA[{}]]></loc></url>")
    entries = "".join(forms[n % 2].format(site.origin + t) for n, t in enumerate(targets))
    site.pages = {target: story(target) for target in targets} | {
        "/": hub([]),
        "/robots.txt": Reply(f"Sitemap: {site.origin}/map".encode(), content_type="text/plain"),
        "/map": Reply(f"<urlset>{entries}<url><loc>{site.origin}/news/484".encode()),
    }
    assert await harvested_titles(crawler) == headlines(*targets)
    assert "/news/484" not in site.targets


async def test_adverts_in_a_feed(server: Server, site: ScriptedSite, crawler: Crawler) -> None:
    casino = await scripted_site(server)
    targets = [f"/news/{4800 + n}.html" for n in range(8)]
    site.pages = {target: story(target) for target in targets}
    site.pages["/go/55"] = redirect(f"{casino.origin}/bonus", 302)
    site.pages["/"] = rss([f"{casino.origin}/bonus", *(site.origin + t for t in site.pages)])

    summary = (await crawler.harvest("--json")).json()
    assert sorted(row["title"] for row in await crawler.articles()) == headlines(*targets)
    assert not casino.visits
    assert summary["dropped"]["whitelist"] + summary["outcomes"].get("whitelist", 0) == 2


@pytest.mark.parametrize("folder", ["/story", f"{datetime.now(UTC):/%Y/%m/%d}"], ids=["id", "day"])
async def test_one_story_under_endless_addresses(
    site: ScriptedSite, crawler: Crawler, folder: str
) -> None:
    serial = count(1000)

    def respond(visit: Visit) -> Reply:
        session = f";jsessionid=A7F3C9D2E1B84F60A7F3C9D2E1B8{next(serial)}"
        if visit.path.startswith(f"{folder}/8841/"):
            slugs = [f"ferry-fares-rise-again-take-{next(serial)}{session}" for _ in range(2)]
            return story(8841, more="".join(link(slug, headline(8841)) for slug in slugs))
        view = link(f"/?{visit.target.partition('?')[2]}&view=list", "List view")
        return hub([f"{folder}/8841/ferry-fares-rise{session}"], more=view)

    site.pages["/robots.txt"] = Reply(content_type="text/plain")
    site.otherwise = respond
    await crawler.harvest()
    articles = await crawler.articles()
    assert [row["title"] for row in articles if not row["duplicate_of"]] == [headline(8841)]
    assert len(site.visits) <= 60


async def test_a_start_url_is_never_given_up(site: ScriptedSite, crawler: Crawler) -> None:
    await crawler.harvest(codes=[3])
    for night in (2, 3):
        site.pages = {
            "/": redirect(f"/feeds/{night}.xml"),
            f"/feeds/{night}.xml": rss([f"{site.origin}/news/480{night}.html"]),
            f"/news/480{night}.html": story(night),
        }
        assert await harvested_titles(crawler) == headlines(*range(2, night + 1))


async def test_eight_sites_on_one_host(tmp_path: Path, site: ScriptedSite) -> None:
    towns = ["ashford", "brack", "colby", "dunley", "elmstead", "fenwick", "glen", "hartley"]
    shared = [f"/news/{4800 + n}.html" for n in range(4)]
    local = [f"/{town}/{4900 + n}.html" for n, town in enumerate(towns)]
    feed = '<link rel="alternate" type="application/rss+xml" href="/rss.xml">'
    site.pages = {target: story(target) for target in shared + local}
    site.pages |= {f"/{t}/": hub([own], head=feed) for t, own in zip(towns, local, strict=True)}
    site.pages["/rss.xml"] = rss(site.origin + target for target in shared)
    (tmp_path / "list.txt").write_text("".join(f"{site.origin}/{town}/\n" for town in towns))

    crawler = Crawler(tmp_path, settings={"fetch.delay": 0.03})
    assert await harvested_titles(crawler, "--sites", "list.txt") == headlines(*shared, *local)
    assert not audit.repeated(site.targets)
    assert not audit.too_soon(site.visits, 0.03)


async def test_equal_content_bears_out_a_doubtful_canonical(
    site: ScriptedSite, crawler: Crawler
) -> None:
    head = '<link rel="canonical" href="/ferry">'
    site.pages = {target: story(1, head=head) for target in ("/share/506", "/ferry")}
    site.pages |= {"/news/4821.html": story(2, head=head)}
    site.pages |= {"/": hub(site.pages)}

    assert await harvested_titles(crawler) == headlines(1, 2)
