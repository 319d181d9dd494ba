import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.story_pages import (
    FETCHED,
    HEADLINE,
    SENTENCES,
    json_ld,
    meta,
    metadata,
    prose,
    story,
)


def test_json_ld_in_unexpected_shapes() -> None:
    odd = {
        "@type": ["NewsArticle"],
        "publisher": {"name": ["Harbour Courier"]},
        "author": {"name": {"name": "Harbour Desk"}},
        "datePublished": "2024-05-03",
    }
    found = metadata(
        story(head='<script type="application/ld+json">oops</script>' + json_ld(**odd))
    )
    assert (found.source, found.published) == ("Harbour Courier", "2024-05-03")
    assert found.authors == ["Harbour Desk"]


@pytest.mark.parametrize(
    "text",
    [
        '{"@type": "Article", "datePublished": "2024-05-03",}',
        '//<![CDATA[\n{"@type": "Article", "datePublished": "2024-05-03"};\n//]]>',
        '{"@type": "Article", "name": "A "quoted" word", "datePublished": "2024-05-03"}',
        '{"@graph": [null, [{"@type": "Article", "datePublished": {"@value": "2024-05-03"}}]]}',
    ],
)
def test_broken_json_ld_still_gives_its_date(text: str) -> None:
    html = story(head=f'<script type="application/ld+json">{text}</script>')
    assert metadata(html).published == "2024-05-03"


def test_json_ld_references_are_followed() -> None:
    person = json_ld(**{"@type": "Person", "@id": "#ann", "name": "Ann Reed"})
    assert metadata(story(head=json_ld(author={"@id": "#ann"}) + person)).authors == ["Ann Reed"]


KEYS = st.sampled_from(
    [
        *("@type", "@id", "@graph", "name", "url", "author", "publisher", "headline", "image"),
        *("datePublished", "articleSection", "inLanguage", "itemListElement", "item"),
    ]
)
WORDS = st.sampled_from(["NewsArticle", "BreadcrumbList", "WebSite", "http://[", "\ud800", "|"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=5))
def test_a_bad_value_costs_that_value_alone(values: dict[str, object]) -> None:
    found = metadata(story("<p>3 May 2024</p>", head=json_ld(**values)), "https://example.com/a")
    assert found.title == HEADLINE
    texts = [found.source, found.section, found.image, found.language, *found.authors]
    assert json.dumps(texts, ensure_ascii=False).encode()


MARKUP = [
    *("<h1>", "</h1>", "<h2>", "<title>", "</title>", "<p>", "<br>", "<a href=/author/x>", "</a>"),
    *("<span class=author>", "</span>", "<time datetime=2024-05-03>", "</time>", "<div hidden>"),
    *(
        "By ",
        "Ann Reed",
        "来源：",
        "记者",
        "Source:",
        "3 May 2024",
        "2024",
        " | ",
        "_",
        "-",
        "&shy;",
    ),
    *("昨天", "10:15", "Updated", "(", ".", SENTENCES["en"], SENTENCES["zh"]),
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=20).map("".join))
def test_any_markup_is_read_the_same_way_twice(html: str) -> None:
    assert metadata(html, fetched=FETCHED) == metadata(html, fetched=FETCHED)


@pytest.mark.parametrize("language", SENTENCES)
@pytest.mark.parametrize("declared", ["", ' lang="en-US"'])
def test_the_text_corrects_the_declared_language(language: str, declared: str) -> None:
    assert metadata(f"<html{declared}>{prose(language)}").language == language


@pytest.mark.parametrize(("declared", "code"), [("pt-BR", "pt"), ("zh_CN", "zh"), ("{{x}}", None)])
def test_without_text_the_declared_language_stands(declared: str, code: str | None) -> None:
    assert metadata(f'<html lang="{declared}"><h1>2024</h1>').language == code


def test_description_image_and_section() -> None:
    head = meta("og:description", "Fares &amp;amp; tolls  rise") + meta("og:image", "../quay.jpg")
    found = metadata(
        story(head=head + json_ld(articleSection=["Local"])), "https://example.com/a/b"
    )
    assert found.description == "Fares & tolls rise"
    assert found.image == "https://example.com/quay.jpg"
    assert found.section == "Local"


def test_an_image_is_a_web_address() -> None:
    assert metadata(story(head=meta("og:image", "javascript:void(0)"))).image is None


def test_breadcrumbs_give_the_section() -> None:
    steps = [{"name": "Home"}, {"item": {"name": "Transport"}}, {"name": HEADLINE}]
    trail = json_ld(**{"@type": "BreadcrumbList", "itemListElement": steps})
    assert metadata(story(head=trail)).section == "Transport"


ALBANIAN = (
    "Bordi i portit tha se udhëtimi me traget do të kushtojë më shumë nga pranvera, dhe se paratë"
    " do të përdoren për të thelluar kanalin."
)
INDONESIAN = (
    "Dewan pelabuhan mengatakan bahwa tarif penyeberangan akan naik mulai musim semi, dan dana itu"
    " akan digunakan untuk memperdalam alur pelayaran."
)
FAROESE = (
    "Havnarnevndin segði, at tað verður dýrari at sigla við ferjuni frá í vár, og at peningurin"
    " skal brúkast til at gera siglingarleiðina djúpari."
)
CROATIAN = (
    "Lučka uprava objavila je da će prijevoz trajektom od proljeća biti skuplji, a novac će se"
    " potrošiti na produbljivanje kanala."
)


