"""The manual's commands run as they stand, and its links lead somewhere."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import pytest

from newscrawl.demo.web import news_web

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```$", (ROOT / page).read_text())


async def run(block, folder, site):
    language, code = block
    program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SITE": site,
        "NEWSCRAWL_FETCH_DELAY": "0",
    }
    process = await asyncio.create_subprocess_exec(
        *program, code, cwd=folder, env=environment, stdout=-1, stderr=-2
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, f"{code}\n{output.decode()}"


async def test_the_tutorial_and_the_pages_after_it(tmp_path):
    async with news_web(sites=1, stories=6) as web:
        site = web.outlets[0].url
        for block in blocks_of("docs/tutorial.md"):
            if "newscrawl status" in block[1]:
                web.advance(3)
            await run(block, tmp_path, site)
        rows = json.loads((tmp_path / "frame.json").read_text())
        assert sorted(row["title"] for row in rows) == sorted(s.title for s in web.stories)
        assert all(row["title"] in row["page_title"] for row in rows)
        assert len((tmp_path / "first-night.jsonl").read_text().splitlines()) == len(rows) - 3

        for page in ("exports", "storage", "library", "harvest"):
            for block in blocks_of(f"docs/{page}.md"):
                await run(block, tmp_path, site)


async def test_the_readmes_commands(tmp_path):
    async with news_web(sites=1, stories=4) as web:
        code = next(code for _, code in blocks_of("README.md") if "newscrawl harvest" in code)
        code = code.partition("\n")[2].replace("news.example.org", web.outlets[0].host)
        await run(("sh", code), tmp_path, "")
    assert all(story.title in (tmp_path / "articles.csv").read_text() for story in web.stories)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    text = re.sub(r"(?ms)^```.*?^```$", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", target.read_text())
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
