import pytest

from tests.support.story_pages import FETCHED, json_ld, meta, metadata, prose, story

NOON = "2024-05-03T12:00:00+02:00"
TEASERS = "".join(
    f'<li><a href="/news/{day}">Lock keepers vote on a new rota for the summer</a> '
    f"<span>{day} April 2024</span></li>"
    for day in (11, 12, 13)
)
MASTHEAD = (
    '<header><a href="/">Harbour Courier</a><div class="date">Saturday, 4 May 2024</div></header>'
    "<nav><ul>" + '<li><a href="/local">Local</a></li>' * 2 + "</ul></nav>"
)
COMMENTS = (
    '<div id="comments"><div><b>Tom</b> <time datetime="2024-05-04T08:00">4 May 2024</time>'
    "<p>About time too.</p></div></div>"
)
DISTRACTIONS = {
    "script": story(
        head='<script>var offerEnds = "2031-01-31";</script>', below="<footer>© 2009–2026</footer>"
    ),
    "version": story(below="<footer>Built with Pressroom 2.10.24, build 20240101</footer>"),
    "image": story('<img src="/2024/05/01/a.jpg">', head=meta("og:image", "/2024/05/01/a.jpg")),
    "event in the headline": story(headline="Bridge shuts from 14 June 2023"),
    "event in the lead": story("<p>The bridge was closed on 14 June 2023.</p>"),
    "event that opens the lead": story("<p>On 14 June 2023, the board closed the old bridge.</p>"),
    "event in a standfirst": story("<p><b>Works run from 14 June 2023</b></p>"),
    "marked-up event": story(
        '<p>The bridge shut on <time datetime="2023-06-14">14 June</time>,'
        " the council said at its meeting on Tuesday.</p>"
    ),
    "teasers": story(below=f"<ul>{TEASERS}</ul>"),
    "teasers above": story(above=f"<ul>{TEASERS}</ul>"),
    "teasers with summaries": story(
        below=f'<div><h3><a href="/1">Lock keepers vote on a new summer rota</a></h3>'
        f"{prose('en', 1)}"
        '<time datetime="2024-04-11">11 April 2024</time></div>'
    ),
    "masthead over a menu": story(above='<div>4 May 2024</div><div><a href="/">Home</a></div>'),
    "masthead": story(above=MASTHEAD),
    "bare masthead": story(above="<header>Harbour Courier | Saturday, 4 May 2024</header>"),
    "plain masthead": story(above='<div class="top">今天是2024年5月4日 星期六</div>'),
    "footer": story(below="<footer><p>Page generated 2024-05-04 10:00</p></footer>"),
    "caption": story("<figure><img src=a><figcaption>The quay, 2 June 2019</figcaption></figure>"),
    "comments": story(below=COMMENTS),
    "modified": story(head=meta("article:modified_time", "2024-05-04T08:00:00Z")),
    "no year": story("<p>May 3</p>"),
}


@pytest.mark.parametrize("kind", DISTRACTIONS)
def test_other_dates_do_not_date_the_story(kind: str) -> None:
    found = metadata(DISTRACTIONS[kind], fetched=FETCHED)
    assert (found.published, found.published_from) == (None, None)


