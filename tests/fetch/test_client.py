"""What goes out in a request, and how statuses, redirects and connections are handled."""

import asyncio
import errno
import json
import socket

import bson
import pytest

from newscrawl.records import Kind, Reason
from tests.support.processes import until
from tests.support.raw_servers import (
    PAGE,
    answer,
    client,
    fetch_one,
    reset,
    serve,
    server_tls,
    tunnel,
)


async def test_a_page_comes_whole_from_one_request_that_names_us():
    async with (
        serve({"*": answer(PAGE, b"ETag: x")}) as server,
        client(server.url, contact="desk@example.org") as crawler,
    ):
        response = await crawler.get(f"{server.url}/a%2fb/%7E%D0;x=1?q=%2f+a&b=[1]|")
    assert (response.failure, response.content, response.headers["etag"]) == (None, PAGE, "x")
    assert server.targets == ["/a%2fb/%7E%D0;x=1?q=%2f+a&b=[1]|"]
    agent = server.heard[0].headers["user-agent"]
    assert agent.startswith("newscrawl/") and "desk@example.org" in agent


async def test_304_is_an_answer_only_to_a_conditional_request():
    async with serve({"*": answer(b"", status=304)}) as server, client(server.url) as crawler:
        asked = await crawler.get(f"{server.url}/", Kind.HUB, etag='"v1"', last_modified="then")
        unasked = await crawler.get(f"{server.url}/", Kind.HUB)
    assert (asked.status, asked.failure, unasked.failure) == (304, None, Reason.BAD_RESPONSE)
    sent = server.heard[0].headers
    assert (sent["if-none-match"], sent["if-modified-since"]) == ('"v1"', "then")


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (400, Reason.CLIENT_ERROR),
        (403, Reason.FORBIDDEN),
        (404, Reason.NOT_FOUND),
        (410, Reason.NOT_FOUND),
        (421, Reason.SERVER_ERROR),
        (425, Reason.SERVER_ERROR),
        (429, Reason.RATE_LIMITED),
        (503, Reason.SERVER_ERROR),
        (999, Reason.SERVER_ERROR),
    ],
)
async def test_an_error_has_its_reason_and_its_page(status, reason):
    response = await fetch_one(answer(b"<p>No.</p>", status=status))
    assert (response.status, response.failure, response.content) == (status, reason, b"<p>No.</p>")


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (b"120", 120),
        (b"Fri, 03 May 2024 08:02:30 GMT", 150),
        (b"Fri May  3 08:00:10 2024", 10),
        (b"Thu, 02 May 2024 08:00:00 GMT", 0),
        (b"9" * 400, 86_400),
        (b"soon", None),
        (b"-5", None),
    ],
)
async def test_retry_after_counts_from_the_servers_clock(value, seconds):
    date = b"Date: Fri, 03 May 2024 08:00:00 GMT"
    response = await fetch_one(answer(b"", date, b"Retry-After: " + value, status=429))
    assert response.retry_after == seconds


@pytest.mark.parametrize(
    ("status", "seconds"),
    [(200, None), (302, 60), (403, None), (404, None), (413, None), (429, 900), (503, 900)],
)
async def test_retry_after_counts_only_where_it_has_a_meaning(status, seconds):
    reply = answer(PAGE, b"Retry-After: 900", b"Location: /2", status=status)
    assert (await fetch_one(reply, Kind.ROBOTS)).retry_after == seconds


@pytest.mark.parametrize(
    ("location", "path"),
    [
        (b"../world/2", "/world/2"),
        ("/77/мост".encode(), "/77/%D0%BC%D0%BE%D1%81%D1%82"),
        ("/77/мост".encode("cp1251"), "/77/%EC%EE%F1%F2"),
        ("/77/?q=мост".encode("cp1251"), "/77/?q=%EC%EE%F1%F2"),
        ("/voilà".encode(), "/voil%C3%A0"),
        (b"/a b/%2F", "/a%20b/%2F"),
    ],
)
async def test_a_redirect_comes_back_with_exactly_its_bytes(location, path):
    reply = answer(b"", b"Location: " + location, status=302)
    async with serve({"*": reply}) as server, client(server.url) as crawler:
        response = await crawler.get(f"{server.url}/news/1")
    assert (response.failure, response.location) == (None, server.url + path)
    assert len(server.heard) == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (answer(b"", status=301), Reason.BAD_REDIRECT),
        (answer(b"", b"Location: http://[broken", status=301), Reason.BAD_REDIRECT),
        (answer(PAGE, b"X-Big: " + b"a" * 200_000), Reason.HEADERS_TOO_LARGE),
        (answer(PAGE, *[b"X: a"] * 2000), Reason.HEADERS_TOO_LARGE),
        (answer(PAGE, *[b"X: " + b"a" * 5000] * 900), Reason.HEADERS_TOO_LARGE),
        (b"SSH-2.0-server\r\n\r\n", Reason.BAD_RESPONSE),
        (answer(b""), Reason.BAD_RESPONSE),
        (answer(PAGE, b"Content-Range: bytes 0-99/900000", status=206), Reason.TRUNCATED),
        (answer(PAGE[:5000]) + PAGE[5000:], Reason.TRUNCATED),
        (answer().replace(b"Length: ", b"Length: 7, "), Reason.BAD_RESPONSE),
    ],
    ids=range(10),
)
async def test_a_malformed_answer_has_a_named_outcome(reply, reason):
    assert (await fetch_one(reply)).failure is reason


