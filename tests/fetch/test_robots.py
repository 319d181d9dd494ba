import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.fetch.robots import Robots, decode_robots


def allows(text, path):
    return Robots(text).allows(f"https://example.org{path}")


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow: /\nAllow: /$", "/", True),
        ("Disallow: /\nAllow: /$", "/a", False),
        ("Disallow: /\nAllow: /index.html", "/", False),
        ("Allow: /a\nDisallow: /a/b", "/a/b/c", False),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Disallow: /", "/robots.txt", True),
        ("Disallow:", "/a", True),
        ("Disallow: /A", "/a", True),
        ("Disallow: /*.pdf$", "/a.pdf.pdf", False),
        ("Disallow: /*.pdf$", "/a.pdf?x", True),
        ("Disallow: /a*$", "/abc", False),
        ("Disallow: /*?*page=", "/a?b=1&page=2", False),
        ("Disallow: */print/", "/a/print/1", False),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /a%2Ab", "/a*b", False),
        ("Disallow: /a%2Ab", "/axb", True),
        ("Disallow: /мост", "/%d0%bc%D0%BE%D1%81%D1%82/1", False),
        ("Disallow: /%7Ejo", "/~jo", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /%EC", "/%EE", True),
        ("disallow:/a # and /b", "/a", False),
        ("Disallow /a", "/a", False),
        ("# Disallow: /a\nACAP-disallow-crawl: /a", "/a", True),
        ("\nSitemap: https://example.org/s.xml\n\nDisallow: /a", "/a", False),
        ("Disallow: /" + "*a" * 300 + "b", "/" + "a" * 2000, True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_rules(rules, path, allowed):
    assert allows(f"User-agent: *\n{rules}", path) is allowed


@pytest.mark.parametrize("agent", ["newscrawl", "NewsCrawl/2.0 (+https://x)", "a, newscrawl"])
def test_our_groups_are_merged_and_replace_the_general_one(agent):
    text = f"User-agent: *\nDisallow: /a\nUser-agent: {agent}\nDisallow: /b\n"
    text += "User-agent: newscrawl\nUser-agent: other\nDisallow: /c"
    assert [allows(text, path) for path in ("/a", "/b", "/c")] == [True, False, False]


@pytest.mark.parametrize("agent", ["news", "crawl", "newscrawler", "Acme-Newscrawl", "*Bot*", ""])
def test_other_agents_are_not_us(agent):
    assert allows(f"User-agent: {agent}\nDisallow: /", "/a")


def test_an_empty_group_of_ours_allows_everything():
    assert allows("User-agent: *\nDisallow: /\nUser-agent: newscrawl\nDisallow:", "/a")


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        ("User-agent:*\r\nCrawl-delay:0.5", 0.5),
        ("User-agent: *\nDisallow: /a\n\nCrawl-delay: 10.0", 10),
        ("User-agent: *\nCrawl-delay: 60\n\nUser-agent: other\nCrawl-delay: 900", 60),
        ("User-agent: other\nCrawl-delay: 5\nUser-agent: *\nDisallow: /a", None),
        ("User-agent: *\nCrawl-delay: 9\nUser-agent: newscrawl\nCrawl-delay: 2", 2),
        ("User-agent: *\nCrawl-delay: inf\nCrawl-delay: -1", None),
    ],
)
def test_crawl_delay(text, delay):
    assert Robots(text).delay == delay


def test_sitemaps_are_distinct_and_belong_to_no_group():
    text = "SITEMAP: https://a.example/1\nUser-agent: x\nSitemap:/2\nsitemap: https://a.example/1"
    assert Robots(text).sitemaps == ["https://a.example/1", "/2"]


def test_the_deciding_rule_is_named():
    robots = Robots("User-agent: *\nDisallow: /a\nDisallow: /a/*/x$\nAllow: /a/b")
    rules = [robots.rule_for(f"http://h{path}") for path in ("/a/c/x", "/a/b", "/z")]
    assert rules == ["Disallow: /a/*/x$", "Allow: /a/b", ""]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_hides_no_rule(encoding):
    assert not allows(decode_robots("User-agent: *\rDisallow: /".encode(encoding)), "/a")


def test_a_rule_in_an_old_encoding_means_its_bytes():
    text = decode_robots("User-agent: *\nDisallow: /мост".encode("cp1251"))
    assert not allows(text, "/%EC%EE%F1%F2")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from([b"Allow:", b"Disallow:/", b"Crawl-delay:"]), st.binary()))
)
def test_any_bytes_give_a_verdict_that_its_rule_explains(lines):
    robots = Robots(decode_robots(b"\n".join([b"User-agent: *", *map(b"".join, lines)])))
    url = "https://example.org/a"
    assert robots.allows(url) is not robots.rule_for(url).startswith("Disallow")
