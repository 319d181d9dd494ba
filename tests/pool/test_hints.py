"""Dates, validators and canonical links are believed only while the pages bear them out."""

import pytest
from msgspec.structs import replace

from newscrawl.records import Kind, Link, Reason
from tests.support.pools import DAY, START, A, B, hub, listing, stored, story

FRONT = A.start[0]
FEED = Link(f"{FRONT}feed", Kind.FEED)
SITEMAP = f"{FRONT}sitemap.xml"


def is_stored(rig, links):
    return {rig.why(link.url).reason for link in links} == {"stored"}


def test_true_dates_cost_a_few_requests_and_store_nothing(rig):
    old = [story(n, age=100 + n) for n in range(200)]
    rig.web = {link.url: stored(age=100 + n) for n, link in enumerate(old)}
    rig.web[SITEMAP] = listing(*old, found=Kind.SITEMAP)
    checks = [len(set(rig.harvest()) & set(rig.web)) - 1 for _ in range(7)]
    assert checks == [2, 0, 0, 1, 0, 0, 1]
    assert {rig.why(link.url).reason for link in old} == {"too_old"}
    rig.harvest(since=None)
    assert is_stored(rig, old)


def test_dates_that_go_wrong_later_are_noticed_and_what_they_cost_is_fetched(rig):
    rig.web = {FRONT: listing(FEED), story(0).url: stored(age=99)}
    rig.web[FEED.url] = listing(story(0, age=99), found=Kind.FEED)
    rig.harvest()
    misdated = [story(n, age=99) for n in range(1, 30)]
    rig.web[FEED.url] = listing(*misdated, found=Kind.FEED)
    rig.harvest()
    assert is_stored(rig, misdated)


def test_a_refuted_date_does_not_bring_in_the_whole_archive(rig):
    links = [story(n, age=500) for n in range(1000)]
    rig.web = {link.url: stored(age=1 if n < 20 else 99) for n, link in enumerate(links)}
    rig.web[SITEMAP] = listing(*links, found=Kind.SITEMAP)
    rig.harvest()
    assert is_stored(rig, links[:20])
    assert len(rig.requested(Kind.ARTICLE)) < 60


@pytest.mark.parametrize("current", [0, 3, 7])
def test_the_one_current_sitemap_among_old_dates_is_found_within_a_week(rig, current):
    children = [Link(f"{FRONT}maps/{n}.xml", Kind.SITEMAP, START - 900 * DAY) for n in range(8)]
    rig.web = {SITEMAP: listing(*children, found=Kind.SITEMAP)}
    for n, child in enumerate(children):
        rig.web[child.url] = listing(story(n, age=1 if n == current else 901), found=Kind.SITEMAP)
    for _ in range(4):
        rig.harvest()
    assert is_stored(rig, [story(current)])


def test_a_fresh_story_that_a_trial_gave_up_is_found_by_later_samples(rig):
    links = [story(n) for n in range(60)]
    rig.web = {link.url: stored(age=1 if 20 <= n < 40 else 99) for n, link in enumerate(links)}
    rig.web[SITEMAP] = listing(*links, found=Kind.SITEMAP)
    for _ in range(4):
        rig.harvest()
    assert is_stored(rig, links[20:40])


@pytest.mark.parametrize(("honest", "outright"), [(True, [0, 2, 6]), (False, [0, *range(2, 8)])])
def test_a_run_of_304s_is_checked_by_asking_outright(rig, honest, outright):
    def feed(request):
        etag = str(len(items)) if honest else "always"
        if request.etag == etag:
            return {"reason": Reason.NOT_MODIFIED}
        return listing(*items, found=Kind.FEED, etag=etag)

    rig.web, items, asked = {FRONT: listing(FEED), FEED.url: feed}, [story(0)], []
    for night in range(8):
        items += [story(night)] * (night == 2)
        rig.harvest()
        asked += [night for _, r in rig.log if r.url == FEED.url and not r.etag]
    assert asked == outright
    assert is_stored(rig, items)


def alias(named, fingerprint):
    """A page whose canonical link names that story."""
    canonical = story(named).url
    return lambda request: stored(
        canonical=canonical,
        story_url=canonical if request.trusts_canonical else request.url,
        fingerprint=fingerprint,
    )


