"""The manual's commands run as they stand, and what it links to and names exists.

Blocks marked `sh` or `python` are run. Those that need more than this machine are marked `console`.
"""

import asyncio
import json
import os
import re
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path

import click
import msgspec
import pytest

import newscrawl
from newscrawl import cli
from newscrawl.demo.web import NewsWeb, news_web
from newscrawl.records import Reason
from newscrawl.settings import Settings
from newscrawl.times import DAY

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "sites/README.md",
    *sorted(DOCS.rglob("*.md")),
]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks_of(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```$", page.read_text())


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


@dataclass
class Reader:
    """Someone who follows the manual in a folder, on one simulated site."""

    folder: Path
    web: NewsWeb

    @property
    def outlet(self):
        return self.web.outlets[0]

    @property
    def story(self):
        return self.outlet.stories[-1]

    async def run(self, language, code):
        program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "SITE": self.outlet.url,
            "STORY": self.story.url,
            "NEWSCRAWL_FETCH_DELAY": "0",
            "no_proxy": "*",
        }
        process = await asyncio.create_subprocess_exec(
            *program, code, cwd=self.folder, env=environment, stdout=-1, stderr=-2
        )
        output = (await process.communicate())[0].decode()
        assert process.returncode == 0, f"{code}\n{output}"
        return output

    async def follow(self, page):
        return "".join([await self.run(*block) for block in blocks_of(DOCS / page)])

    async def first_harvest(self):
        (self.folder / "sites").mkdir()
        (self.folder / "sites/courier.toml").write_text(f"start = ['{self.outlet.url}']\n")
        await self.run("sh", "newscrawl harvest")

    def articles(self, data="data"):
        return list(newscrawl.open(self.folder / data).articles())

    def titles(self, data="data"):
        return sorted(article.title for article in self.articles(data))

    def published_titles(self):
        return sorted(story.title for story in self.web.stories)

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()


@pytest.fixture
async def newcomer(tmp_path):
    async with news_web(sites=1, stories=5) as web:
        yield Reader(tmp_path, web)


@pytest.fixture
async def reader(newcomer):
    """The how-to guides start from the folder that a first harvest leaves."""
    await newcomer.first_harvest()
    return newcomer


async def test_the_readme(newcomer):
    [(language, code)] = blocks_of(ROOT / "README.md")
    await newcomer.run(language, code.replace("news.example.org", newcomer.outlet.host))
    exported = "\n".join(newcomer.lines("articles.csv"))
    assert all(title in exported for title in newcomer.published_titles())


async def test_the_tutorial(newcomer):
    for language, code in blocks_of(DOCS / "tutorial.md"):
        if "newscrawl status" in code:
            newcomer.web.advance(3)
        await newcomer.run(language, code)
    rows = json.loads((newcomer.folder / "frame.json").read_text())
    assert sorted(row["title"] for row in rows) == newcomer.published_titles()
    assert all(row["title"] in row["page_title"] for row in rows)
    assert len(newcomer.lines("first-night.jsonl")) == len(rows) - 3


async def test_add_a_site(newcomer):
    await newcomer.follow("how-to/add-a-site.md")
    assert newcomer.titles() == newcomer.titles("outlets-data") == newcomer.published_titles()


async def test_come_from_scrapy_or_news_please(newcomer):
    output = await newcomer.follow("how-to/come-from-scrapy-or-news-please.md")
    assert sorted(newcomer.lines("titles.txt")) == newcomer.published_titles()
    assert output.splitlines()[-1].startswith(newcomer.story.title)


async def test_catch_up(reader):
    reader.web.advance(3)
    assert "healthy" in await reader.follow("how-to/catch-up.md")
    assert reader.titles() == reader.published_titles()


async def test_backfill(newcomer):
    newcomer.outlet.publish(4, time.time() - 400 * DAY, time.time() - 40 * DAY)
    await newcomer.first_harvest()
    assert len(newcomer.articles()) == 5
    await newcomer.follow("how-to/backfill.md")
    assert newcomer.titles() == newcomer.published_titles()


async def test_find_a_missing_story(reader):
    output = await reader.follow("how-to/find-a-missing-story.md")
    assert "stored" in output.partition("\n\n")[0]
    assert reader.titles() == reader.published_titles()


async def test_fix_an_extraction(newcomer):
    newcomer.outlet.masthead = "Harbour Courier"  # its stories still credit the old name
    await newcomer.first_harvest()
    assert "Harbour Courier" not in {article.source for article in newcomer.articles()}
    await newcomer.follow("how-to/fix-an-extraction.md")
    assert {article.source for article in newcomer.articles()} == {"Harbour Courier"}


async def test_run_from_cron(reader):
    await reader.follow("how-to/run-from-cron.md")
    assert reader.story.title in "\n".join(reader.lines("report.html"))
    alerts = re.findall(r"newscrawl_\w+", (DOCS / "how-to/run-from-cron.md").read_text())
    assert set(alerts) <= {re.split("[ {]", line)[0] for line in reader.lines("newscrawl.prom")}


async def test_export_articles(reader):
    await reader.follow("how-to/export-articles.md")
    assert len(reader.lines("articles.jsonl")) == 5


async def test_follow_corrections(reader):
    old = reader.story.title
    reader.outlet.pages[reader.story.target] = replace(reader.story, title=f"{old} again"), 1
    await reader.run("sh", 'sleep 1; newscrawl requeue --stored "$STORY"; newscrawl harvest')
    output = await reader.follow("how-to/follow-corrections.md")
    assert f"{old}{{+ again+}}" in output
    assert f"revised: {old} -> {old} again" in output
    assert len(reader.lines("versions.jsonl")) == 6


async def test_keep_a_warehouse_in_step(reader):
    await reader.follow("how-to/keep-a-warehouse-in-step.md")
    assert len(reader.lines("changes.jsonl")) == 5
    await reader.run("sh", 'newscrawl purge --erase-url "$STORY"')
    await reader.follow("how-to/keep-a-warehouse-in-step.md")
    assert [json.loads(line)["deleted"] for line in reader.lines("changes.jsonl")] == [True]
    with closing(sqlite3.connect(reader.folder / "warehouse.sqlite")) as db:
        assert sorted(title for [title] in db.execute("SELECT title FROM news")) == reader.titles()


async def test_import_warc_files(reader):
    await reader.follow("how-to/import-warc-files.md")
    assert reader.titles("imported") == reader.published_titles()


async def test_back_up_and_move(reader):
    await reader.follow("how-to/back-up-and-move.md")
    assert reader.articles("restored") == reader.articles("backup") == reader.articles()


async def test_delete_data(reader):
    await reader.follow("how-to/delete-data.md")
    assert set(reader.published_titles()) - set(reader.titles()) == {reader.story.title}


async def test_the_library(reader):
    assert reader.story.title in await reader.follow("reference/library.md")


def test_every_guide_with_commands_is_followed_above():
    followed = set(re.findall(r'follow\("how-to/(.*?)"', Path(__file__).read_text()))
    assert followed == {page.name for page in DOCS.glob("how-to/*.md") if blocks_of(page)}


@every_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", prose_of(target))
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/.*?\.md)", (ROOT / "README.md").read_text()))
    assert linked == {str(page.relative_to(ROOT)) for page in DOCS.rglob("*.md")}


@every_page
def test_source_paths_exist(page):
    """A path counts from the repository's top, or from the package's."""
    text = page.read_text()
    tops = "newscrawl|scripts|tests|config|examples|sites/catalogue|sites/examples"
    paths = re.findall(rf"(?<=[` \"])(?:{tops})/[a-z_][\w/.-]*[\w/]", text)
    paths += re.findall(r"`([\w/]+\.py)`", text)
    paths += [f"scripts/{name}" for name in re.findall(r"-m scripts\.(\w+)", text)]
    if page.name == "architecture.md":
        paths += re.findall(r"`(\w[\w/]*/(?:\w+\.\w+)?)`", text)
    for path in paths:
        places = ROOT / path, ROOT / f"{path}.py", ROOT / "newscrawl" / path
        assert any(place.exists() for place in places), path


