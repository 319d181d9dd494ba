"""The text, time and authors are those of the page's own story, each once."""

import pytest

from newscrawl.extraction.article import examine, extract
from tests.support.story_pages import json_ld
from tests.support.story_text import HEAD, HEADLINE, MENU, STORY, TEXT, in_paragraphs

URL = "https://courier.example/news/48101.html"
TITLE = f"<title>{HEADLINE} | Courier</title>"
OTHER = in_paragraphs(
    f"The library on Quay Street will close in June, the council said in report number {number},"
    " because its roof can no longer be repaired at a price that the town can pay."
    for number in range(6)
)
DATELINE = '<time datetime="2024-04-11T08:00">11 April 2024</time><p class="byline">By Tom Reed</p>'


def body_of(html):
    return extract(html, URL).body.split("\n\n")


@pytest.mark.parametrize(
    "layout",
    [
        "<article><h1>{0}</h1>{1}</article><div id=more><article><h1>{2}</h1>{3}</article></div>",
        "<article><h1>{0}</h1>{1}</article><article><h2><a href=/2>{2}</a></h2>{3}</article>",
        "<div class=post><h1>{0}</h1>{1}</div><div class=post><h2>{2}</h2>{3}</div>",
        "<h2 class=title>{0}</h2>{1}<h2 class=title>{2}</h2>{3}",
        "<main><h1>{0}</h1>{1}<h1>{2}</h1>{3}</main>",
    ],
)
@pytest.mark.parametrize("length", [1, 3])
def test_a_story_ends_where_the_next_begins(layout, length):
    own = in_paragraphs(STORY[:length])
    article = extract(
        TITLE + layout.format(HEADLINE, own, "Library to close", DATELINE + OTHER), URL
    )
    assert (article.title, article.body.split("\n\n")) == (HEADLINE, STORY[:length])
    assert (article.published, article.authors, article.is_article) == (None, [], True)


@pytest.mark.parametrize(
    "inset",
    [
        "<h2>What happens next</h2><p>11 April 2024</p>",
        "<h1>What happens next</h1>",
        f"<article><h1><a href=/news/48102.html>Library to close</a></h1>{DATELINE}</article>",
    ],
)
def test_a_subheading_or_a_teaser_does_not_end_it(inset):
    text = in_paragraphs(STORY[:2]) + inset + in_paragraphs(STORY[2:])
    assert set(STORY) <= set(body_of(f"{TITLE}<article>{HEAD}{text}</article>"))


@pytest.mark.parametrize("address", ["https://courier.example/news/47000.html", None])
@pytest.mark.parametrize("headline", ["Library to close", HEADLINE.replace("rise", "fall")])
def test_another_storys_record_is_passed_over(address, headline):
    other = json_ld(
        headline=headline, mainEntityOfPage=address, datePublished="2024-04-11", author="Tom Reed"
    )
    own = json_ld(headline=HEADLINE, url=URL, datePublished="2024-05-03", author="Ann Marsh")
    article = extract(TITLE + other + own + HEAD + TEXT, URL)
    assert (article.published, article.authors) == ("2024-05-03", ["Ann Marsh"])


def test_it_is_passed_over_even_if_it_is_the_only_one():
    other = json_ld(headline="Library to close", url="/news/47000.html", datePublished="2024-04-11")
    assert extract(TITLE + other + HEAD + TEXT, URL).published is None


@pytest.mark.parametrize(
    "layout",
    [
        '<div class="d-none d-md-block">{0}</div><div class="d-md-none">{0}</div>',
        "<section>{0}</section><div>Advertisement</div><section>{0}</section>",
    ],
)
def test_a_copy_for_another_screen_is_left_out(layout):
    story = [*STORY[:2], "Nobody clapped.", *STORY[2:]]
    assert body_of(TITLE + HEAD + layout.format(in_paragraphs(story))) == story


