"""Programs, Python plug-ins and stored stories for the tests of workers."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from newscrawl.demo.outlet import Writer
from newscrawl.records import Page
from newscrawl.settings import Program
from tests.support.stores import page

EXAMPLES = Path(__file__).parents[2] / "examples"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def misbehaving(journal: Path, timeout: float = 60) -> Program:
    script = Path(__file__).with_name("misbehaving_program.py")
    return Program(command=(sys.executable, "-S", str(script), str(journal)), timeout=timeout)


def answered(journal: Path) -> list[dict]:
    return list(map(json.loads, journal.read_text().splitlines())) if journal.exists() else []


def story_html(key: object, more: str = "") -> str:
    paragraphs = "".join(f"<p>{text}</p>" for text in Writer("en", str(key)).paragraphs(4))
    return (
        f"<title>Ferry fares rise again, part {key}</title>"
        '<meta property="og:type" content="article">'
        '<meta property="article:published_time" content="2024-05-10T01:00:00+00:00">'
        f"<article><h1>Ferry fares rise again, part {key}</h1>{paragraphs}</article>"
        f'<footer><b class="desk">Desk {key}</b>{more}</footer>'
    )


def story_page(key: object, site: str = "courier", more: str = "") -> Page:
    url = f"https://{site}.example/news/{key}/ferry-fares-rise.html"
    return page(url, site=site, content=story_html(key, more).encode())


def count_bytes(response: dict) -> dict:
    print("a plug-in may print")
    if "/raise" in response["url"]:
        raise KeyError("headline")
    return {"title": "From Python", "bytes": len(response["content"])}


def kill_the_extractor(response: dict) -> None:
    if "/fatal" in response["url"]:
        os.kill(os.getppid(), signal.SIGKILL)


async def echo_url(request: dict) -> dict:
    return {"status": 200, "content": request["url"].encode()}


class Journal:
    """Appends to the file that the environment names; its folder may be missing."""

    def __call__(self, article: dict) -> None:
        with Path(os.environ["JOURNAL"]).open("a") as file:
            print(json.dumps(article), file=file)