@pytest.mark.parametrize("kind", DISTRACTIONS)
@pytest.mark.parametrize("dateline", ["<div>3 May 2024</div>", "<p>Published 2024-05-03</p>"])
def test_the_dateline_wins_over_other_dates(kind: str, dateline: str) -> None:
    html = DISTRACTIONS[kind].replace("</h1>", f"</h1>{dateline}")
    assert metadata(html).published == "2024-05-03"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<h1>Bridge shuts from 14 June 2031</h1>"
            f'<p class="info">Published 3 May 2024</p>{prose()}',
            "2024-05-03",
        ),
        (
            f"<h1>6月14日起大桥封闭</h1><span>2024-05-03 09:15</span>{prose('zh')}",
            "2024-05-03T09:15:00",
        ),
        (story("<p>Updated 4 May 2024 | Published 3 May 2024</p>"), "2024-05-03"),
        (story("<p>3 May 2024 (last updated: 4 May 2024, 10:00)</p>"), "2024-05-03"),
        (story("<dl><dt>Updated<dd>4 May 2024<dt>Published<dd>3 May 2024</dl>"), "2024-05-03"),
        (
            story("<p>更新时间：2024-05-04 10:00 发布时间：2024-05-03</p>", language="zh"),
            "2024-05-03",
        ),
        (
            story(
                '<time class="updated" datetime="2024-05-04"></time><time datetime="2024-05-03">'
            ),
            "2024-05-03",
        ),
        (
            story("<p>Updated 4 May 2024</p>", head=json_ld(datePublished="2024-05-03")),
            "2024-05-03",
        ),
        (story(above="<p>Friday 3 May 2024</p>"), "2024-05-03"),
        (story(below="<p>Posted on May 3, 2024 by Ann Reed</p>"), "2024-05-03"),
        (story("<p>By Ann Reed, 3 May 2024.</p>"), "2024-05-03"),
        (story("<p>This story was published on 3 May 2024.</p>"), "2024-05-03"),
        (story("<p>Dover, 3 May 2024 – The board met, and it voted for a rise.</p>"), "2024-05-03"),
        (story("<p><b>2024-05-03</b><b>09:15</b><b>12 comments</b></p>"), "2024-05-03T09:15:00"),
        (story("<div>3 May 2024</div><div>09:15</div>"), "2024-05-03T09:15:00"),
        (
            story("<p>05-03 09:15</p>", head=meta("publishdate", "2024-05-03")),
            "2024-05-03T09:15:00",
        ),
        (story(head='<script>page = {"publishTime": "2024-05-03"}</script>'), "2024-05-03"),
    ],
)
def test_first_publication(html: str, expected: str) -> None:
    assert metadata(html).published == expected


@pytest.mark.parametrize("kind", DISTRACTIONS)
@pytest.mark.parametrize("line", ["", "<p>Concert: 1 May 2024, 19:30</p>", "<p>4 May 2024</p>"])
def test_stated_publication_wins_over_other_dates(kind: str, line: str) -> None:
    html = DISTRACTIONS[kind].replace("</h1>", f"</h1>{line}")
    for head in (json_ld(datePublished=NOON), meta("article:published_time", NOON)):
        assert metadata(head + html).published == NOON


def test_the_hour_and_the_offset_are_kept() -> None:
    stated = story(head=meta("article:published_time", "2024-05-03T23:40:00-07:00"))
    assert metadata(stated, timezone="Asia/Seoul").published == "2024-05-03T23:40:00-07:00"
    shown = story("<p>2024-05-03 1:18 PM</p>")
    assert metadata(shown, timezone="Asia/Seoul").published == "2024-05-03T13:18:00+09:00"


def test_a_day_that_is_shown_takes_its_time_from_the_day_before_in_utc() -> None:
    head = meta("article:published_time", "2024-05-02T20:15:58Z")
    html = story("<p>2024-05-03</p>", head=head, language="zh")
    found = metadata(html, "https://example.com/2024/05/03/fares")
    assert found.published == "2024-05-02T20:15:58+00:00"


def test_a_time_in_utc_takes_the_day_that_the_outlet_shows() -> None:
    html = story("<p>3 May 2024, 21:25</p>", head=json_ld(datePublished="2024-05-04T00:25:56Z"))
    assert metadata(html).published == "2024-05-03T21:25:56-03:00"


