import pytest

from newscrawl.extraction.article import draft_of, extract_story
from newscrawl.extraction.changes import Change, compare
from newscrawl.extraction.profile import update
from newscrawl.records import Labels
from newscrawl.sites.site import Rule, Site, Template
from tests.support.templated_site import DISCLAIMER, SITE, paragraphs_of, site_page, title_of

BACKGROUND = (
    "The harbour strike began in March, when the dockers refused longer shifts, and it has since "
    "closed three of the five piers."
)
CORRECTION = "Correction: an earlier version of this article misspelled the name of the mayor."
WRITERS = ("Mara Holm", "Corin Quill", "Alva Berg")


def updated(pages, profile):
    return update.updated([(page, draft_of(page, None)) for page in pages], profile)


def learned(make, count=12, **keys):
    return Site(SITE, (), profile=updated([make(n) for n in range(count)], None), **keys)


def read(page, site=None):
    return extract_story([page], site).article


def body(page, site=None):
    return read(page, site).body.split("\n\n")


def test_a_plug_goes_and_a_story_that_is_only_the_plug_stays():
    site = learned(site_page)
    assert body(site_page(50)) == [*paragraphs_of(50), DISCLAIMER]
    assert body(site_page(50), site) == paragraphs_of(50)
    assert body(site_page(50, paragraphs=[DISCLAIMER], ending=()), site) == [DISCLAIMER]


@pytest.mark.parametrize(
    "make",
    [
        lambda n: site_page(n, ending=(CORRECTION,)),
        lambda n: site_page(n, ending=(BACKGROUND,) * (n % 2 == 0)),
        lambda n: site_page(n, ending=(BACKGROUND,), title=f"Dockers meet again on day {n}"),
        lambda n: site_page(n, ending=(), paragraphs=paragraphs_of(0 if n < 16 else n)),
    ],
    ids=["correction", "background", "one running story", "reprints"],
)
def test_text_that_stories_rightly_share_stays(make):
    site = learned(make, 24)
    assert site.profile.layouts
    assert body(make(0), site) == body(make(0))


def test_a_box_of_other_text_on_each_page_goes():
    def make(n):
        items = "".join(
            f'<div class="who"><a href="/u/{k}">Islander{k}</a></div><div>{k + 2} hours ago</div>'
            f'<p class="says">{text}</p>'
            for k, text in enumerate(paragraphs_of(100 + n))
        )
        return site_page(
            n, ending=(), below=f'<h4>From our postbag</h4><div class="x">{items}</div>'
        )

    assert paragraphs_of(150)[0] in body(make(50))
    assert body(make(50), learned(make)) == paragraphs_of(50)


def test_a_list_that_follows_the_introduction_stays():
    def make(n):
        items = "".join(
            f'<div class="k">Our pick</div><h2>Walk number {n}.{k}</h2><p class="says">{text}</p>'
            for k, text in enumerate(paragraphs_of(100 + n))
        )
        return site_page(n, ending=(), below=f'<div class="x">{items}</div>')

    assert set(body(make(50), learned(make))) >= {*paragraphs_of(50), *paragraphs_of(150)}


def test_a_story_that_is_spread_over_boxes_stays():
    def make(n):
        lead, *rest = paragraphs_of(n)
        items = "".join(f'<div class="who">In detail</div><p class="says">{t}</p>' for t in rest)
        return site_page(n, paragraphs=[lead * 3], ending=(), below=f'<div class="x">{items}</div>')

    assert set(body(make(50), learned(make))) >= set(paragraphs_of(50)[1:])


@pytest.mark.parametrize(
    "label",
    ["Good to know", '<a href="/book">Book now</a>', "3 May 2024"],
    ids=["label", "link", "date"],
)
def test_parts_of_a_story_below_its_main_box_stay(label):
    def make(n):
        parts = paragraphs_of(100 + n)
        items = "".join(f'<div class="who">{label}</div><p class="says">{t}</p>' for t in parts)
        return site_page(n, ending=(), below=f'<h4>In detail</h4><div class="x">{items}</div>')

    assert paragraphs_of(150)[1] in body(make(50))
    assert set(body(make(50), learned(make))) >= set(paragraphs_of(50) + paragraphs_of(150))


