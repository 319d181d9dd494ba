"""The guard, DNS and proxies. Only loopback servers of the tests' own are ever addressed."""

from pathlib import Path

import pytest

from newscrawl.errors import UsageError
from newscrawl.fetch import dns
from newscrawl.fetch.dns import network_is_down
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.guard import Guard, is_public, literal_address
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings, Settings
from tests.support.raw_servers import PAGE, answer, client, name_server, serve

LOOPBACK_SPELLINGS = ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "0177.0.0.01", "127.0.0.1."]
PRIVATE = """10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 0 224.0.0.1 192.0.0.99
    255.255.255.255 [::1] [::] [fe80::1%25eth0] [fd00::1] [fec0::1] [ff02::1] [::ffff:10.0.0.1]
    [::ffff:7f00:1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::]"""


@pytest.mark.parametrize("host", LOOPBACK_SPELLINGS + PRIVATE.split())
def test_private_addresses_in_any_spelling(host):
    assert not is_public(literal_address(host))


@pytest.mark.parametrize("host", ["1.2.3.4", "[2a00::1]", "[::ffff:1.2.3.4]", "[64:ff9b::102:304]"])
def test_public_addresses(host):
    assert is_public(literal_address(host))


@pytest.mark.parametrize("host", ["163.com", "1.2.3.4.example", "0xample", "999.1.1.1", ""])
def test_names_are_not_addresses(host):
    assert literal_address(host) is None


def test_a_start_url_opens_its_own_address_alone():
    guard = Guard(False, ["http://10.0.0.5:8080/", "https://news.example/"])
    assert guard.permitted("10.0.0.5", ["10.0.0.5"]) == ["10.0.0.5"]
    assert guard.permitted("news.example", ["10.0.0.6", "1.2.3.4"]) == ["1.2.3.4"]
    for host, address in [("10.0.0.6",) * 2, ("news.example", "10.0.0.5"), ("localhost", "::1")]:
        with pytest.raises(FetchError, match="private address"):
            guard.permitted(host, [address])


async def test_no_spelling_or_name_reaches_loopback():
    async with (
        serve({"*": answer()}) as server,
        name_server({"news.test": "127.0.0.1"}) as names,
        client(f"http://news.test:{server.port}", nameservers=(names.address,)) as crawler,
    ):
        others = ["[::ffff:127.0.0.1]", "localhost", "LocalHost.", "a.localhost", "news.test"]
        for host in LOOPBACK_SPELLINGS + others:
            response = await crawler.get(f"http://{host}:{server.port}/")
            assert response.failure is Reason.PRIVATE_ADDRESS, host
    assert not server.tasks


async def test_localhost_as_a_start_url_opens_no_other_address():
    async with (
        serve({"*": answer()}) as named,
        serve({"*": answer()}, host="127.0.0.2") as other,
        client(f"http://localhost:{named.port}") as crawler,
    ):
        assert (await crawler.get(f"http://localhost:{named.port}/")).content == PAGE
        assert (await crawler.get(f"{other.url}/")).failure is Reason.PRIVATE_ADDRESS
    assert not other.tasks


async def test_dns_outcomes():
    zone = {"news.test": "127.0.0.1", "broken.test": "fail", "slow.test": "silent"}
    async with serve({"*": answer()}) as server, name_server(zone) as names:
        common = {"nameservers": (names.address,), "allow_private": True}
        async with client(server.url, **common) as crawler:
            outcomes = [
                (await crawler.get(f"http://{name}:{server.port}/")).failure
                for name in ("news.test", "dead.test", "broken.test", "a.b.localhost")
            ]
        async with client(server.url, timeout=0.5, **common) as crawler:
            outcomes.append((await crawler.get(f"http://slow.test:{server.port}/")).failure)
    assert outcomes == [None, Reason.NO_SUCH_HOST, Reason.DNS_FAILED, None, Reason.DNS_FAILED]
    assert not any("localhost" in name for name in names.asked)


async def test_the_dns_cache_is_used_and_bounded(monkeypatch):
    monkeypatch.setattr(dns, "MAX_CACHED_NAMES", 2)
    async with name_server({"*": "127.0.0.1"}) as names:
        resolver = dns.Resolver(FetchSettings(nameservers=(names.address,)))
        for name in "abc":
            await resolver.addresses(f"{name}.test")
        names.names["*"] = "127.0.0.2"
        assert await resolver.addresses("c.test") == ("127.0.0.1",)
        assert await resolver.addresses("a.test") == ("127.0.0.2",)
        await resolver.close()


async def test_the_hosts_file_goes_before_dns():
    lines = (line.partition("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines())
    entries = [(name, words[0]) for words in lines for name in words[1:] if "localhost" not in name]
    if not entries:
        pytest.skip("the hosts file names only localhost")
    name, address = entries[-1]
    async with name_server({}) as names:
        resolver = dns.Resolver(FetchSettings(nameservers=(names.address,)))
        assert address in await resolver.addresses(name)
        await resolver.close()


def test_name_servers_take_a_port():
    given = ["127.0.0.1", "127.0.0.1:5353", "::1", "[::1]:54", "localhost:55"]
    meant = ["127.0.0.1:53", "127.0.0.1:5353", "[::1]:53", "[::1]:54", "127.0.0.1:55"]
    assert list(map(dns.nameserver_address, given)) == meant
    with pytest.raises(UsageError, match=r"fetch\.nameservers"):
        dns.nameserver_address("127.0.0.1:port")


async def test_a_private_proxy_is_used_but_not_for_private_targets():
    async with (
        serve({"*": answer(), "only-there.test:443": answer(b"", status=407)}) as proxy,
        name_server({"proxy.test": "127.0.0.1", "inside.test": "127.0.0.2"}) as names,
    ):
        site = {"proxy": f"http://desk:s3cret@proxy.test:{proxy.port}"}
        async with client("http://only-there.test", site, nameservers=(names.address,)) as crawler:
            assert (await crawler.get("http://only-there.test/1")).content == PAGE
            for host in ("inside.test", "127.0.0.2", f"proxy.test:{proxy.port}"):
                assert (await crawler.get(f"http://{host}/")).failure is Reason.PRIVATE_ADDRESS
            refused = await crawler.get("https://only-there.test/1")
    assert proxy.targets == ["http://only-there.test/1", "only-there.test:443"]
    assert proxy.heard[0].headers["proxy-authorization"].startswith("Basic ")
    assert refused.failure is Reason.PROXY_FAILED and "s3cret" not in repr(refused)


async def test_an_outage_is_told_from_a_dead_site():
    async with name_server({"good.test": "127.0.0.1", "slow.test": "silent"}) as names:
        settings = Settings(fetch=FetchSettings(nameservers=(names.address,)))
        assert not await network_is_down(settings, ["gone.test", "good.test:8080"], "slow.test")
        assert not await network_is_down(settings, [])
        names.names = {"*": "fail"}
        assert await network_is_down(settings, ["good.test"])
        assert await network_is_down(settings, [])
        assert await network_is_down(settings, ["127.0.0.1:8080"], "slow.test")
        assert not await network_is_down(settings, [], "127.0.0.1:8080")