def test_canonical_links_earn_trust_and_a_failed_spot_check_undoes_it(rig):
    aliases = [Link(f"{FRONT}amp/{n}", Kind.ARTICLE) for n in range(1, 41)]
    for number, link in enumerate(aliases, 1):
        rig.web |= {link.url: alias(number, number if number <= 25 else -number)}
        rig.web[story(number).url] = stored(fingerprint=number)
    rig.web[FRONT] = listing(*aliases[:25])
    assert len({url for url in rig.harvest() if "/news/" in url}) == 3

    rig.web[FRONT] = listing(*aliases)
    rig.harvest()
    trusted = {request.url: request.trusts_canonical for _, request in rig.log}
    assert not any(trusted[link.url] for link in aliases[25:])


def test_a_page_under_way_when_canonical_links_prove_false_is_fetched_again(make_rig):
    rig = make_rig("fetch.per_host=2")
    links = [Link(f"{FRONT}amp/{n}", Kind.ARTICLE) for n in range(6)]
    for number, link in enumerate(links[:4], 1):
        rig.web |= {link.url: alias(number, number), story(number).url: stored(fingerprint=number)}
    for count in 3, 4:
        rig.web[FRONT] = listing(*links[:count])
        rig.harvest()
    assert story(4).url not in rig.requested()

    rig.web |= {links[4].url: alias(4, 5), links[5].url: alias(4, 6), FRONT: listing(*links)}
    rig.now += 1
    rig.open()
    under_way = [rig.run_until(link.url) for link in links[4:]]
    assert all(request.trusts_canonical for request in under_way)
    for request in under_way:
        rig.answer(request)
    rig.run()
    again = {request.url for _, request in rig.log if not request.trusts_canonical}
    assert again >= {links[4].url, links[5].url, story(4).url}


def test_pages_are_only_spot_checked_until_a_story_turns_up_that_no_feed_lists(rig):
    sections = [hub(f"{a}{b}/") for a in "abcde" for b in "abcde"]
    in_feed = Link(story(1).url, Kind.ARTICLE, START - DAY, "2027-01-14")
    rig.web = {FRONT: listing(FEED, *sections), story(9).url: stored(age=99)}
    rig.web[FEED.url] = listing(in_feed, story(9, age=99), found=Kind.FEED)
    assert len(set(rig.harvest()) & {section.url for section in sections}) < 15
    rig.web[FRONT] = listing(FEED, story(2), *sections)
    rig.web[sections[-1].url] = listing(story(3))
    assert story(3).url in rig.harvest()


def dated(number, age=1, **more):
    return Link(story(number).url, Kind.ARTICLE, START - age * DAY, "2027-01-14", **more)


def test_a_protected_story_waits_until_it_is_listed_as_public(rig):
    rig.web = {FRONT: listing(FEED, story(1))}
    rig.web[FEED.url] = listing(dated(1, protected=True), found=Kind.FEED)
    assert story(1).url not in rig.harvest() + rig.harvest()
    assert rig.why(story(1).url).reason == "protected"
    rig.web[FEED.url] = listing(dated(1, protected=False), found=Kind.FEED)
    assert story(1).url in rig.harvest()


@pytest.mark.parametrize("in_feed", [30, 2])
def test_later_pages_are_spared_only_where_a_feed_lists_their_stories(rig, in_feed):
    pages = [hub(f"page/{n}/", next_page=True) for n in range(2, 17)]
    for n, url in enumerate([FRONT, *(page.url for page in pages[:-1])]):
        rig.web[url] = listing(FEED, story(2 * n), story(2 * n + 1), pages[n])
    rig.web[FEED.url] = listing(*map(dated, range(in_feed)), dated(99, 99), found=Kind.FEED)
    rig.web[story(99).url] = stored(age=99)
    requested = set(rig.harvest())
    assert {story(n).url for n in range(30)} <= requested
    assert (len(requested & {page.url for page in pages}) < 7) == (in_feed == 30)


def test_a_sitemap_of_sections_is_not_read_in_every_harvest(rig):
    posts, tags, news = (
        Link(f"{FRONT}{n}-sitemap.xml", Kind.SITEMAP) for n in ("post", "post_tag", "news")
    )
    rig.web = {
        SITEMAP: listing(posts, tags, news, found=Kind.SITEMAP),
        posts.url: listing(story(1), found=Kind.SITEMAP),
        tags.url: listing(hub("tag/ferries/"), found=Kind.SITEMAP),
        news.url: listing(found=Kind.SITEMAP),
    }
    rig.harvest()
    assert set(rig.harvest()) & {posts.url, tags.url, news.url} == {posts.url, news.url}


def test_a_site_that_is_given_a_new_address_leaves_its_old_listings(rig):
    rig.web = {FRONT: listing(FEED), FEED.url: listing(dated(1), found=Kind.FEED)}
    rig.harvest()
    assert not any("a.example" in url for url in rig.harvest([replace(A, start=B.start)]))
