import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.dates.in_url import date_in_url
from newscrawl.records import Kind
from newscrawl.times import iso
from newscrawl.urls.classify import classify, link_kind
from newscrawl.urls.clean import clean_url, stem
from newscrawl.urls.patterns import is_endless, pattern_of

SITE = "https://news.example"
HEADLINE = "Ferry fares will rise from the spring"

ARTICLES = [
    *("/2024/05/03/ferry", "/2024/0503/4821.shtml", "/news/2024-05/03/c_112.htm", "/2024/05/03/7"),
    *("/a/17", "/a/2017", "/12345", "/news/17", "/news/4821.html", "/archives/4821", "/n4821"),
    *("/story/8841/ferry", "/c/8ZpzjOq5BI4", "/x/9f3a1c7e", "/p/kqzvbwxt", "/story/ferry"),
    *(
        "/show.html?id=7",
        "/?p=12",
        "/blog/?p=12",
        "/index.php?article_id=7",
        "/spip.php?article717",
    ),
    *("/ferry-fares-rise-again", "/world/ferry-fares-rise", "/news/渡轮票价明春上涨"),
    *("/council-privacy-row-deepens", "/about-face-on-ferry-fares", "/2024/05/privacy"),
    *("/view.php?no=12&cpage=1", "/psychology/attachment/why-we-cling-to-our-parents"),
    *("/tech/domains-ending-in-.zip", "/?p=12&page=2"),
    *("/category/world/2024/05/03/ferry", "/ferry-fares-rise-again?page=2"),
]
ENDLESS = [
    *(
        "/tag/ferry-fares-and-other-costs",
        "/tags/12345",
        "/tag/privacy",
        "/tag/trackback",
        "/author/ann-lee/page/2",
    ),
    *("/calendar/2031/05/14", "/events?month=2031-05", "/calendar?id=7", "/events/20310514"),
    *("/2024/", "/2024/05/", "/archive/2024/05/03/", "/search?q=ferry", "/?s=ferry"),
]
HUBS = [
    *("/", "/index.html", "/world/", "/news/local-news/", "/world/page/2", "/world/?page=2"),
    *("/world/?p=2", "/world/index_2.html", "/list_12.html", "/category/12", "/list.php?id=3"),
    "/world/?cpage=2",
]
OTHERS = [
    *("/about", "/en/about-us/", "/privacy-policy.html", "/terms-of-use", "/impressum", "/login"),
    *("/account/orders", "/wp-login.php", "/mentions-legales", "/files/report.pdf?v=2"),
    *("/2024/05/ferry/?replytocom=7", "/2024/05/ferry/comment-page-1/", "/?p=12&cpage=2"),
    *("/region/ferry-fares-rise/comment-page-2/", "/2024/05/ferry/?cpage=2", "/?attachment_id=7"),
    *("/archives/12/attachment/boat", "/ferry/trackback/", "/?p=12&tb=1", "/2024/05/ferry/embed/"),
    *("/wp-json/wp/v2/posts/4821", "/?rest_route=/wp/v2/posts/4821", "/wp-admin/post.php?post=12"),
]


@pytest.mark.parametrize("path", ARTICLES)
def test_articles_need_no_anchor(path: str) -> None:
    for anchor in ("", HEADLINE, "Read more", "Story 17", "渡轮票价将从明年春天起上涨"):
        assert classify(SITE + path, anchor) == "article", anchor
    assert not is_endless(str(clean_url(SITE + path)))


@pytest.mark.parametrize("path", HUBS + ENDLESS)
def test_hubs(path: str) -> None:
    assert classify(SITE + path) == classify(SITE + path, "More") == "hub"
    assert is_endless(SITE + path) == (path in ENDLESS)


@pytest.mark.parametrize("path", OTHERS)
def test_service_pages_and_files(path: str) -> None:
    assert classify(SITE + path) == "other"