CHUNKS = b"%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE)


@pytest.mark.parametrize(
    "reply",
    [
        answer(PAGE, b"content-length: %d" % len(PAGE)),
        answer(CHUNKS, b"Transfer-Encoding: chunked", b"Transfer-Encoding: chunked"),
        answer().replace(b"\r\n", b"\n"),
        answer().replace(b" Status", b""),
        answer(PAGE, b"X-Folded: a", b" b"),
        answer(PAGE, b"X Spaced : a"),
        answer(PAGE, b"no colon at all"),
        answer(PAGE, b"X-Control: a\x01b"),
        answer(PAGE, b"Refresh: 300"),
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + answer(),
        answer() + b"\r\n",
        answer() + b"<!-- served in 0.3 s -->",
        answer().replace(b"%d" % len(PAGE), b"%d, %d" % (len(PAGE), len(PAGE)), 1),
        b"HTTP/1.1 103 Early Hints\r\n\r\n" * 2 + answer(PAGE, b"content-length: %d" % len(PAGE)),
        b"\r\n" + answer(),
    ],
    ids=range(15),
)
@pytest.mark.parametrize("packet", [3, 41, 1 << 20])
async def test_sloppy_answers_that_browsers_read(reply, packet):
    async def script(heard, writer):
        for start in range(0, 123, packet):
            writer.write(reply[start : start + packet])
            await asyncio.sleep(0.001)
        writer.write(reply[start + packet :])

    response = await fetch_one(script)
    assert (response.failure, response.content) == (None, PAGE)


async def test_a_refresh_header_on_an_empty_page_is_a_redirect():
    response = await fetch_one(answer(b"", b"Refresh: 0; url=/news/2"))
    assert response.failure is None and response.location.endswith("/news/2")


async def test_large_and_odd_headers_are_accepted_and_storable():
    odd = [b"X-Policy: " + b"a" * 60_000, b"X-Name: caf\xe9", b"$a.b: 1", b"Set-Cookie: id=secret"]
    response = await fetch_one(answer(PAGE, *odd, b"Vary: a", b"Vary: b", *[b"Link: x"] * 300))
    assert response.content == PAGE
    assert (response.headers["x-name"], response.headers["vary"]) == ("café", "a, b")
    assert bson.decode(bson.encode(response.headers)) == response.headers
    assert "secret" not in json.dumps(response.headers)


@pytest.mark.parametrize("drop", [reset, asyncio.StreamWriter.close])
async def test_a_dropped_new_connection_is_not_asked_again(drop):
    async def script(heard, writer):
        drop(writer)

    async with serve({"*": script}) as server, client(server.url) as crawler:
        response = await crawler.get(f"{server.url}/")
    assert (response.failure, len(server.heard)) == (Reason.CONNECTION_RESET, 1)


async def test_a_stale_connection_is_replaced_at_the_hosts_pace():
    async def script(heard, writer):
        if len(server.heard) == 2:
            writer.close()
        else:
            writer.write(answer()[:500])
            await asyncio.sleep(0.01)
            writer.write(answer()[500:])

    async with serve({"*": script}) as server, client(server.url, delay=0.1) as crawler:
        responses = [await crawler.get(f"{server.url}/{n}") for n in range(2)]
    assert [response.content for response in responses] == [PAGE, PAGE]
    assert [heard.connection for heard in server.heard] == [0, 0, 1]
    assert server.heard[2].time - server.heard[1].time >= 0.09


async def test_idle_connections_are_bounded():
    async with (
        serve({"*": answer()}) as server,
        client(server.url, concurrency=3) as crawler,
    ):
        for n in range(40):
            assert (await crawler.get(f"http://h{n}.localhost:{server.port}/")).content == PAGE
        await until(lambda: len(server.open) <= 6)
        assert len(server.open) == 6


async def test_a_long_idle_connection_makes_way_for_a_busy_hosts(monkeypatch):
    monkeypatch.setattr("newscrawl.fetch.connections._EVICT_AFTER", 0)
    async with serve({"*": answer()}) as server, client(server.url, concurrency=1) as crawler:
        for host in "abccbac":
            assert (await crawler.get(f"http://{host}.localhost:{server.port}/")).content == PAGE
        await until(lambda: len(server.open) <= 2)
    assert [heard.connection for heard in server.heard] == [0, 1, 2, 2, 1, 3, 4]


