from urllib.parse import quote

import pytest
from ada_url import normalize_url
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.urls.clean import MAX_URL_LENGTH, clean_url, domain_of, stem, story_id

SITE = "https://news.example"
quick = settings(derandomize=True, deadline=None, max_examples=300)
pieces = st.sampled_from(
    [
        *"/?&=#;@:.%\\ \té\udcd0",
        *("..", "%2e", "%2F", "a", "17", "story-of-the-day", ":80", ":443", ":8080", "xn--"),
        *("utm_source=x", "id=7", "sid=abc", "ref=home", ";jsessionid=9F", "amp;"),
        "(S(abcdefghijklmnopqrstuvwx))",
    ]
)
addresses = st.builds(
    lambda start, rest: start + "".join(rest),
    st.sampled_from(["https://news.example/", "http://News.example", "http://127.0.0.1", "//", ""]),
    st.lists(pieces, max_size=10),
)


@pytest.mark.parametrize(
    ("dirty", "clean"),
    [
        ("/a/60146589_0.shtml?_zbs_baidu_news", "/a/60146589_0.shtml"),
        ("/?p=12?utm_source=x", "/?p=12"),
        ("/show.html?utm_source=x&id=7&UTM_Medium=y&spm=1.2#top", "/show.html?id=7"),
        ("/?p=12&fbclid=a&gclid=b&msclkid=c&mc_cid=d&wt_mc=e&at_medium=f", "/?p=12"),
        ("/story;jsessionid=0AF3?id=7&PHPSESSID=9", "/story?id=7"),
        ("/(S(lit3py55t21z5v55vlm25s55))/read.aspx?id=7", "/read.aspx?id=7"),
        ("/2024/05/ferry?ref=top_stories&sid=f3a9&from=timeline", "/2024/05/ferry"),
        ("/world/?from=rss", "/world/"),
        ("/world/?referrer=https%3A%2F%2Fnews.example%2Fa%2F17", "/world/"),
        ("/world/?icid=top_nav&sessionid=0123456789abcdef0123", "/world/"),
        (
            "/news/ferry-fares-rise-again?ncid=txtlnkus00000618&ito=1490",
            "/news/ferry-fares-rise-again",
        ),
        ("/read.cfm?id=7&CFID=12&CFTOKEN=34", "/read.cfm?id=7"),
        ("/world/?view=&view=&&view=", "/world/?view="),
        ("/a/../b/./c?", "/b/c"),
        ("/news/77/мост", "/news/77/%D0%BC%D0%BE%D1%81%D1%82"),
        (
            "/news/77/" + "мост".encode("cp1251").decode(errors="surrogateescape"),
            "/news/77/%EC%EE%F1%F2",
        ),
    ],
)
def test_cleans(dirty: str, clean: str) -> None:
    assert clean_url(SITE + dirty) == SITE + clean


@pytest.mark.parametrize(
    "path",
    [
        "/article.php?sid=4821",
        "/read?sid=0123456789abcdef0123456789abcdef",
        "/story?ref=4821",
        "/newsdetail.aspx?ncid=60146000",
        "/newsdetail.aspx?ncid=ferry",
        "/read-the-latest-news?icid=60146000",
        "/site/12345/detail?ecid=a81f",
        "/news?id=3&ocid=ferry-fares-rise",
        "/news?id=3&sid=a81f",
        "/debate?sessionid=42",
        "/story;sid=4821",
        "/story?cfid=4821",
        "/story?source=ab12&cid=7",
        "/portal.php?mod=view&aid=7",
        "/debates?session_id=42",
        "/view?pk_article=7",
        "/view?utm_source=x;id=7",
        "/?feed=rss2",
        "/show?b=2&a=1",
        "/%ec%EE/%7Ea%2fb?q=%D6%d0+x",
    ],
)
def test_keeps_what_may_name_the_story(path: str) -> None:
    assert clean_url(SITE + path) == SITE + path


def test_resolves_like_a_browser_and_drops_credentials() -> None:
    assert clean_url(" ..\\b\n.html ", f"{SITE}/x/y/z") == f"{SITE}/x/b.html"
    assert clean_url("HTTP://me:secret@Bücher.example:80") == "http://xn--bcher-kva.example/"
    assert clean_url("http://0x7f.1/") == "http://127.0.0.1/"


@pytest.mark.parametrize(
    "url",
    ["", "/relative", "mailto:a@b.example", "http://[broken", "http://x:port/", "https://xn--/"],
)
def test_refuses(url: str) -> None:
    assert clean_url(url) is None


def test_limits_the_length_after_cleaning() -> None:
    assert clean_url(f"{SITE}/{'a' * MAX_URL_LENGTH}") is None
    assert clean_url(f"{SITE}/a?utm_term={'a' * MAX_URL_LENGTH}") == f"{SITE}/a"


@quick
@given(addresses | st.text())
def test_cleaning_is_idempotent_and_agrees_with_the_parser(url: str) -> None:
    if cleaned := clean_url(url, f"{SITE}/x/y"):
        assert clean_url(cleaned) == cleaned == normalize_url(cleaned)


@quick
@given(
    st.sampled_from(["/s/x{}", "/s?id={}", "/?p={}", "/2024/05/ferry?story={}", "/v.php?sid={}"]),
    st.lists(st.text(min_size=1), min_size=2, max_size=2, unique=True),
    st.sampled_from(["", "utm_source=a", "fbclid=b&spm=c"]),
)
def test_cleaning_never_merges_two_stories(form: str, names: list[str], tags: str) -> None:
    joint = "&" if "?" in form else "?"
    first, second = (SITE + form.format(quote(name, safe="")) + joint + tags for name in names)
    assert clean_url(first) != clean_url(second)


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("news.sina.com.cn", "sina.com.cn"),
        ("www.someone.blogspot.com", "someone.blogspot.com"),
        ("a.courier.localhost:8000", "courier.localhost"),
        ("127.0.0.1:8000", "127.0.0.1:8000"),
        ("[::1]:8000", "[::1]:8000"),
    ],
)
def test_domain(host: str, domain: str) -> None:
    assert domain_of(host) == domain


def test_a_story_keeps_its_id_across_scheme_and_www() -> None:
    assert story_id("http://www.news.example/a") == story_id(f"{SITE}/a") != story_id(f"{SITE}/b")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/story/8841/any-slug", "/story/8841"),
        ("/story/7/any/slug", "/story/7"),
        ("/n/8841-any-slug", "/n/8841"),
        ("/n/any-slug-8841.html", "/n/8841"),
        ("/show?view=wide&id=7", "/show?id=7"),
        ("/2024/05/03/ferry/", "/2024/05/03/ferry"),
    ],
)
def test_stem(path: str, expected: str) -> None:
    assert stem(SITE + path) == f"news.example{expected}"
