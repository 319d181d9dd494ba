"""The proxy variables. Every proxy here is a loopback server of the test's own."""

import os
import subprocess
import sys

import pytest

from newscrawl.errors import UsageError
from newscrawl.fetch.dns import network_is_down
from newscrawl.fetch.downloaders import check_downloaders
from newscrawl.fetch.proxies import Proxies
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings, Settings
from newscrawl.sites.site import Site
from tests.support.raw_servers import PAGE, answer, client, name_server, serve, server_tls, tunnel

SITE = Site("courier", ("https://courier.example/",))


@pytest.mark.parametrize("spell", [str.upper, str.lower])
async def test_each_scheme_takes_its_proxy_and_no_proxy_goes_direct(
    monkeypatch, authority, ca_file, spell
):
    secure = {"localhost:1": tunnel(server_tls(authority, "localhost")), "/2": answer()}
    async with (
        serve({"*": answer()}) as for_http,
        serve(secure) as for_https,
        serve({"*": answer()}) as direct,
    ):
        monkeypatch.setenv(spell("http_proxy"), f"desk:s3cret@127.0.0.1:{for_http.port}")
        monkeypatch.setenv(spell("https_proxy"), for_https.url)
        monkeypatch.setenv(spell("no_proxy"), "a.example, 127.0.0.1")
        async with client("http://localhost:1", ca_file=ca_file) as crawler:
            for url in ("http://localhost:1/1", "https://localhost:1/2", f"{direct.url}/3"):
                assert (await crawler.get(url)).content == PAGE
            private = await crawler.get(f"http://127.0.0.2:{direct.port}/")
    assert private.failure is Reason.PRIVATE_ADDRESS
    assert for_http.targets == ["http://localhost:1/1"]
    assert for_http.heard[0].headers["proxy-authorization"].startswith("Basic ")
    assert (for_https.targets, direct.targets) == (["localhost:1", "/2"], ["/3"])


def test_a_configured_proxy_outranks_the_variables(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://variable:1")
    monkeypatch.setenv("NO_PROXY", "courier.example")
    proxies = Proxies(FetchSettings(proxy="http://setting:1"))
    own = Site("courier", SITE.start, proxy="http://own:1")
    for url in (SITE.start[0], "https://other.example/"):
        assert [proxies.choose(url, s) for s in (own, SITE)] == ["http://own:1", "http://setting:1"]


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("localhost,*", "a.example", True),
        ("A.example", "www.a.example", True),
        (".a.example", "a.example:8443", True),
        ("b.example *.a.example", "www.a.example", True),
        ("a.example", "nota.example", False),
        ("a.example:8443", "a.example:8443", True),
        ("a.example:8443", "a.example", False),
        ("127.0.0.0/8", "127.1.2.3:81", True),
        ("127.0.0.0/16", "127.1.2.3", False),
        ("::1", "[::1]:81", True),
    ],
)
def test_no_proxy_names_domains_ports_and_networks(monkeypatch, no_proxy, host, direct):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (Proxies(FetchSettings()).choose(f"https://{host}/", SITE) is None) is direct


@pytest.mark.parametrize(
    "value",
    ["socks5://me:s3cret@p:1", "http://me:s3cret#1@p:1", "http://s3cret:12/3@p:1", "s3cret p"],
)
async def test_an_unusable_variable_is_named_and_never_bypassed(monkeypatch, value):
    monkeypatch.setenv("https_proxy", value)
    with pytest.raises(UsageError, match="HTTPS_PROXY") as raised:
        check_downloaders(Settings(), [SITE])
    check_downloaders(Settings(fetch=FetchSettings(proxy="http://p:1")), [SITE])
    async with serve({}) as server, client(server.url) as crawler:
        response = await crawler.get(f"https://127.0.0.1:{server.port}/")
    assert response.failure is Reason.PROXY_FAILED and not server.tasks
    assert "s3cret" not in f"{raised.value} {response}"


async def test_a_resolver_that_knows_no_site_neither_slows_nor_stops_a_proxy(monkeypatch):
    async with (
        serve({"*": answer()}) as proxy,
        name_server({"proxy.test": "127.0.0.1", "*": "fail"}) as names,
    ):
        monkeypatch.setenv("HTTP_PROXY", f"http://desk:s3cret@proxy.test:{proxy.port}")
        url, settings = "http://a.test/", {"nameservers": (names.address,)}
        async with client(url[:-1], **settings) as crawler:
            assert (await crawler.get(url)).content == PAGE
            names.asked.clear()
            assert (await crawler.get(url)).content == PAGE and not names.asked
            hop = crawler.downloaders.first_hop(url, crawler.site)
        ours = Settings(fetch=FetchSettings(**settings))
        assert hop == "proxy.test" and not await network_is_down(ours, ["a.test"], hop)
        del names.names["proxy.test"]
        assert await network_is_down(ours, [hop], hop)


def test_the_demo_needs_no_proxy(tmp_path):
    unusable = dict.fromkeys(("http_proxy", "HTTP_PROXY"), "socks5://127.0.0.1:1")
    command = [sys.executable, "-m", "newscrawl", "demo", "--data", tmp_path / "data"]
    ran = subprocess.run(command, env=os.environ | unusable, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