def test_pages_that_the_code_names_exist():
    for top in ("newscrawl", "scripts", "tests", "config", "examples", "sites"):
        for file in (ROOT / top).rglob("*"):
            if file.suffix in {".py", ".js", ".sh", ".toml", ".service"} or file.name == "crontab":
                for path in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text()):
                    assert (ROOT / path).exists(), f"{file}: {path}"


def test_the_reference_has_every_command_and_option():
    text = (DOCS / "reference/commands.md").read_text() + (
        DOCS / "reference/exports.md"
    ).read_text()

    def check(command, name):
        assert f"`{name}" in text or f"## {command.name}" in text
        for option in command.params:
            assert all(flag in text for flag in option.opts if flag.startswith("-")), option.opts
        if isinstance(command, click.Group):
            context = click.Context(command)
            for word in command.list_commands(context):
                check(command.get_command(context, word), f"{name} {word}")

    check(cli.newscrawl, "newscrawl")


def test_the_reference_has_every_setting_with_its_default():
    rows = re.findall(
        r"(?m)^\| `(.*?)` \| `(.*?)` \|", (DOCS / "reference/settings.md").read_text()
    )
    tables = json.loads(msgspec.json.encode(Settings()))
    defaults = {"data": tables.pop("data")}
    for table, values in tables.items():
        defaults |= {f"{table}.{key}": value for key, value in values.items()}
    assert {key: json.loads(value) for key, value in rows} == defaults


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reasons.md", list(Reason)),
        ("article-fields.md", [field.name for field in fields(newscrawl.Article)]),
        ("library.md", newscrawl.__all__),
    ],
)
def test_the_reference_has_every_name(page, names):
    text = (DOCS / "reference" / page).read_text()
    assert [name for name in names if not re.search(rf"`(newscrawl\.)?{name}[`(]", text)] == []
