"""The browser downloader, with a real Chromium. Starting one is slow, so the tests are few."""

import asyncio
import json
import os
import signal
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from newscrawl.fetch.browser.chromium import find_chromium
from newscrawl.records import Kind, Reason
from newscrawl.settings import BrowserSettings
from tests.support.processes import is_running, until
from tests.support.raw_servers import answer, client, serve, server_tls

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not find_chromium(BrowserSettings()), reason="needs Chromium")

BROWSER = {"downloader": "browser"}
TEXT = "Die Fähre fällt aus. " * 20
APP = b"""
fetch("/api/moved", {method: "POST", body: location.pathname})
  .then((response) => response.json())
  .then((story) => setTimeout(() => { document.body.append(story.text) }, 700));
"""


def html(body, *headers):
    return answer(f"<html><body>{body}</body></html>".encode(), *headers)


def descendants(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in parents.items() if its_parent == parent]
    return found[1:]


async def test_pages_are_rendered_and_their_requests_obey_every_rule():
    async with serve({"*": answer()}, host="127.0.0.2") as outside, serve({}) as server:
        shell = f"""<link rel="stylesheet" href="/a.css"><img src="/a.png">
            <video src="/a.mp4"></video>
            <link rel="preconnect" href="{outside.url}"><link rel="prefetch" href="{outside.url}/p">
            <iframe src="{outside.url}/frame"></iframe><script src="{outside.url}/ad.js"></script>
            <script src="/app.js"></script><script>
            fetch("/private/x"); fetch("/api/away"); window.open("{outside.url}/popup");
            new WebSocket("ws{outside.url[4:]}/socket"); navigator.sendBeacon("/beacon");
            new Worker(URL.createObjectURL(new Blob(['fetch("{outside.url}/worker")'])));
            </script>"""
        server.routes = {
            "/robots.txt": answer(b"User-agent: *\nDisallow: /private\nCrawl-delay: 0.15"),
            "/app.js": answer(APP, b"Content-Type: text/javascript"),
            "/api/moved": answer(b"", b"Location: /api/story", status=307),
            "/api/away": answer(b"", f"Location: {outside.url}/".encode(), status=302),
            "/api/story": answer(b'{"text": "%s"}' % TEXT.encode()),
            "/1": html(shell, b'ETag: "shell"'),
            "/2": html('<script src="/app.js"></script>'),
        }
        async with client(server.url, BROWSER, allow_private=True) as crawler:
            first = await crawler.get(f"{server.url}/1", Kind.HUB, etag='"shell"')
            heard = list(server.heard)
            second = await crawler.get(f"{server.url}/2")
    assert TEXT in first.content.decode() and TEXT in second.content.decode()
    assert "etag" not in first.headers and "if-none-match" not in heard[0].headers
    assert not outside.tasks
    assert set(server.targets) == set(server.routes)
    assert server.targets.count("/app.js") == server.targets.count("/robots.txt") == 1
    assert [h.body for h in server.heard if h.target == "/api/story"] == [b"/1", b"/2"]
    assert all("newscrawl" in h.headers["user-agent"] for h in server.heard)
    assert min(b.time - a.time for a, b in pairwise(heard[1:])) >= 0.14


async def test_navigations_and_faults_go_back_to_the_pool():
    routes = {
        "/moved": answer(b"", b"Location: /new", status=301),
        "/feed": answer(b"<rss/>"),
        "/script": html('<script>location.replace("/new?a=1")</script>'),
        "/cookie": html('<script>document.cookie = "seen=1"; location.reload()</script>'),
        "/half": html('<script>fetch("/api")</script>'),
        "/api": answer(b"", status=503),
    }
    async with serve(routes) as server, client(server.url, BROWSER) as crawler:
        moved, feed, script, cookie, half = [
            await crawler.get(server.url + path) for path in list(routes)[:5]
        ]
    assert (moved.location, feed.content) == (f"{server.url}/new", b"<rss/>")
    assert (script.location, cookie.location) == (f"{server.url}/new?a=1", f"{server.url}/cookie")
    assert not any(target.startswith("/new") for target in server.targets)
    assert server.heard[-1].headers["cookie"] == "seen=1"
    assert half.failure is Reason.SERVER_ERROR and "/api" in half.detail