@pytest.mark.parametrize(
    "entry",
    [
        '<article><time datetime="2024-05-03T09:{0}">09:{0}</time><h2>Update from the quay</h2>'
        '<p>{1}</p><div class="share"><a href="#">Share</a></div></article>',
        '<div class="card"><span>09:{0}</span><div class="card-body"><p>{1}</p></div></div>',
        '<li class="item"><time>09:{0}</time><div><h3>Update</h3><p>{1}</p></div></li>',
    ],
)
def test_a_live_blog_keeps_every_entry(entry):
    texts = [f"Boat {n}: {text}" for n, text in enumerate([*STORY, "It has left."] * 3)]
    entries = "".join(entry.format(50 - n, text) for n, text in enumerate(texts))
    html = f'{TITLE}<article>{HEAD}<p>{STORY[0]}</p></article><div class="feed">{entries}</div>'
    assert [text for text in body_of(html) if text in texts] == texts


def test_a_ticker_of_other_stories_is_no_live_blog():
    entry = (
        "<div><span>09:1{0}</span><h3><a href=/{0}>Council puts off its vote again</a></h3></div>"
    )
    ticker = "".join(entry.format(n) for n in range(6))
    assert body_of(f"{TITLE}<article>{HEAD}{TEXT}</article><div>{ticker}</div>") == STORY


def test_a_lists_entries_keep_what_they_have_in_common():
    entries = [[f"Boat {n}: {STORY[n]}", *STORY[2:]] for n in range(2)]
    boxes = "".join(f'<div class="boat boat-{n}">{in_paragraphs(entries[n])}</div>' for n in (0, 1))
    assert body_of(f"{TITLE}<article>{HEAD}{boxes}</article>") == entries[0] + entries[1]


def test_a_paragraph_stays_in_its_place_though_a_summary_quotes_it():
    html = f'{TITLE}{HEAD}<div class="lead"><p>{STORY[1]}</p></div><div class="text">{TEXT}</div>'
    assert body_of(html)[-len(STORY) :] == STORY


def test_a_refrain_stays():
    story = [STORY[0], STORY[1], STORY[0], STORY[2]]
    assert body_of(TITLE + HEAD + in_paragraphs(story)) == story


@pytest.mark.parametrize("name", ["twitter-tweet", "bluesky-embed", "unheard-of"])
@pytest.mark.parametrize("before", [0, 2, 4])
def test_a_quoted_post_is_part_of_the_story(name, before):
    lead_in = "The company answered its critics online on Tuesday evening:"
    words = "We did not want to ask for this, but without it we cannot keep three boats afloat."
    post = (
        f'<p>{lead_in}</p><div class="embed"><blockquote class="{name}"><p>{words}</p>'
        '— Harbour Ferries (@ferries) <a href="//x.example/1">April 30, 2024</a></blockquote></div>'
    )
    text = in_paragraphs(STORY[:before]) + post + in_paragraphs(STORY[before:])
    article = extract(f"{TITLE}<article>{HEAD}{text}</article>", URL)
    assert f"{lead_in}\n\n{words}" in article.body
    assert article.published is None


def test_hints_for_line_breaks_go_and_joiners_stay():
    text = f"<p>Die Hafen&shy;fähre heißt auf Persisch کشتی\u200cها. {STORY[0]}</p>"
    article = extract(f"<h1>Hafen&shy;fähre wird teurer</h1>{text}{TEXT}")
    assert article.title == "Hafenfähre wird teurer"
    assert article.body.startswith("Die Hafenfähre heißt auf Persisch کشتی\u200cها.")


def test_a_brief_leaves_out_its_comments():
    html = f"{TITLE}{MENU}<article>{HEAD}<p>{STORY[3]}</p></article><div id=comments>{OTHER}</div>"
    assert body_of(html) == [STORY[3]]


def test_a_brief_keeps_its_list():
    points = ["Fares for the coming year (30 minutes)", "Repairs to the north quay (15 minutes)"]
    agenda = f"<p>On the agenda:</p><ol><li>{'<li>'.join(points)}</ol>"
    html = f'{TITLE}{MENU}<article>{HEAD}<div class="entry-content">{agenda}</div></article>'
    assert body_of(html) == ["On the agenda:", *points]


@pytest.mark.parametrize("box", ["<article>{}</article>", "{}"])
def test_thousands_of_unclosed_tags_cost_no_text(box):
    comments = "".join(f'<p><font color="#{n:06x}">comment here' for n in range(3000))
    assert body_of(TITLE + box.format(HEAD + TEXT) + comments) == STORY


