import pytest

from newscrawl.fetch.cookies import CookieJar, Target

HERE = Target("courier", "example.org", "www.example.org", "/news/1", secure=True)


@pytest.mark.parametrize(
    ("line", "elsewhere", "sent"),
    [
        ("a=1", {"path": "/news/2"}, True),
        ("a=1", {"path": "/newsroom"}, False),
        ("a=1; Path=/", {"path": "/sport"}, True),
        ("a=1", {"hostname": "m.example.org"}, False),
        ("a=1; Domain=.Example.org", {"hostname": "m.example.org"}, True),
        ("a=1; Domain=m.example.org", {"hostname": "m.example.org"}, False),
        ("a=1; Domain=org", {"hostname": "other.org", "domain": "other.org"}, False),
        ("a=1", {"site": "gazette"}, False),
        ("a=1; Secure", {"secure": False}, False),
        ("a=1; Max-Age=5", {}, False),
        ("a=1; Expires=Thu, 01-Jan-1970 00:00:01 GMT", {}, False),
        ("a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT", {}, True),
        ("a=1; Expires=never", {}, True),
        ("a=1\r\nX: y", {}, False),
    ],
)
def test_where_a_cookie_goes(line, elsewhere, sent):
    jar = CookieJar()
    jar.remember(HERE, [line], now=100)
    assert jar.cookies_for(HERE._replace(**elsewhere), now=110) == ({"a": "1"} if sent else {})


def test_a_cookie_is_replaced_and_deleted():
    jar = CookieJar()
    jar.remember(HERE, ["a=1", "b=1"], 0)
    jar.remember(HERE, ["a=2", "b=; Max-Age=0"], 0)
    assert jar.cookies_for(HERE, 0) == {"a": "2"}


def test_the_oldest_cookies_and_domains_make_room():
    jar = CookieJar(max_bytes=30_000)
    for n in range(200):
        jar.remember(HERE, [f"c{n}={'x' * 500}"], 0)
    assert len(jar.cookies_for(HERE, 0)) < 15 and "c199" in jar.cookies_for(HERE, 0)
    for n in range(200):
        jar.remember(HERE._replace(site=str(n)), ["a=1"], 0)
    assert not jar.cookies_for(HERE, 0) and jar.cookies_for(HERE._replace(site="199"), 0)