@pytest.mark.parametrize(
    ("text", "declared", "code"),
    [
        (ALBANIAN, "en-US", "sq"),
        (SENTENCES["en"], "de", "en"),
        (CROATIAN, "bs", "bs"),
        (INDONESIAN, "en", "id"),
        (FAROESE, "fo", "fo"),
        (SENTENCES["en"], "fo", "en"),
        (SENTENCES["de"], "at", "de"),
        (f"SeaLink Express {SENTENCES['zh']}", "en", "zh"),
        ("Tour de France: Le Grand Départ in pictures and video", "en", "en"),
    ],
)
def test_only_a_clearly_other_language_overrules_the_page(text, declared, code):
    assert metadata(f'<html lang="{declared}"><p>{text}</p>').language == code


@pytest.mark.parametrize(
    "name",
    [
        *("site-logo.png", "Placeholder_16x9.jpg", "i/blank.jpg", "og-default.png", "clear.gif"),
        *("courier-share.jpg", "courier@2x.png", "wp-content/themes/gull/waves.jpg", ""),
        *("2017/11/hc-512x512.png", "profile_images/7429/yAt5zc_400x400.jpg"),
        "wp-content/plugins/sharer/white.jpg",
    ],
)
def test_a_logo_or_placeholder_is_not_the_image(name):
    head = meta("og:image", f"https://courier.example/{name}")
    assert metadata(story(head=head), "https://courier.example/a").image is None
    head += json_ld(image="https://courier.example/quay.jpg")
    assert metadata(story(head=head), "https://courier.example/a").image.endswith("quay.jpg")


def test_the_publishers_logo_is_not_the_image_under_any_name():
    address = "https://courier.example/anchor.png"
    head = meta("og:image", address) + json_ld(publisher={"logo": {"url": address}})
    assert metadata(story(head=head)).image is None


def test_the_sites_icon_is_not_the_image_in_any_size():
    head = meta("og:image", "https://courier.example/up/anchor-512x512.png")
    head += meta("msapplication-TileImage", "https://courier.example/up/cropped-anchor-270x270.png")
    assert metadata(story(head=head)).image is None


@pytest.mark.parametrize(
    ("stated", "section"),
    [
        ("Local, Top, Latest", "Local"),
        ("/weather/", "weather"),
        ("Food, Drink & Travel", "Food, Drink & Travel"),
    ],
)
def test_the_first_of_several_sections_counts(stated, section):
    assert metadata(story(head=json_ld(articleSection=stated))).section == section


@pytest.mark.parametrize(
    "name", ["ferry-logo.jpg", "default/files/quay.jpg", "im-482913/social", "courier_001.jpg"]
)
def test_a_storys_own_picture_may_have_such_a_word(name):
    address = f"https://courier.example/{name}"
    assert metadata(story(head=meta("og:image", address))).image == address


@pytest.mark.parametrize("name", ["tags", "Uncategorized", "Allgemein", "Harbour Courier"])
def test_a_kind_of_page_or_the_site_is_no_section(name):
    head = meta("og:site_name", "Harbour Courier") + meta("article:section", name)
    assert metadata(story(head=head)).section is None
    assert metadata(story(head=head + json_ld(articleSection="Local,Top"))).section == "Local"


def test_the_writers_name_is_no_section():
    head = meta("author", "Ann Reed") + json_ld(articleSection="Ann Reed, Opinion")
    assert metadata(story(head=head)).section == "Opinion"


def test_the_source_has_no_trademark_sign():
    assert (
        metadata(story(head=meta("og:site_name", "Harbour Courier®"))).source == "Harbour Courier"
    )


def test_the_sites_designer_is_not_the_source():
    assert metadata(story(below="<p>© 2024 Designed by Grey Gull Studio</p>")).source is None


@pytest.mark.parametrize("account", ["NEWSROOM", "News Desk", "Harbour Courier"])
def test_a_byline_outranks_the_account_that_posted_the_story(account):
    head = meta("og:site_name", "Harbour Courier") + meta("author", account)
    line = f'<a rel="author" href="/author/1">{account}</a><p>By Russell Reed</p>'
    found = metadata(story(line, head=head + json_ld(author=account)))
    assert found.authors == ["Russell Reed"]


@pytest.mark.parametrize(
    "name", ["admin", "Super User", "Developed by Grey Gull", "CC BY 4.0", "分享到"]
)
def test_an_account_a_licence_or_a_button_is_no_author(name):
    assert metadata(story(head=meta("author", name))).authors == []


def test_a_date_with_both_arabic_names_of_its_month():
    assert metadata(story("<p>3 أيار / مايو 2024</p>", language="ar")).published == "2024-05-03"
