from random import Random
from string import ascii_lowercase

import pytest

from newscrawl.extraction.article import extract
from tests.support.story_text import HEADLINE, STORY, in_paragraphs
from tests.support.templated_site import paragraphs_of

URL = "https://courier.example/2024/05/03/ferry-fares-rise"
OTHER = (
    '<a href="/2024/05/01/pier-closes-for-repairs">The old pier closes for a year of repairs</a>'
)
OPINION = (
    "I have taken that boat for {} years and it has never once been on time, so I cannot see what"
    " the harbour board wants still more of our money for. They should be ashamed of these fares."
)


def body_of(*, above: str = "", between: str = "", below: str = "") -> list[str]:
    text = f"{above}{in_paragraphs(STORY[:2])}{between}{in_paragraphs(STORY[2:])}"
    head = f'<title>{HEADLINE}</title><meta name="author" content="Ann Reed">'
    page = f'{head}<article><h1>{HEADLINE}</h1><div class="text">{text}</div>{below}</article>'
    return extract(page, URL).body.split("\n\n")


@pytest.mark.parametrize(
    "insert",
    [
        "<p><b>Te recomendamos</b></p>",
        "<p>Te recomendamos: El muelle viejo cierra un año por obras</p>",
        f"<p>Read more: {OTHER}</p>",
        f"<p>FUNDA FUTHI | {OTHER}</p>",
        f"<p><strong>{OTHER}</strong></p>",
        "<p>Advertisement</p>",
        "<p>Sign up for our morning newsletter, and start each day knowing what the town does.</p>",
        "<p>Want more like this? Get the harbour's news straight to your inbox every Friday.</p>",
        "<p>Abonnieren Sie unseren Newsletter, und Sie verpassen nichts mehr aus dem Hafen.</p>",
        '<p><img src="a.jpg"></p><p>The ferry leaves the quay at dawn. Photo: Tom Lind</p>',
        '<p><span hidden>{"layout": 2, "button": "Buy now", "align": "centre", "title": "Tickets '
        'for the ferry to the islands"}</span></p>',
        '<div class="wp-caption"><img src="a.jpg"><p class="wp-caption-text">The ferry leaves the '
        "quay at dawn, an hour late, on the first day of the new fares.</p></div>",
        '<div class="img-box"><img src="a.jpg"><p>The harbour master on the quay.</p></div>',
        '<p><img src="a.jpg"></p><p>FILE PHOTO: The ferry leaves the quay on a winter morning.</p>',
        f"<blockquote><p>{STORY[0]}</p></blockquote>",
        '<div class="ad-slot"><span>Tangazo la biashara</span></div>',
        '<div class="cta"><p>The harbour has a story every day, and so do we, for a pound a week.'
        "</p></div>",
        '<div class="box"><p>Sign up for our morning newsletter, and start the day well.</p><p>It'
        " comes at seven, it takes five minutes to read, and nobody else will see the address.</p>"
        "</div>",
        '<div class="offer hidden"><ul><li>Unlimited access to every story that the Courier has '
        "ever printed.</li></ul></div>",
        '<p>[button link="https://courier.example/write" type="big"]Write for us[/button]</p>',
        "<p>ann.reed@courier.example</p>",
        '<p><a href="/2024/05/01/pier-closes#inline">The old pier closes for a year of repairs</a>',
        "<p><span>Loading</span><span>Error loading</span></p>",
        "<p>[ad#wide-2]</p>",
        "<p>“</p>",
        "".join(f'<p><a href="/m">{month} 2023</a> (12)</p>' for month in ("May", "June", "July")),
    ],
)
def test_an_insert_between_paragraphs_is_left_out(insert):
    assert body_of(between=insert) == STORY


@pytest.mark.parametrize(
    "text",
    [
        "“Sign up for our newsletter,” the mayor told those who had asked about the new fares.",
        "The board will vote again in June. Follow us on Facebook for the result of that vote.",
        "Related charges against the ferry's owner were dropped by the county court last week.",
        "More news is expected on Friday, when the harbour board meets for the second time.",
        "Subscribers to the ferry's season ticket will pay the old price until the end of May.",
    ],
)
def test_a_paragraph_with_the_same_words_stays(text):
    assert body_of(between=f"<p>{text}</p>") == [*STORY[:2], text, *STORY[2:]]


def test_a_link_to_a_source_stays():
    link = '<a href="https://port.example/2024/05/01/report-on-fares">the report on fares</a>'
    assert "Source: the report on fares" in body_of(between=f"<p>Source: {link}</p>")


@pytest.mark.parametrize(
    ("heading", "reply"), [("<h3>30 thoughts on this</h3>", ""), ("", '<p><a href="#r">Reply</a>')]
)
def test_comments_that_no_class_names_are_left_out(heading, reply):
    thread = "".join(
        f"<div><p>reader{n}</p>{in_paragraphs([OPINION.format(n)] * 2)}{reply}</div>"
        for n in range(30)
    )
    assert body_of(below=f"<div>{heading}{thread}</div>") == STORY


