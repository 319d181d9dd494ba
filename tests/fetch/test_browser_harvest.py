"""A whole harvest of a site that is nothing but an empty shell, a script and an API."""

import json
from datetime import UTC, datetime

import pytest

from newscrawl.fetch.browser.chromium import find_chromium
from newscrawl.settings import BrowserSettings
from tests.support.command import Crawler
from tests.support.raw_servers import answer, serve

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not find_chromium(BrowserSettings()), reason="needs Chromium")

SHELL = b"""<!doctype html><html><head><title>Harbour Courier</title></head>
<body><div id="app"></div><script src="/static/app.js"></script></body></html>"""
APP = b"""
fetch("/api" + location.pathname).then((response) => response.json()).then((view) => {
  document.title = view.title;
  document.getElementById("app").innerHTML = view.html;
});
"""
SUBJECTS = ["ferry", "lighthouse", "lifeboat"]


def headline(subject):
    return f"Council votes to repair the {subject}"


def address(subject):
    return f"/news/{4821 + SUBJECTS.index(subject)}/council-votes-to-repair-the-{subject}"


def paragraphs(subject):
    return [
        f"The {subject} will be repaired before the winter, the council decided late on Monday.",
        f"Work on the {subject} is to take eleven weeks, and most of it will be done at night.",
        f"Those who live near the {subject} had asked for the repairs since the great storm.",
        f"A second vote, on who is to pay for the {subject}, was put off until the spring.",
    ]


def links(subjects):
    return "".join(f'<li><a href="{address(s)}">{headline(s)}</a></li>' for s in subjects)


def view(title, html):
    return answer(json.dumps({"title": title, "html": html}).encode())


def site():
    """The last story is linked only from the others."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    shell = answer(SHELL, b"Content-Type: text/html", b'ETag: "shell"')
    routes = {
        "/": shell,
        "/static/app.js": answer(APP, b"Content-Type: text/javascript"),
        "/api/": view("Harbour Courier", f"<ul>{links(SUBJECTS[:-1])}</ul>"),
    }
    for subject in SUBJECTS:
        text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(subject))
        routes[address(subject)] = shell
        routes["/api" + address(subject)] = view(
            headline(subject),
            f'<article><h1>{headline(subject)}</h1><time datetime="{now}">{now[:10]}</time>{text}'
            f"</article><aside><ul>{links(SUBJECTS[-1:])}</ul></aside>",
        )
    return routes


async def test_a_site_that_exists_only_in_javascript_is_harvested_whole(tmp_path):
    crawler = Crawler(tmp_path)
    async with serve(site()) as server:
        crawler.site("courier", f"{server.url}/", more='downloader = "browser"')
        await crawler.harvest()
    assert {article["title"]: article["body"] for article in await crawler.articles()} == {
        headline(subject): "\n\n".join(paragraphs(subject)) for subject in SUBJECTS
    }
    assert [server.targets.count(address(subject)) for subject in SUBJECTS] == [1] * len(SUBJECTS)
