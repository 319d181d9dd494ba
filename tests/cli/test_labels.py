"""A list with labels that is edited between harvests."""

import csv

from newscrawl.demo.web import news_web
from tests.support.command import Crawler


async def test_sites_are_selected_renamed_moved_and_retired(tmp_path):
    crawler = Crawler(tmp_path, settings={"metrics.file": "metrics.prom"})

    async def harvest(*rows):
        (tmp_path / "list.csv").write_text("\n".join(["name,url,client", *rows]))
        return (await crawler.harvest("--sites", "list.csv", "--json")).json()

    async with news_web(sites=4, stories=3) as web:
        a, b, c, d = (outlet.url for outlet in web.outlets)
        await harvest(f"Post,{a},Acme", f"Mail,{b},Birch", f"Sun,{c},Acme")
        second = await harvest(f"Times,{a},Birch", f"Mail,{d},Birch")
    stored = {site["name"]: site["stored"] for site in second["sites"]}
    assert stored == {"Times": 0, "Mail": 3}

    await crawler.run("export", "--label", "client=birch", "-o", "birch.csv")
    rows = csv.DictReader((tmp_path / "birch.csv").read_text("utf-8-sig").splitlines(True))
    found = sorted((row["site"], row["labels.client"]) for row in rows)
    assert found == [("Mail", "Birch")] * 6 + [("Times", "Birch")] * 3

    status = (await crawler.run("status", "--label", "client=Acme", "--json")).json()
    assert [(site["name"], site["verdict"]) for site in status["sites"]] == [("Sun", "retired")]
    assert status["articles"] == 3
    urls = (await crawler.run("urls", "--label", "client=Birch")).stdout.splitlines()
    assert {line.split("\t")[0] for line in urls} == {"Times", "Mail"}
    metrics = (tmp_path / "metrics.prom").read_text()
    assert 'newscrawl_sites{verdict="retired"} 1.0' in metrics
    assert "Post" not in metrics