async def test_a_refused_connection():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        async with client(url) as crawler:
            assert (await crawler.get(f"{url}/")).failure is Reason.CONNECT_FAILED


@pytest.mark.parametrize("code", [errno.ENETUNREACH, errno.EADDRNOTAVAIL])
async def test_a_machine_without_ipv6_blames_the_site_and_names_its_real_fault(monkeypatch, code):
    async def connect(addr_infos, **_):
        if any(info[0] == socket.AF_INET for info in addr_infos):
            raise OSError(errno.ECONNREFUSED, "refused")
        raise OSError(code, "no IPv6")

    async def addresses(self, hostname):
        return ("127.0.0.1", "::1", "::2") if hostname == "both.test" else ("::1", "::2")

    monkeypatch.setattr("aiohappyeyeballs.start_connection", connect)
    monkeypatch.setattr("newscrawl.fetch.dns.Resolver.addresses", addresses)
    monkeypatch.setattr("newscrawl.fetch.connections.has_route", lambda address: False)
    async with client("http://both.test", allow_private=True) as crawler:
        both, only = [await crawler.get(f"http://{name}.test/") for name in ("both", "only")]
    assert both.failure is only.failure is Reason.CONNECT_FAILED
    assert "refused" in both.detail and "no IPv6" in only.detail


async def test_a_silent_server_times_out():
    async def script(heard, writer):
        await asyncio.Event().wait()

    assert (await fetch_one(script, timeout=0.1)).failure is Reason.TIMEOUT


async def test_tls_is_verified(authority, ca_file, monkeypatch):
    tls = server_tls(authority)

    async def outcome(url, **settings):
        async with client(server.url, **settings) as crawler:
            return (await crawler.get(f"{url}/")).failure

    async with serve({"*": answer()}, tls=tls) as server:
        assert await outcome(server.url) is Reason.BAD_CERTIFICATE
        assert await outcome(server.url, ca_file=ca_file) is None
        other_name = f"https://localhost:{server.port}"
        assert await outcome(other_name, ca_file=ca_file) is Reason.BAD_CERTIFICATE
        monkeypatch.setenv("SSL_CERT_FILE", ca_file)
        assert await outcome(server.url) is None


async def test_https_through_a_proxy_tells_neither_side_the_others_secrets(authority, ca_file):
    tls = server_tls(authority, "localhost")
    async with serve({"localhost:1": tunnel(tls), "*": answer()}) as proxy:
        site = {"proxy": proxy.url.replace("//", "//desk:s3cret@"), "headers": {"X-Key": "k"}}
        async with client("https://localhost:1", site, ca_file=ca_file) as crawler:
            for _ in range(2):
                assert (await crawler.get("https://localhost:1/")).content == PAGE
    connect, *inside = (heard.headers.keys() for heard in proxy.heard)
    assert "proxy-authorization" in connect and "x-key" not in connect
    assert [("x-key" in h, "proxy-authorization" in h) for h in inside] == [(True, False)] * 2


async def test_https_to_a_plain_server():
    def refuse(reader, writer):
        writer.write(answer(b"", status=400))
        writers.append(writer)

    writers = []
    listener = await asyncio.start_server(refuse, "127.0.0.1", 0)
    url = f"https://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    async with client(url) as crawler:
        assert (await crawler.get(f"{url}/")).failure is Reason.TLS_FAILED
    writers[0].close()
    listener.close()


async def test_a_redirect_to_itself_ends_once_its_cookie_is_sent():
    async def script(heard, writer):
        again = answer(b"", b"Location: /news/4821.html", b"Set-Cookie: seen=1", status=302)
        writer.write(answer() if heard.headers.get("cookie") == "seen=1" else again)

    async with serve({"*": script}) as server, client(server.url) as crawler:
        first = await crawler.get(f"{server.url}/news/4821.html")
        assert (await crawler.get(first.location)).content == PAGE


async def test_headers_and_cookies_stay_on_the_sites_domain():
    secrets = {"headers": {"X-Key": "k", "user-agent": "Desk"}, "cookies": {"member": "m"}}
    reply = answer(PAGE, b"Set-Cookie: seen=1; Domain=courier.localhost; Path=/")
    async with serve({"*": reply}) as server:
        start = f"http://www.courier.localhost:{server.port}"
        async with client(start, secrets, allow_private=True) as crawler:
            for name in ("www.courier", "m.courier", "notcourier"):
                await crawler.get(f"http://{name}.localhost:{server.port}/")
    _, own, other = (heard.headers for heard in server.heard)
    assert (own["x-key"], own["cookie"]) == ("k", "member=m; seen=1")
    assert own["user-agent"].startswith("Desk newscrawl/")
    assert not {"x-key", "cookie"} & other.keys()
