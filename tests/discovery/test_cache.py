from newscrawl.discovery import cache
from newscrawl.discovery.cache import HostCache


def test_a_full_cache_keeps_its_hosts_until_they_are_idle(monkeypatch):
    hosts = HostCache(capacity=2, empty=dict)
    for host in "abc":
        hosts.keep(host, {1: host})
    assert hosts.take("c") == {}
    monkeypatch.setattr(cache, "IDLE_SECONDS", 0)
    hosts.keep("c", {1: "c"})
    assert [hosts.take(host) for host in "abc"] == [{}, {1: "b"}, {1: "c"}]