async def test_a_page_that_stays_empty_gets_its_scripts_from_another_domain():
    app = answer(f"document.querySelector('main').append({json.dumps(TEXT)})".encode())
    async with serve({"/app.js": app}, host="127.0.0.2") as cdn, serve({}) as server:
        menu = "<nav>" + '<a href="/sport">Sport</a>' * 9 + "</nav>"
        server.routes["/1"] = html(f'{menu}<main></main><script src="{cdn.url}/app.js"></script>')

        async def story(**site):
            async with client(server.url, BROWSER | site, allow_private=True) as crawler:
                return (await crawler.get(f"{server.url}/1")).content.decode()

        assert TEXT not in await story(cookies={"member": "s3cret"})
        assert TEXT not in await story(domains=(f"127.0.0.1:{server.port}",))
        assert not cdn.tasks
        assert TEXT in await story()
    assert cdn.targets == ["/robots.txt", "/app.js"]


async def test_shadow_dom_is_stored_as_it_is_shown_and_comes_through_the_proxy(monkeypatch):
    page = html("""<x-story><h1 slot="head">Ferry</h1></x-story><script src="/app.js"></script>""")
    app = f"""customElements.define("x-story", class extends HTMLElement {{
        constructor() {{
            super().attachShadow({{mode: "closed"}}).innerHTML =
                '<slot name="head"></slot><p>' + {json.dumps(TEXT)} + '</p>';
        }}
    }})"""
    routes = {"http://localhost:1/1": page, "http://localhost:1/app.js": answer(app.encode())}
    async with serve(routes) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        async with client("http://localhost:1", BROWSER) as crawler:
            content = (await crawler.get("http://localhost:1/1")).content.decode()
    assert f'<x-story><h1 slot="head">Ferry</h1><p>{TEXT}</p></x-story>' in content


async def test_no_secret_reaches_plain_http_through_a_page(authority, ca_file):
    script = '<script>fetch("/api", {headers: {"X-Token": document.cookie}})</script>'
    site = BROWSER | {"cookies": {"member": "s3cret"}, "headers": {"X-Key": "s3cret"}}
    async with (
        serve({"/1": html(TEXT + script), "/api": answer(b"{}")}) as plain,
        serve({"/1": html(TEXT + script)}, tls=server_tls(authority, "a.localhost")) as secure,
    ):
        start, old = f"https://a.localhost:{secure.port}", f"http://a.localhost:{plain.port}"
        secure.routes["/api"] = answer(b"", f"Location: {old}/api".encode(), status=307)
        async with client(start, site, ca_file=ca_file, allow_private=True) as crawler:
            for origin in (start, old):
                assert TEXT in (await crawler.get(f"{origin}/1")).content.decode()
    assert secure.heard[-1].headers["x-token"] == "member=s3cret"
    assert plain.targets == ["/1", "/robots.txt", "/api"] and "s3cret" not in repr(plain.heard)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_a_hanging_page_and_a_crash_cost_one_request():
    routes = {"/hangs": html("<script>for (;;);</script>"), "/fine": html(TEXT)}
    others = set(descendants(os.getpid()))
    async with serve(routes) as server, client(server.url, BROWSER, timeout=3) as crawler:
        assert (await crawler.get(f"{server.url}/hangs")).failure is Reason.TIMEOUT
        for pid in set(descendants(os.getpid())) - others:
            if is_running(pid):
                os.kill(pid, signal.SIGKILL)
        for _ in range(5):  # a busy machine may need more than the timeout to start a page
            response = await crawler.get(f"{server.url}/fine")
            if not response.failure:
                break
        assert TEXT in response.content.decode()


PARENT = """
import asyncio
from newscrawl.fetch.browser.chromium import Chromium
from newscrawl.settings import BrowserSettings

async def main():
    async with Chromium(BrowserSettings(), "newscrawl").context() as context:
        await context.new_page()
        print("ready", flush=True)
        await asyncio.sleep(200)

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_no_chromium_outlives_a_killed_parent():
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PARENT, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert await parent.stdout.readline() == b"ready\n"
        started = descendants(parent.pid)
    finally:
        parent.kill()
    await parent.wait()
    assert len(started) > 2
    await until(lambda: not any(map(is_running, started)))
