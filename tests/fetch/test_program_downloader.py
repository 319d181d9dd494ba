import json

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from newscrawl.fetch.program import ProgramDownloader
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import FetchSettings, Program, Settings
from newscrawl.sites.site import Site
from tests.support.programs import EXAMPLES, misbehaving, needs_node

SETTINGS = Settings(fetch=FetchSettings(delay=0, max_body_mb=1))
URL = "https://courier.example/news/1"


def request(url: str, **fields) -> Request:
    return Request(1, url, "courier", Kind.ARTICLE, url, **fields)


async def fetch_once(program: Program, url: str = URL) -> Response:
    downloader = ProgramDownloader("mine", program, SETTINGS)
    try:
        return await downloader.fetch(request(url), Site("courier", (url,)), {})
    finally:
        await downloader.close()


async def answer(asked: web.BaseRequest) -> web.Response:
    match asked.path:
        case "/moved":
            return web.Response(status=302, headers={"Location": "/a", "Set-Cookie": "seen=1"})
        case "/busy":
            return web.Response(status=429, headers={"Retry-After": "7"})
        case "/huge":
            return web.Response(body=b"x" * (2 << 20))
        case "/reset":
            asked.transport.abort()
    if asked.headers.get("If-None-Match") == '"v1"':
        return web.Response(status=304)
    said = f"镕 {asked.headers['User-Agent']} {asked.headers.get('Cookie')}"
    return web.Response(body=said.encode("gbk"), headers={"ETag": '"v1"'})


@needs_node
async def test_the_node_example_downloads_as_the_built_in_downloader_does():
    program = Program(command=("node", str(EXAMPLES / "downloader.js")))
    downloader = ProgramDownloader("node", program, SETTINGS)
    async with RawTestServer(answer) as server:
        root = f"http://127.0.0.1:{server.port}"
        site = Site("courier", (root + "/",), cookies={"consent": "yes"})

        async def fetch(path: str, **fields) -> Response:
            return await downloader.fetch(request(root + path, **fields), site, {})

        try:
            moved = await fetch("/moved")
            assert (moved.status, moved.location, moved.failure) == (302, f"{root}/a", None)
            page = await fetch("/a")
            assert page.content.startswith("镕 newscrawl/".encode("gbk"))
            assert page.content.endswith(b"consent=yes; seen=1")
            unchanged = await fetch("/a", etag=page.headers["etag"])
            assert (unchanged.status, unchanged.failure) == (304, None)
            busy = await fetch("/busy")
            assert (busy.failure, busy.retry_after) == (Reason.RATE_LIMITED, 7)
            assert (await fetch("/huge")).failure is Reason.TOO_LARGE
            assert (await fetch("/reset")).failure is Reason.CONNECTION_RESET
        finally:
            await downloader.close()


async def test_a_python_plug_in_downloads():
    response = await fetch_once(Program(python="tests.support.programs:echo_url"))
    assert (response.status, response.content, response.failure) == (200, URL.encode(), None)


async def test_a_redirect_that_the_program_followed_goes_back_to_the_pool():
    line = json.dumps({"id": 1, "url": "https://other.example/", "status": 200, "content": "eA=="})
    response = await fetch_once(Program(command=("sh", "-c", 'read _; echo "$0"', line)))
    assert (response.location, response.content) == ("https://other.example/", b"")


@pytest.mark.parametrize(("path", "detail"), [("crash", "cannot stomach"), ("mistype", "status")])
async def test_a_broken_program_is_an_outcome_with_its_reason(tmp_path, path, detail):
    response = await fetch_once(
        misbehaving(tmp_path / "journal"), f"https://courier.example/{path}"
    )
    assert response.failure is Reason.WORKER_FAILED
    assert detail in response.detail