def test_a_count_of_comments_above_the_story_cuts_nothing():
    lead = f"<div><p>{OPINION.format(9)}</p></div><h4>12 comments</h4>"
    assert body_of(above=lead)[-len(STORY) :] == STORY


@pytest.mark.parametrize(
    "line", [f"<p>Transport: {HEADLINE}</p>", f"<h2>{HEADLINE.upper()}</h2>", "<p>By Ann Reed</p>"]
)
def test_the_headline_and_the_byline_are_not_repeated(line):
    assert body_of(above=line) == STORY


def test_the_authors_biography_is_left_out():
    biography = "Ann Reed is a reporter who has covered the harbour and its ferries for ten years."
    page = f'<meta name="author" content="Ann Reed"><h1>{HEADLINE}</h1>'
    assert extract(page + in_paragraphs([*STORY, biography])).body.split("\n\n") == STORY


@pytest.mark.parametrize(
    "ending",
    [
        "<p>Tags: ferry, harbour, fares</p>",
        "<p>Sources:</p>",
        "<p>- - -</p>",
        "<p>41207</p>",
        "<p>Related topics on our blog:</p>",
        "<p>By Ann Reed</p>",
        "<p>Reading time: 3 minutes</p>",
        f"<p>About the author</p><p>{OPINION.format(3)}</p>",
    ],
)
def test_what_follows_the_last_paragraph_is_left_out(ending):
    page = f'<meta name="author" content="Ann Reed"><h1>{HEADLINE}</h1>{in_paragraphs(STORY)}'
    assert extract(page + ending).body.split("\n\n") == STORY


@pytest.mark.parametrize(
    "insert",
    [
        "<p>Photo credit: Grey Gull Pictures</p>",
        "<p>港务局供图</p>",
        "<p>[사진=항구일보]</p>",
        "<p>저작권자 ⓒ 항구일보, 무단전재 및 재배포금지</p>",
        "<p>海港日报专稿，未经书面授权请勿转载。</p>",
        "<p>\u2063</p>",
        f"<ul><li>What now? {OTHER}</li></ul>",
    ],
)
def test_credits_notices_and_blank_lines_are_left_out(insert):
    assert body_of(between=insert) == STORY


@pytest.mark.parametrize(
    "head",
    [
        "<p>Transport</p><h2>Ferry fares rise again for the first time</h2>",
        '<h4>Datum:</h4><div class="date">03.05.2024</div>',
        "<ul><li>Harbour news</li><li>3 May 2024</li></ul>",
    ],
)
def test_a_kicker_goes_with_the_headline_or_date_below_it(head):
    assert body_of(above=head) == STORY


def test_blurred_text_is_left_out_only_if_it_is_scrambled():
    random = Random(0)

    def sentence():
        return " ".join("".join(random.choices(ascii_lowercase, k=6)) for _ in range(40)) + "."

    def read(texts):
        box = f'<div class="blur-sm">{in_paragraphs(texts)}</div>'
        return extract(f"<h1>{HEADLINE}</h1>{in_paragraphs(STORY[:2])}{box}").body.split("\n\n")

    assert read([sentence() for _ in range(4)]) == STORY[:2]
    real = [OPINION.format(years) for years in range(4)]
    assert read(real) == STORY[:2] + real


@pytest.mark.parametrize(("label", "stays"), [("1{}:20", False), ("No. {}", True)])
def test_summaries_that_link_to_other_stories_are_teasers_only_if_dated(label, stays):
    texts = paragraphs_of(7)
    row = "".join(
        f'<div><div>{label.format(n)}</div><div>{OTHER}</div><p class="text">{text}</p></div>'
        for n, text in enumerate(texts)
    )
    body = body_of(below=f"<div>{row}</div>")
    assert body[: len(STORY)] == STORY
    assert [text in body for text in texts] == [stays] * len(texts)


def test_a_long_footer_is_not_the_text_of_a_page_that_has_none():
    teasers = f"<div>{OTHER}</div>" * 50
    small_print = in_paragraphs([OPINION.format(years) for years in range(8)])
    page = f"<title>{HEADLINE}</title><div><h1>{HEADLINE}</h1></div>{teasers}"
    article = extract(f"{page}<footer>{small_print}</footer>", URL)
    assert "that boat" not in article.body
    assert not article.is_article


def test_a_last_paragraph_may_begin_with_also():
    last = "Also, the night boat to the outer islands will now leave an hour earlier on Sundays."
    assert extract(f"<h1>{HEADLINE}</h1>{in_paragraphs([*STORY, last])}").body.endswith(last)