@pytest.mark.parametrize(
    ("opening", "authors"),
    [
        ("(부산=항구통신) 김도윤 박서린 기자 = ", ["김도윤", "박서린"]),
        ("[부산=항구통신]김도윤 기자, 박서린 특파원 = ", ["김도윤", "박서린"]),
        ("[항구일보 김도윤 기자] ", ["김도윤"]),
        ("[항구일보=김도윤·박서린 기자] ", ["김도윤", "박서린"]),
        ("김도윤 선임기자 | ", ["김도윤"]),
        ("시장은 기자 간담회에서 말했다. ", []),
    ],
)
def test_a_byline_may_open_the_lead(opening, authors):
    text = "시의회는 봄부터 여객선 요금을 올리고 늘어난 수입을 항로 공사에 쓰기로 했다고 밝혔다."
    html = f"<h1>여객선 요금 봄부터 오른다</h1><p>{opening}{text}</p><p>{text}</p>"
    assert extract(html).authors == authors


@pytest.mark.parametrize(
    ("opening", "authors"), [("By Ann Marsh — ", ["Ann Marsh"]), ("By Easter Monday — ", [])]
)
def test_so_it_may_in_english(opening, authors):
    assert extract(f"{HEAD}<p>{opening}{STORY[0]}</p>{TEXT}").authors == authors


def stated(time):
    return f'<meta property="article:published_time" content="{time}">{json_ld(datePublished=time)}'


@pytest.mark.parametrize(
    ("head", "line", "listed", "timezone", "expected"),
    [
        (stated("2024-05-03T09:15Z"), "3 May 2024, 09:15 CEST", None, None, "03T09:15:00+02:00"),
        (stated("2024-05-03T07:15Z"), "3 May 2024, 09:15 CEST", None, None, "03T09:15:00+02:00"),
        (stated("2024-05-03T09:15Z"), "3 May 2024, 09:15", None, None, "03T09:15:00+00:00"),
        ("", "3 May 2024, 09:15", "2024-05-03T03:30:00+00:00", None, "03T09:15:00+05:45"),
        ("", "3 May 2024, 00:30", "2024-05-02T22:30:00+00:00", None, "03T00:30:00+02:00"),
        ("", "3 May 2024", "2024-05-03T07:15:00+00:00", None, "03T07:15:00+00:00"),
        ("", "3 May 2024", "2024-05-02T22:30:00+00:00", None, "02T22:30:00+00:00"),
        ("", "3 May 2024", "2024-05-02T22:30:00+00:00", "Europe/Rome", "03T00:30:00+02:00"),
        ("", "3 May 2024, 10:00 CST", None, "Asia/Shanghai", "03T10:00:00+08:00"),
        ("", "3 May 2024, 10:00 PST", None, "Asia/Manila", "03T10:00:00+08:00"),
        ("", "3 May 2024, 10:00 IST", None, "Europe/Dublin", "03T10:00:00+01:00"),
        ("", "3 May 2024, 10:00 PST", None, "Europe/Rome", "03T10:00:00-08:00"),
    ],
)
def test_the_offset_follows_from_all_that_is_known(head, line, listed, timezone, expected):
    html = f"{TITLE}{head}{HEAD}<div>Published {line}</div>{TEXT}"
    article, _ = examine(html, URL, listed=listed, timezone=timezone)
    assert article.published == f"2024-05-{expected}"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("發布日期：113-05-03", "2024-05-03"),
        ("113/05/03 09:15", "2024-05-03T09:15:00"),
        ("新聞稿 113年5月3日", "2024-05-03"),
        ("文號：113-05-03", None),
    ],
)
def test_a_taiwanese_year_needs_no_era(line, expected):
    text = "<p>港務部門表示，渡輪票價將從春季起調漲，增加的收入全部用於加深航道和更新碼頭設施。</p>"
    html = f'<html lang="zh-TW"><h1>渡輪票價下月調漲</h1><div>{line}</div>{text * 3}'
    assert extract(html, "https://courier.com.tw/news/48101").published == expected