def test_overlooked_subheadings_are_added():
    def make(n):
        first, second, *rest = paragraphs_of(n)
        heading = f'</p><aside class="promo"><h4>Ward {n}</h4></aside><p>'
        return site_page(n, ending=(), paragraphs=[first, second + heading, *rest])

    assert "Ward 50" not in body(make(50))
    assert body(make(50), learned(make))[2] == "Ward 50"


def test_a_site_whose_stories_all_have_one_title_is_learned():
    def make(n):
        return site_page(n, title="Notes from the harbour office")

    assert body(make(50), learned(make)) == paragraphs_of(50)


def test_the_default_image_and_the_title_suffix_go():
    def make(n):
        image = f'<meta property="og:image" content="https://a.example/{n % 2 * n}.jpg">'
        return site_page(n, head=image, title=f"{title_of(n)} - Island news first")

    site = learned(make)
    assert read(make(50)).image and read(make(50), site).image is None
    assert read(make(51), site).image == "https://a.example/51.jpg"
    assert read(make(50)).title != read(make(50), site).title == title_of(50)


def test_the_feed_shows_where_the_byline_stands_and_fills_in_for_it():
    def make(n, in_feed=True):
        labels = Labels(title_of(n), WRITERS[n % 3]) if in_feed else None
        return site_page(n, line=f'<div class="k">{WRITERS[n % 3]}</div>', labels=labels)

    assert read(make(50, False)).authors == []
    assert read(make(50, False), learned(make)).authors == [WRITERS[2]]
    assert read(site_page(1, labels=Labels("", "Mara Holm"))).authors == ["Mara Holm"]
    assert read(site_page(1, labels=Labels("", "admin"))).authors == []


def test_the_feed_shows_which_line_is_the_headline():
    def make(n, in_feed=True):
        labels = Labels(title_of(n)) if in_feed else None
        line = f'<div class="k">{title_of(n)}</div>'
        return site_page(n, title=f"Island diary, sheet number {n}", line=line, labels=labels)

    assert read(make(50, False)).title != read(make(50, False), learned(make)).title == title_of(50)


def test_the_feed_shows_which_date_is_the_storys():
    def make(n, in_feed=True):
        day = f"2024-03-{n + 1:02}"
        built = '<meta property="article:published_time" content="2024-12-30T04:00:00Z">'
        line = f'<div class="k">{day}</div>'
        return site_page(n, head=built, line=line, listed=day if in_feed else None)

    assert read(make(20, False)).published.startswith("2024-12-30")
    assert read(make(20, False), learned(make)).published == "2024-03-21"


def test_the_feed_shows_the_zone_and_the_order_of_day_and_month():
    def make(n):
        line = f"<div>Published {n + 1:02}/01/2024 10:30</div>"
        return site_page(n, line=line, listed=f"2024-01-{n + 1:02}T09:30:00+00:00")

    site = learned(make)
    winter, summer = (
        site_page(50, line=f"<div>Published {day}/2024 08:00</div>") for day in ("03/02", "03/07")
    )
    assert read(winter).published == "2024-03-02T08:00:00"
    assert read(winter, site).published == "2024-02-03T08:00:00+01:00"
    assert read(summer, site).published == "2024-07-03T08:00:00"  # Berlin, or Lagos?
    assert read(winter, learned(make, timezone="Asia/Seoul")).published.endswith("+09:00")


def test_a_template_wins():
    template = Template(rules={"body": Rule(css=".story-text")})
    assert DISCLAIMER in read(site_page(50), learned(site_page, templates=(template,))).body


def test_more_of_the_same_changes_nothing_and_a_redesign_keeps_the_old_layout():
    profile = learned(site_page).profile
    assert updated([site_page(n) for n in range(20, 32)], profile) is profile
    plug = "Our newsroom stands on the old quay, and its doors are open to all on Fridays at noon."
    redesigned = [site_page(n, design="new", ending=(plug,)) for n in range(20, 32)]
    assert not extract_story(redesigned[:1], Site(SITE, (), profile=profile)).fits
    site = Site(SITE, (), profile=updated(redesigned, profile))
    for number, page in ((0, site_page(0)), (20, redesigned[0])):
        assert extract_story([page], site).fits
        assert body(page, site) == paragraphs_of(number)


def test_a_new_profile_is_no_revision():
    page, site = site_page(50), learned(site_page)
    assert compare([page], [page], site).change is Change.SAME
    assert compare(read(page), [page], site).change is Change.SAME  # its HTML was purged
