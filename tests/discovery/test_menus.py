import pickle
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.discovery import menus
from newscrawl.discovery.links import LinkFinder
from newscrawl.discovery.meanings import set_aside_others
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Link, Menu, Outcome, Reason
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site

SITE = "https://news.example"
SCOPE = Scope(Site("news", (f"{SITE}/",)))
SECTIONS = [f'<a href="/section-{name}/">{name}</a>' for name in "abcdefghij"]
REFUSED = ['<a href="/about">About</a>', '<a href="/a.pdf">', '<a href="https://ads.example/">']
LAYOUT = [*SECTIONS, *REFUSED]


def teaser(number):
    return f'<a href="/2024/05/ferry-strike-{number}.html">Ferry strike</a>'


def read(finder, tags, url=f"{SITE}/a/1", menu_apart=True):
    return finder.find(PageSource("".join(tags).encode()), url, SCOPE, menu_apart=menu_apart)


def trained(*pages):
    finder = LinkFinder()
    for page in pages or ([*LAYOUT, teaser(1)], [*LAYOUT, teaser(2)]):
        assert read(finder, page).menu is None
    return finder


def everything(found):
    links, dropped = set_aside_others(found.links, found.dropped)
    menu = found.menu or Menu(0, [], {})
    counts = Counter(dropped) + Counter(menu.dropped)
    return {*links, *menu.links}, counts, found.pager, found.canonical


def test_what_two_stories_share_is_set_apart_from_the_third():
    found = read(trained(), [*LAYOUT, teaser(3)])
    assert [link.url for link in found.links] == [f"{SITE}/2024/05/ferry-strike-3.html"]
    assert [link.url for link in found.menu.links] == [f"{SITE}/section-{n}/" for n in "abcdefghij"]
    assert found.menu.dropped == {Reason.NOT_NEWS: 1, Reason.ATTACHMENT: 1, Reason.WHITELIST: 1}


def test_a_story_is_not_given_links_that_it_lacks():
    finder = trained()
    assert read(finder, LAYOUT[1:]).menu is None
    assert len(read(finder, LAYOUT[1:]).menu.links) == len(SECTIONS) - 1


def test_another_host_has_a_menu_of_its_own():
    finder = trained()
    elsewhere = [read(finder, LAYOUT, "https://m.news.example/a/1").menu for _ in range(3)]
    assert elsewhere[:2] == [None, None]
    assert elsewhere[2].id != read(finder, LAYOUT).menu.id


def test_a_menu_grows_back_after_an_odd_page(monkeypatch):
    monkeypatch.setattr(menus, "RENEW_EVERY", 6)
    finder = trained(LAYOUT, SECTIONS[:8])
    found = [read(finder, LAYOUT).menu for _ in range(6)]
    assert [menu and len(menu.links) for menu in found] == [8, 8, 8, None, None, 10]


def test_other_pages_keep_all_their_links_in_order():
    page = [teaser(3), *LAYOUT, teaser(4)]
    assert read(trained(), page, menu_apart=False) == read(LinkFinder(), page, menu_apart=False)


EXTRAS = [
    *map(teaser, range(4)),
    '<a href="next.html">A relative link</a>',
    '<a href="?id=3">Another</a>',
    '<a href="/a/1?page=2">2</a>',
    '<link rel="canonical" href="/a/1">',
    '<link rel="alternate" type="application/rss+xml" href="/feed">',
]
PAGES = st.tuples(
    st.sampled_from(["/a/1", "/a/2", "/b/1"]),
    st.sets(st.sampled_from(LAYOUT), max_size=1),
    st.sets(st.sampled_from(EXTRAS), max_size=3),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(PAGES, min_size=3, max_size=12))
def test_a_menu_and_the_rest_come_to_what_the_page_has(pages):
    finder = LinkFinder()
    for path, *lacking in pages:
        tags = [tag for tag in LAYOUT + EXTRAS if not any(tag in some for some in lacking)]
        alone = read(LinkFinder(), tags, SITE + path, menu_apart=False)
        assert everything(read(finder, tags, SITE + path)) == everything(alone)


def test_a_menu_reaches_the_engine_from_another_process():
    menu = Menu(-(2**63), [Link(f"{SITE}/world/", Kind.HUB)], {Reason.WHITELIST: 2})
    outcome = Outcome(1, Reason.STORED, links=[Link(f"{SITE}/a/1", Kind.ARTICLE)], menu=menu)
    assert pickle.loads(pickle.dumps(outcome)) == outcome