def test_the_anchor_settles_doubt() -> None:
    assert classify(f"{SITE}/arts-and-culture", "Arts & Culture") == "hub"
    assert classify(f"{SITE}/world/ferry", HEADLINE) == "article"
    assert classify(f"{SITE}/page/x7.html", "关于我们") == "other"
    assert classify(f"{SITE}/about-the-team", HEADLINE) == "article"
    assert classify(f"{SITE}/privacy/regulator-fines-ad-firm") != "other"


def test_strictness_says_what_doubt_counts_as() -> None:
    def kinds(path: str) -> list[Kind]:
        return [link_kind(SITE + path, "", level) for level in ("strict", "normal", "loose")]

    assert kinds("/ferry-fares-rise") == [Kind.HUB, Kind.ARTICLE, Kind.ARTICLE]
    assert kinds("/world/ferry-fares") == [Kind.HUB, Kind.HUB, Kind.ARTICLE]
    assert kinds("/about") == [Kind.OTHER, Kind.OTHER, Kind.HUB]


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("/tag/a", "/tag/ferry-fares-2024", True),
        ("/2024/05/03/ferry-fares-rise", "/2019/1/9/bridge-shuts-for-a-week", True),
        ("/show?id=7&page=2", "/show?page=1&id=4821", True),
        ("/world/", "/sport/", False),
        ("/world/17", "/world/page/17", False),
        ("/a/17.html", "/a/ferry-fares-rise.html", False),
    ],
)
def test_url_patterns(first: str, second: str, alike: bool) -> None:
    assert (pattern_of(SITE + first) == pattern_of(SITE + second)) == alike


@pytest.mark.parametrize(
    ("path", "day_after"),
    [
        ("/2024/05/03/ferry", "2024-05-04"),
        ("/n/2024-05-03-ferry", "2024-05-04"),
        ("/gn/202405/t20240503_4821.htm", "2024-05-04"),
        ("/world/03may2024/ferry.html", "2024-05-04"),
        ("/2024/02/ferry", "2024-03-01"),
        ("/2024/05/17", "2024-06-01"),
        ("/sitemap-2019-05.xml", "2019-06-01"),
        *[(path, None) for path in ("/a/20190503", "/a/2019", "/2024/02/31/x", "/best-of-2019-05")],
        *[(path, None) for path in ("/sitemap-2019.xml", "/sitemap-2019-1.xml")],
        ("/sitemap-2020-01-01-2026-12-31.xml", "2027-01-01"),
        ("/sitemap.xml?from=2024-01-01&to=2024-05-03", "2024-05-04"),
        ("/sitemap_201905.xml", "2019-06-01"),
        ("/sitemap_201905_201906.xml", "2019-07-01"),
        ("/2019/sitemap-2019-05.xml", "2019-06-01"),
        *[(f"/sitemap.xml?{q}", None) for q in ("from=200001&to=250000", "from=2026-12-01")],
        *[(f"/sitemap_{name}.xml", None) for name in ("201001_202000", "2020-01-2026")],
    ],
)
def test_a_date_is_the_end_of_its_period_in_the_last_zone(path: str, day_after: str | None) -> None:
    date = date_in_url(SITE + path)
    assert (date and iso(date)) == (day_after and f"{day_after}T11:59:59+00:00")


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(
        st.sampled_from(
            [*"/-_.?=&%²٣", "2024", "05", "tag", "page", "index", ".html", "about", "p"]
        )
        | st.text(max_size=3)
    ),
    st.text(max_size=20),
)
def test_any_address_can_be_classified(pieces: list[str], anchor: str) -> None:
    url = clean_url(f"{SITE}/{''.join(pieces)}")
    assert url
    assert classify(url, anchor) in ("article", "hub", "other")
    assert pattern_of(url).startswith("/")
    assert stem(url).startswith("news.example")
    assert not (is_endless(url) and link_kind(url, "", "normal") is Kind.ARTICLE)
    assert (date_in_url(url) or 1) > 0
