import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from newscrawl.discovery.scan import link_tags, split_link
from newscrawl.extraction.page_source import PageSource

CODE = [
    "<script>a('<!--', '<a href=\"/x\">')</script>",
    "<SCRIPT src=a.js></SCRIPT>",
    "<script\n><!--\nb()\n//--></script >",
    "<style>a > b {}</style>",
    '<!-- <script> <a href="/x"> -->',
    "<!---->",
    "<!-->",
]
MARKUP = [
    '<a href="/One">One</a>',
    "<A HREF=/one>one</A>",
    "<a\nhref='/two'><article><abbr>2</abbr></article></a>",
    '<a title="<a href=/x>x</a>" href="/three">',
    '<a title="a > b" data-x=" href=" href="/six?a=1&amp;b=2" class="c">six</a>',
    """<a onclick='go(" href="/x">")' href="/seven">seven</a>""",
    '<area href="/four">',
    '<link rel="next" href="/five">',
    "<linkedin-share href=/x>",
    "<script-loader>",
    "<svg><style/></svg>",
    "<aside>Grüße</aside>",
    "</a>",
    '<input value="<!--">',
    "<div data-embed='<p><script src=x>'>",
    "<input value=<!-->",
    '<textarea><script src="w.js"></textarea>',
    "<title>Why <script> and <!-- are slow</title>",
    '<img src="data:,aGk=">',
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(CODE + MARKUP), max_size=12).map("".join))
def test_the_links_are_those_that_a_browser_finds(html):
    found = {split_link(tag.decode())[1] for tag in link_tags(PageSource(html.encode()))}
    assert found == {node.attrs["href"] for node in LexborHTMLParser(html).css("a, area, link")}


@pytest.mark.parametrize("code", CODE)
def test_searches_pass_over_code_and_ignore_case(code):
    page = PageSource(f"<p>a</p>{code}<P>Grüße</P>{code}".encode())
    assert page.count(b"<p>") == 2
    assert page.find(b"<a") == page.find(b"<!") == page.find(b"{") == -1
    assert page.text(page.rfind(b"<p>"), page.rfind(b"</p>")) == "<P>Grüße"


@pytest.mark.parametrize(
    ("codec", "label"),
    [("utf-8", ""), ("gbk", ""), ("gbk", "gb2312"), ("utf-8-sig", "gbk"), ("utf-16", "utf-8")],
)
def test_the_markup_is_utf8_whatever_the_pages_charset(codec, label):
    html = "<title>渡轮票价将于下月上调</title><p>交通部门表示，新的票价适用于所有航线。</p>" * 3
    page = PageSource(html.encode(codec), f"text/html; charset={label}")
    assert page.markup.decode() == page.html == html


@pytest.mark.parametrize(
    "unit",
    [
        "<script",
        "<script>",
        "<style",
        "<!--",
        "<!---->",
        "<meta refresh",
        "<p b='<!--",
        "<title><!---->",
    ],
)
def test_a_megabyte_of_unfinished_code_is_read(unit):
    page = PageSource(f'<a href="/1">{unit * (2**20 // len(unit))}'.encode())
    assert [split_link(tag.decode())[1] for tag in link_tags(page)] == ["/1"]
