"""Where a site's cookies and secret headers go, and where they never do."""

import json
import sys

import pytest

from newscrawl.fetch.credentials import site_cookies, site_headers
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.records import Kind, Request
from newscrawl.settings import Program, Settings
from newscrawl.sites.site import Site
from newscrawl.sites.values import read_address
from tests.support.raw_servers import PAGE, answer, client, serve, server_tls, tunnel

SECRETS = {
    "headers": {"Authorization": "Bearer s3cret", "Accept-Language": "de"},
    "cookies": {"subscriber": "s3cret"},
}


def told(server):
    return ["s3cret" in repr(heard) for heard in server.heard]


@pytest.mark.parametrize(
    ("start", "url", "sent"),
    [
        ("https://a.example/", "https://m.a.example/1", True),
        ("https://a.example/", "http://a.example/1", False),
        ("https://a.example/", "https://a.example:8443/1", False),
        ("https://a.example:8443/", "https://m.a.example:8443/1", True),
        ("https://a.example:8443/", "http://a.example:8443/1", False),
        ("http://a.example/", "http://www.a.example/1", True),
        ("http://a.example/", "https://a.example/1", True),
        ("http://a.example/", "http://a.example:8080/1", False),
        ("https://a.example/ http://feeds.a.example/", "http://feeds.a.example/1", True),
        ("https://a.example/ http://feeds.a.example/", "http://a.example/1", False),
        ("https://a.example/", "https://a.example:x@b.example/1", False),
    ],
)
@pytest.mark.parametrize("domains", [(), ("a.example",)])
def test_secrets_follow_the_scheme_and_port_that_the_user_named(start, url, sent, domains):
    site = Site("a", tuple(start.split()), domains, **SECRETS)
    assert ("authorization" in site_headers(url, site)) is sent
    assert bool(site_cookies(url, site)) is sent


@pytest.mark.parametrize("bare", [False, True])
async def test_plain_http_gets_no_secret_nor_a_cookie_earned_with_one(authority, ca_file, bare):
    renewed = answer(PAGE, b"Set-Cookie: session=s3cret-too")
    async with (
        serve({"*": renewed}, tls=server_tls(authority, "a.localhost")) as secure,
        serve({"*": answer()}) as plain,
    ):
        start = f"https://a.localhost:{secure.port}"
        site = SECRETS | {"bare": (f"{start}/",) * bare}
        async with client(start, site, ca_file=ca_file, allow_private=True) as crawler:
            for url in (start, f"http://a.localhost:{plain.port}", start):
                assert (await crawler.get(f"{url}/1")).content == PAGE
    assert secure.heard[1].headers["cookie"] == "subscriber=s3cret; session=s3cret-too"
    assert told(plain) == [False] and plain.heard[0].headers["accept-language"] == "de"


async def test_an_old_http_link_is_read_over_https_unless_the_site_refuses(authority, ca_file):
    routes = {
        "localhost:443": tunnel(server_tls(authority, "localhost")),
        "/1": answer(),
        "/2": answer(b"", b"Location: http://localhost/2", status=301),
        "http://localhost/2": answer(),
    }
    async with (
        serve(routes) as proxy,
        client("https://localhost", SECRETS, ca_file=ca_file, proxy=proxy.url) as crawler,
    ):
        for url in ("http://localhost/1", "http://localhost/2"):
            response = await crawler.get(url)
            assert (response.url, response.content) == (url, PAGE)
    assert proxy.targets == list(routes)
    assert told(proxy) == [False, True, True, False]


async def test_a_bare_domain_that_falls_back_to_http_is_read_without_secrets():
    site = SECRETS | {"bare": ("https://localhost/",)}
    async with (
        serve({"*": answer()}) as proxy,
        client("https://localhost", site, proxy=proxy.url) as crawler,
    ):
        assert (await crawler.get("http://localhost/")).content == PAGE
    assert (proxy.targets, told(proxy)) == (["http://localhost/"], [False])


async def test_a_password_in_a_start_url_or_a_redirect_is_dropped():
    async with serve({}) as server:
        with_password = server.url.replace("//", "//desk:s3cret@")
        server.routes["*"] = answer(b"", f"Location: {with_password}/a@b".encode(), status=302)
        async with client(server.url) as crawler:
            response = await crawler.get(read_address(with_password).url)
    assert response.location == f"{server.url}/a@b"
    assert "authorization" not in server.heard[0].headers


ECHO = """
import base64, json, sys
for line in sys.stdin:
    headers = {"set-cookie": "session=s3cret-too" if "s3cret" in line else "seen=1"}
    content = base64.b64encode(line.encode()).decode()
    answer = {"status": 200, "content": content, "meta_data": {"headers": headers}}
    print(json.dumps({"id": json.loads(line)["id"], **answer}))
"""


async def test_a_program_is_handed_no_secret_for_plain_http_or_another_port():
    settings = Settings(downloaders={"echo": Program(command=(sys.executable, "-c", ECHO))})
    site = Site("a", ("https://localhost:1/",), ("localhost",), downloader="echo", **SECRETS)
    downloaders = Downloaders(settings, [site])
    try:
        own, *others = [
            (await downloaders.fetch(Request(1, url, "a", Kind.ARTICLE, url), site)).content
            for url in ("https://localhost:1/", "http://localhost:1/", "https://localhost:2/")
        ]
    finally:
        await downloaders.close()
    sent = json.loads(own)["meta_data"]["headers"]
    assert (sent["authorization"], sent["cookie"]) == ("Bearer s3cret", "subscriber=s3cret")
    assert [(b"accept-language" in r, b"s3cret" in r) for r in others] == [(True, False)] * 2
