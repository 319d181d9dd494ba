import pytest

from newscrawl.fetch.cookies import Cookies
from newscrawl.sites.site import Site

HERE = "https://www.example.org/news/1"
SITE = Site("courier", (HERE,))


@pytest.mark.parametrize(
    ("line", "url", "sent"),
    [
        ("a=1", "https://www.example.org/news/2", True),
        ("a=1", "https://www.example.org/newsroom", False),
        ("a=1; Path=/", "https://www.example.org/sport", True),
        ("a=1", "https://m.example.org/news/1", False),
        ("a=1; Domain=.Example.org", "https://m.example.org/news/1", True),
        ("a=1; Domain=m.example.org", "https://m.example.org/news/1", False),
        ("a=1; Domain=org", "https://other.org/news/1", False),
        ("a=1; Secure", "http://www.example.org/news/1", False),
        ("a=1; Max-Age=-5", HERE, False),
        ("a=1; Expires=Thu, 01-Jan-1970 00:00:01 GMT", HERE, False),
        ("a=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT", HERE, False),
        ("a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT", HERE, True),
        ("a=1; Expires=never", HERE, True),
        ("a=1\r\nX: y", HERE, False),
        ("a b=1", HERE, False),
    ],
)
async def test_where_a_cookie_goes(line, url, sent, caplog):
    cookies = Cookies()
    cookies.update(HERE, SITE, [line])
    assert cookies.for_request(url, SITE) == ({"a": "1"} if sent else {})
    assert cookies.for_request(url, Site("gazette", (HERE,))) == {}
    assert not caplog.records


@pytest.mark.parametrize("value", ['"x y"', '"x\\073y"', "eA/b==", '{"a":1,"b":2}', ""])
async def test_a_value_goes_back_as_it_was_written(value):
    cookies = Cookies()
    cookies.update(HERE, SITE, [f"a={value}; Path=/"])
    assert cookies.for_request(HERE, SITE) == {"a": value}


async def test_a_cookie_is_replaced_and_deleted():
    cookies = Cookies()
    cookies.update(HERE, SITE, ["a=1", "b=1"])
    cookies.update(HERE, SITE, ["a=2", "b=; Max-Age=0"])
    assert cookies.for_request(HERE, SITE) == {"a": "2"}


async def test_the_oldest_cookies_and_domains_make_room():
    cookies = Cookies(max_bytes=600_000)
    for n in range(200):
        cookies.update(HERE, SITE, [f"c{n}={'x' * 500}"])
    sent = cookies.for_request(HERE, SITE)
    assert len(sent) < 15 and "c199" in sent
    others = [Site(str(n), (HERE,)) for n in range(200)]
    for site in others:
        cookies.update(HERE, site, ["a=1"])
    assert not cookies.for_request(HERE, SITE) and cookies.for_request(HERE, others[-1])


async def test_one_site_cannot_displace_anothers_cookies():
    cookies, other = Cookies(max_bytes=1 << 20), Site("gazette", (HERE,))
    cookies.update(HERE, other, ["a=1"])
    for host in range(20):
        lines = [f"c{n}={'x' * 4000}" for n in range(50)]
        cookies.update(f"https://{host}.example.org/", SITE, lines)
    assert cookies.for_request(HERE, other) == {"a": "1"}