@pytest.mark.parametrize(
    ("html", "url", "hint", "origin"),
    [
        (story(head=json_ld(datePublished="2024-05-03")), None, None, "json-ld"),
        (story(head=meta("DC.date.issued", "2024-05-03")), None, None, "meta"),
        (story('<time datetime="2024-05-03">Friday</time>'), None, None, "time"),
        (story("<p>3 May 2024</p>"), None, None, "text"),
        (story("<p>Yesterday</p>"), None, None, "relative"),
        (story(above=MASTHEAD), "https://example.com/2024/05/03/fares", None, "url"),
        (story(below=COMMENTS), None, "2024-05-03", "feed"),
        (story("<p>Stand: 03.05.2024</p>", language="de"), None, None, "updated"),
    ],
)
def test_the_origin_is_recorded(html: str, url: str | None, hint: str | None, origin: str) -> None:
    found = metadata(html, url, FETCHED, hint=hint)
    assert (found.published, found.published_from) == ("2024-05-03", origin)


def test_dates_that_agree_outweigh_one_that_does_not() -> None:
    html = story("<p>Published 3 May 2024</p>", head=json_ld(datePublished="2019-01-07T10:00Z"))
    assert metadata(html, "https://example.com/2024/05/03/fares").published == "2024-05-03"


def test_no_story_is_published_long_after_its_fetch() -> None:
    html = story("<p>3 May 2024</p>", head=json_ld(datePublished="2031-01-31"))
    assert metadata(html, fetched=FETCHED).published == "2024-05-03"


@pytest.mark.parametrize(
    ("language", "url", "timezone", "expected"),
    [
        ("fr", None, None, "2024-04-03"),
        ("en", None, None, "2024-03-04"),
        ("en", "https://example.co.uk/fares", None, "2024-04-03"),
        ("en", None, "Europe/London", "2024-04-03"),
        ("en", "https://example.com/2024/04/03/fares", None, "2024-04-03"),
    ],
)
def test_day_or_month_first(
    language: str, url: str | None, timezone: str | None, expected: str
) -> None:
    html = story("<p>03/04/2024</p>", language=language)
    assert metadata(html, url, timezone=timezone).published == expected


def test_a_number_after_the_month_in_an_address_is_no_day() -> None:
    html = story(head=meta("dcterms.created", "2024-05-03T09:15:00Z"))
    found = metadata(html, "https://example.com/2024/05/240503_fares.html")
    assert found.published == "2024-05-03T09:15:00+00:00"


def test_a_time_on_its_own_line_gives_the_outlets_clock() -> None:
    head = json_ld(datePublished="2024-05-03T13:26:06Z", dateModified="2024-05-03T14:00:00Z")
    html = story("<p>3 May 2024</p><p>03:26 pm</p>", head=head)
    assert metadata(html).published == "2024-05-03T15:26:06+02:00"


@pytest.mark.parametrize(
    "html",
    [
        story(
            below="<p>This entry was posted on Friday, May 3rd, 2024 and is filed under Ferries. "
            f"{'Replies to it appear in the feed of this blog. ' * 5}</p>"
        ),
        story("<div>3</div><div>May</div><div>2024</div>"),
        story("<div>May</div><div>3</div><div>2024</div>"),
        story("<p>Dover 3, May, 2024</p>"),
        story("<p>(Dover, 3 May 24)</p>"),
        story(
            "<p>The old ferry leaves the quay for the last time under a grey sky, 1 May 2024</p>",
            below="<p>Date 3 May 2024</p>",
        ),
        story("<p>Updated 3 May 2024</p><p>In force since: 1 May 2024</p>"),
        story(below='<aside><div class="publish-date">3 May 2024</div></aside>'),
    ],
)
def test_less_usual_datelines(html: str) -> None:
    assert metadata(html).published == "2024-05-03"


@pytest.mark.parametrize("line", ["May 3", "03/05/2024"])
def test_the_month_in_the_address_completes_a_date(line: str) -> None:
    found = metadata(story(f"<p>{line}</p>"), "https://example.com/2024/05/fares.html")
    assert found.published == "2024-05-03"
