"""Middleware, and the checks before a harvest."""

import pytest
from msgspec.structs import replace

from newscrawl.errors import UsageError
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import check_downloaders
from newscrawl.records import Kind, Reason, Request, Response, Wall
from newscrawl.settings import BrowserSettings, FetchSettings, Settings
from newscrawl.sites.site import Site
from tests.support.raw_servers import PAGE, answer, client, serve

HERE = __name__


class Signing:
    def before(self, request, headers):
        headers["X-Signed"] = request.url[-1]

    async def after(self, request, response):
        return replace(response, content=response.content.upper())


class Fragile:
    def before(self, request, headers):
        if request.url.endswith("raises"):
            raise KeyError("http://desk:s3cret@vault")
        return {"x-split": "a\r\nb: c"} if request.url.endswith("splits") else None

    def after(self, request, response):
        return replace(response, content="text") if request.url.endswith("text") else None


def queue_page(request, response, html):
    return "waiting room" if html.index("queue") == 0 else None


async def test_middleware_changes_requests_and_responses():
    site = {"middleware": (f"{HERE}:Signing",), "headers": {"X-Key": "k"}}
    async with serve({"*": answer()}) as server, client(server.url, site) as crawler:
        assert (await crawler.get(f"{server.url}/7")).content == PAGE.upper()
    assert server.heard[0].headers.items() >= {("x-signed", "7"), ("x-key", "k")}


async def test_a_failing_middleware_costs_that_request_alone():
    async with (
        serve({"*": answer()}) as server,
        client(server.url, middleware=(f"{HERE}:Fragile",)) as crawler,
    ):
        for path in ("raises", "splits", "text"):
            response = await crawler.get(f"{server.url}/{path}")
            assert response.failure is Reason.WORKER_FAILED
            assert "Fragile" in response.detail and "s3cret" not in response.detail
        assert (await crawler.get(f"{server.url}/fine")).content == PAGE


async def test_a_site_adds_a_detector():
    url = "https://courier.example/1"
    request, response = Request(1, url, "courier", Kind.ARTICLE, url), Response(url, 200)
    async with client(url, {"middleware": (f"{HERE}:queue_page",)}) as crawler:
        own, built_in, raised = (
            crawler.downloaders.inspect(request, response, PageSource(html.encode()), crawler.site)
            for html in ("queue", "<h1>Are you a robot?</h1>queue", "neither")
        )
    assert own == (Reason.BLOCKED, "waiting room", Wall.OTHER)
    assert (built_in.wall, raised.reason) == (Wall.CAPTCHA, Reason.WORKER_FAILED)


@pytest.mark.parametrize(
    ("fetch", "site", "message"),
    [
        ({}, {"downloader": "curl"}, "no downloader 'curl'"),
        ({}, {"headers": {"X-Key": "s3cret\n"}}, "X-Key"),
        ({}, {"cookies": {"a b": "s3cret"}}, "a b"),
        ({}, {"proxy": "socks5://desk:s3cret@proxy.example"}, "courier: proxy"),
        ({}, {"middleware": (f"{HERE}:HERE",)}, "none of before"),
        ({}, {"downloader": "browser"}, "browser"),
        ({"middleware": ("no_such_module:x",)}, {}, "no_such_module"),
        ({"ca_file": "no-such-file.pem"}, {}, "fetch.ca_file"),
    ],
)
def test_mistakes_are_named_before_the_harvest(fetch, site, message):
    browser = BrowserSettings(executable="no-such-program")
    settings = Settings(fetch=FetchSettings(**fetch), browser=browser)
    with pytest.raises(UsageError, match=message) as raised:
        check_downloaders(settings, [Site("courier", ("https://courier.example/",), **site)])
    assert "s3cret" not in str(raised.value)


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("newscrawl.fetch.browser.chromium.find_spec", lambda name: None)
    site = Site("courier", ("https://courier.example/",), downloader="browser")
    with pytest.raises(UsageError, match=r"newscrawl\[browser\]"):
        check_downloaders(Settings(), [site])
