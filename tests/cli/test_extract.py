import json
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from newscrawl.delivery.export import write_pages
from newscrawl.store import open_store
from tests.support.command import Crawler
from tests.support.programs import answered, misbehaving, story_page
from tests.support.stores import ALL, listed, page, settings_for

TEMPLATE = """
[[template]]
title = { css = "b.desk" }
desk = { regex = 'Desk (\\d)' }
source = { css = "b.absent" }
"""


@pytest.fixture
async def store(tmp_path):
    opened = await open_store(settings_for(tmp_path / "data"), create=True)
    await opened.put_pages([story_page(1), story_page(2), story_page(3, site="herald")])
    yield opened
    await opened.close()


def write_template(tmp_path, text=TEMPLATE):
    (tmp_path / "courier.toml").write_text(f'start = ["https://courier.example/"]\n{text}')
    return "--sites", "courier.toml"


async def test_only_what_changed_is_redone_and_templates_are_not_undone(store, tmp_path):
    async def extract(*arguments):
        return (await Crawler(tmp_path).run("extract", "--json", *arguments)).json()

    async def titles():
        return {article.title for article in await listed(store.articles(ALL))}

    assert (await extract())["articles"] == 3
    summary = await extract(*write_template(tmp_path))
    assert (summary["stories"], summary["template_misses"]) == (2, 2)
    assert summary["sites"][0]["template_misses"] == {"source": 2}
    assert (await extract())["stories"] == 0
    assert (await extract("--all", "--site", "courier"))["stories"] == 2
    assert await titles() > {"Desk 1", "Desk 2"}
    assert (await extract(*write_template(tmp_path, "")))["stories"] == 2
    assert "Desk 1" not in await titles()


async def test_diff_and_output_leave_the_store_alone(store, tmp_path):
    crawler, sites = Crawler(tmp_path), write_template(tmp_path)
    await crawler.run("extract")
    before = await listed(store.articles(ALL))

    text = (await crawler.run("extract", "--diff", *sites)).stdout
    assert "  title:\n    - Ferry fares rise again, part 1\n    + Desk 1\n" in text
    assert "2 articles would change" in text
    assert "extra.desk: 2 (2 gained)" in text
    assert "courier: source missed 2 of 2" in text

    diff = (await crawler.run("extract", "--diff", "--json", *sites)).json()
    assert diff["fields"] == {"title": {"altered": 2}, "extra.desk": {"gained": 2}}
    assert diff["changes"][1]["fields"]["extra.desk"] == {"old": None, "new": "2"}

    await crawler.run("extract", "-o", "mine.jsonl", *sites)
    rows = map(json.loads, (tmp_path / "mine.jsonl").read_text().splitlines())
    assert [row["extra"] for row in rows] == [{"desk": "1"}, {"desk": "2"}, {}]

    assert await listed(store.articles(ALL)) == before
    assert (await crawler.run("extract", "--json")).json()["stories"] == 0


async def test_what_a_parser_failed_on_is_named_and_tried_again(store, tmp_path):
    await store.put_pages([story_page("crash")])
    programs = {
        "parsers.mine.command": misbehaving(tmp_path / "parsed").command,
        "pipelines.mine.command": misbehaving(tmp_path / "sent").command,
    }
    crawler = Crawler(tmp_path, settings=programs | {"log.level": "warning"})
    sites = write_template(tmp_path, 'parser = "mine"')
    first = await crawler.run("extract", *sites)
    assert "4 stories: 3 news, 0 not news, 1 failed" in first.stdout
    assert f"{story_page('crash').url}: parser mine exited with status 1" in first.stderr
    extras = [item["value"]["extra"] for item in answered(tmp_path / "sent")]
    assert sorted(extras, key=len) == [{}, {"mood": "fine"}, {"mood": "fine"}]
    assert "1 story" in (await crawler.run("extract", *sites)).stdout


async def test_the_counts_add_up_to_what_export_gives(store, tmp_path):
    story = story_page(1)
    addresses = (f"https://courier.example/story/8841/{slug}" for slug in ("x", "y"))
    doubles = [replace(story_page(7), url=u, final_url=u, story_url=u) for u in addresses]
    about = page("https://courier.example/about", content=b"<h1>About</h1>", site=story.site)
    await store.put_pages([*doubles, about])
    crawler = Crawler(tmp_path)
    assert (await crawler.run("extract")).stdout.splitlines() == [
        "Extracted 6 stories: 5 news, 1 not news, 0 failed.",
        "The store holds 6 stories, and `export` gives 4 articles; "
        "left out: 1 not news, 1 the same story as an exported one.",
    ]
    assert len(await listed(store.articles(ALL))) == 4
    assert "Left out 1: the same story" in (await crawler.run("extract", "-o", "a.csv")).stderr


async def test_an_edited_story_is_accounted_for_from_import_to_export(store, tmp_path):
    first = story_page(1)
    edited = first.content.replace(b"</p>", b" Updated.</p>", 1)
    later = (datetime.fromisoformat(first.fetched) + timedelta(hours=1)).isoformat()

    async def captures():
        yield replace(first, content=edited, fetched=later)

    await write_pages(captures(), tmp_path / "later.warc")
    crawler = Crawler(tmp_path)
    assert (await crawler.run("import", "later.warc")).stdout.splitlines() == [
        "later.warc: 1 capture: stored 0 pages; left 1 later capture for `extract` to compare",
        "The store holds 4 pages, with 1 further capture kept for `extract` to compare.",
    ]
    extracted = await crawler.run("extract")
    assert "Extracted 3 stories" in extracted.stdout
    assert "downloaded again: 1 revised" in extracted.stdout
    assert "Dropped" not in extracted.stderr
    assert "holds 3 stories, and `export` gives 3 articles." in extracted.stdout


async def test_without_a_store_nothing_is_made(tmp_path):
    result = await Crawler(tmp_path).run("extract", codes=(1,))
    assert "there is no store" in result.stderr
    assert not (tmp_path / "data").exists()


async def test_a_rule_can_take_all_matches_be_optional_and_serve_every_site(store, tmp_path):
    (tmp_path / "newscrawl.toml").write_text(
        '[template]\nnames = { css = "h1, b", all = true }\ndesk = { css = "h1" }\n'
        'kicker = { css = ".kicker", optional = true }'
    )
    crawler = Crawler(tmp_path)
    summary = (await crawler.run("extract", "--json", *write_template(tmp_path))).json()
    assert [site["template_misses"] for site in summary["sites"]] == [{"source": 2}, {}]
    extras = {article.url: article.extra for article in await listed(store.articles(ALL))}
    title = "Ferry fares rise again, part 3"
    without_file = {"names": [title, "Desk 3"], "desk": title, "kicker": None}
    assert extras[story_page(3, "herald").url] == without_file
    assert extras[story_page(1).url]["desk"] == "1"
    assert (await crawler.run("extract", "--json")).json()["stories"] == 0

    (tmp_path / "a.html").write_bytes(story_page(3).content)
    parsed = (await crawler.run("parse", "a.html")).json()
    assert (parsed["extra"], parsed["site"], parsed["url"]) == (without_file, None, None)
    bad = await crawler.run("extract", "--set", "template.desk.css=b:", codes=(2,))
    assert "template.desk: 'b:' is not a valid CSS selector" in bad.stderr
