import pytest

from newscrawl.discovery.precheck import Verdict, precheck
from newscrawl.extraction.article import examine, extract
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import PageType
from tests.support.story_text import (
    CHINESE_STORY,
    HEAD,
    HEADLINE,
    MENU,
    STORY,
    TEXT,
    in_paragraphs,
    teaser_links,
)

SITE = "https://courier.example"
LIKE_A_STORY = f"{SITE}/news/48101.html"
DATE = '<time datetime="2024-05-03T09:15:00Z">3 May 2024</time>'
BRIEF = "<p>The bridge is shut. It reopens on Friday.</p>"
OWN_AFFAIRS = in_paragraphs(
    [
        "The Courier has served the harbour since 1921. Our newsroom of twelve works from the old "
        "customs house, and we cover the town and all of its islands.",
        "We welcome letters and tips from our readers. You can write to us at any time, and we "
        "will try to answer within a week.",
        "The paper belongs to a trust, which puts every cent of profit back into reporting.",
    ]
)


def page(heading: str, content: str) -> str:
    return f"<title>{heading} | Courier</title>{MENU}<main><h1>{heading}</h1>{content}</main>"


@pytest.mark.parametrize("url", [None, LIKE_A_STORY, f"{SITE}/?p=12", f"{SITE}/a/b7"])
@pytest.mark.parametrize(
    "html",
    [
        HEAD + TEXT,
        HEAD + BRIEF,
        page("Bridge shut", DATE + BRIEF + teaser_links(12)),
        page("Bridge shut after a lorry hits the railing", BRIEF + teaser_links(12)),
        page("Story 12", TEXT),
        page("Story 12", TEXT + "<h2>More</h2>" + teaser_links(6)),
        page("大雾导致渡轮停航", in_paragraphs(CHINESE_STORY[:1])),
        page("Паром отменили", "<p>Переправа закрыта из-за тумана. Её откроют в пятницу.</p>"),
        page("إغلاق الجسر حتى يوم الجمعة", "<p>أغلقت الشرطة الجسر صباح اليوم بسبب الضباب.</p>"),
        page("About 300 homes flooded", TEXT),
        page("404 homes flooded", BRIEF),
        page("Privacy policy row splits council", TEXT),
        page("Search for missing sailor ends", TEXT),
        page("Contact tracing app fails", TEXT),
        page("Help us, say the flooded islanders", TEXT),
        page("Support US ports or lose them", TEXT),
        page("How to cross the harbour this week", TEXT),
        HEAD + "".join(f"<p>{text}</p>{teaser_links(1)}" for text in STORY) + DATE,
    ],
    ids=range(18),
)
def test_stories(html: str, url: str | None) -> None:
    assert extract(html, url).is_article


@pytest.mark.parametrize("url", [None, LIKE_A_STORY])
@pytest.mark.parametrize(
    "heading",
    [
        *("About us", "About the Courier", "Contact", "Privacy Policy", "Terms and conditions"),
        *("How to send us a tip", "Submit a letter", "Got a story?", "Write for us"),
        *("Impressum", "Qui sommes-nous ?", "Política de privacidad", "О нас", "关于我们"),
    ],
)
def test_standing_pages(heading: str, url: str | None) -> None:
    assert not extract(page(heading, f"<p>Last updated {DATE}</p>{TEXT}"), url).is_article


@pytest.mark.parametrize("heading", ["Help us keep the news free", "How you can support us"])
def test_an_appeal_to_the_reader_is_news_only_with_a_date(heading: str) -> None:
    url = f"{SITE}/{heading.lower().replace(' ', '-')}"
    assert not extract(page(heading, TEXT), url).is_article
    assert extract(page(heading, DATE + TEXT), url).is_article


@pytest.mark.parametrize("url", [None, f"{SITE}/about", f"{SITE}/pages/the-paper"])
def test_a_standing_page_with_a_headline_of_its_own(url: str | None) -> None:
    assert not extract(page("A century by the water's edge", OWN_AFFAIRS), url).is_article


@pytest.mark.parametrize("url", [None, LIKE_A_STORY, f"{SITE}/", f"{SITE}/world/"])
@pytest.mark.parametrize("heading", ["World", "News from the harbour and the islands"])
@pytest.mark.parametrize(
    "teaser",
    [
        "<article><h2><a href={url}>{title}</a></h2>{date}<p>{text}</p></article>",
        "<h3><a href={url}>{title}</a></h3><p>{text}</p><p>{date}</p>",
        "<li><a href={url}>{title}</a> {date} {text}</li>",
        "<a href={url}><h2>{title}</h2><p>{text}</p></a>",
        "<div><h2>{title}</h2>{date}<p>{text}</p><a href={url}>Read more</a></div>",
        "<div><h2>{title}</h2><p>{text} <a href={url}>Read more</a></p></div>",
        "<p>{date} <a href={url}>{title}</a></p>",
    ],
    ids=range(7),
)
def test_listings(teaser: str, heading: str, url: str | None) -> None:
    teasers = (
        teaser.format(
            url=f"/news/{48200 + number}.html",
            title=f"Council puts off vote number {number}",
            date=DATE,
            text=f"{text} {STORY[number - 1]}",
        )
        for number, text in enumerate(STORY)
    )
    assert not extract(page(heading, "".join(teasers)), url).is_article


@pytest.mark.parametrize("heading", ["地域", "Local", "News from the harbour and the islands"])
def test_a_section_with_a_single_teaser(heading: str) -> None:
    link = '<h3><a href="/news/48200.html">Council puts off its vote again</a></h3>'
    html = page(heading, f'<div class="teaser">{link}{DATE}<p>{STORY[0]}</p></div>')
    assert not extract(html, f"{SITE}/local/").is_article


@pytest.mark.parametrize("url", [None, LIKE_A_STORY])
def test_a_headline_may_link_to_its_own_story(url: str | None) -> None:
    html = f'<h1><a href="/news/48101/bridge">Bridge shut after a lorry crash</a></h1>{BRIEF}'
    assert extract(html, url).is_article


@pytest.mark.parametrize(
    ("heading", "content", "path"),
    [
        ("World", f"<p>{STORY[0]}</p>{teaser_links(10)}", "/news/48101.html"),
        ("Tag: ferries", f"<p>{STORY[0]}</p>{teaser_links(1)}", "/t/48101"),
        ("3 May 2024", "<p>Nothing was published on this day. Try the next one.</p>", "/d/48101"),
        ("May 2031", "<p>There are no events in the calendar for this month.</p>", "/c/48101"),
        ("Search results for ferry", "<p>Nothing matched. Try some other words.</p>", "/s/48101"),
        ("Page not found", "<p>The page may have moved, or the link is old.</p>", "/news/48101"),
        ("404", "<p>The page may have moved, or the link is old.</p>", "/news/48101"),
        ("页面不存在", "<p>您访问的页面可能已经删除，请返回首页继续浏览。</p>", "/news/48101"),
        ("Ferry fares rise again this spring", "", "/news/48101"),
    ],
)
def test_pages_with_nothing_to_tell(heading: str, content: str, path: str) -> None:
    assert not extract(page(heading, content), SITE + path).is_article
    assert not extract(page(heading, content)).is_article


FOOTER = (
    "<footer><p>The Courier is published by the Harbour Trust, a charity that puts every cent of"
    " its profit back into reporting on the town and on all of its islands.</p></footer>"
)
SIDEBAR = f"<aside><h2>Latest</h2>{teaser_links(5)}</aside>"
LISTED = "2024-05-03T07:15:00+00:00"
DIAGNOSTICS = [
    "<b>Fatal error</b>: Uncaught PDOException: Too many connections",
    "<br><b>Warning</b>: mysqli_connect(): (HY000/1040) in <b>/srv/db.php</b> on line <b>4</b>",
    '<pre>Traceback (most recent call last):\n  File "/srv/app.py", line 9, in story\n'
    "OperationalError: database is locked</pre>",
    "<pre>java.lang.NullPointerException\n"
    + "\tat org.courier.Stories.render(Stories.java:41)\n" * 30
    + "</pre>",
    "<pre>TypeError: Cannot read properties of undefined\n at show (/srv/app.js:10:5)</pre>",
    "<p>Microsoft OLE DB Provider for ODBC Drivers error '80004005'</p><p>/news.asp, line 12</p>",
    "<p>SQLSTATE[HY000] [2002] Connection refused</p>",
    "<p>Could not connect: Too many connections</p>",
    "<p>FATAL: remaining connection slots are reserved</p>",
    "<p>There has been a critical error on this website.</p>",
    "<p>This article is temporarily unavailable.</p>",
    "<p>An error occurred. Please try again later.</p>",
]
NOTICES = [
    ("Error establishing a database connection", ""),
    ("Busy", "Our servers are very busy just now. Please try again in a few minutes."),
    ("We'll be back soon", "The site is down for scheduled maintenance until this evening."),
    ("Wartungsarbeiten", "Wegen Wartung ist die Seite zurzeit leider nicht erreichbar."),
    ("Site en maintenance", "Le site est indisponible. Veuillez réessayer plus tard."),
    ("Технические работы", "Сайт временно недоступен. Приносим извинения за неудобства."),
    ("系统繁忙", "当前访问人数过多，系统繁忙，请稍后再试。"),
    ("メンテナンス中", "ただいまサイトのメンテナンスを行っております。"),
    ("Access denied", "You do not have permission to access this page on this server."),
]


def framed(content: str, title: str = "Courier") -> str:
    return f'<title>{title}</title>{MENU}<div class="main">{content}</div>{SIDEBAR}{FOOTER}'


def type_of(html: str, url: str = LIKE_A_STORY, listed: str | None = None) -> PageType:
    """Also checks that the article and a precheck agree."""
    article, kind = examine(html, url, listed=listed)
    assert article.is_article == (kind is PageType.STORY)
    verdict = precheck(PageSource(html.encode()), url, 2e9).verdict
    assert article.is_article or verdict is not Verdict.STORY
    return kind


@pytest.mark.parametrize("listed", [None, LISTED])
@pytest.mark.parametrize("message", DIAGNOSTICS, ids=range(len(DIAGNOSTICS)))
def test_a_programs_message_is_an_error_wherever_it_stands(message, listed):
    assert type_of(message, listed=listed) is PageType.ERROR
    assert type_of(framed(message), listed=listed) is PageType.ERROR
    assert type_of(framed(HEAD + DATE + message), listed=listed) is PageType.ERROR


@pytest.mark.parametrize("listed", [None, LISTED])
@pytest.mark.parametrize(("heading", "text"), NOTICES)
def test_a_notice_to_the_reader_is_an_error(heading, text, listed):
    notice = f"<h1>{heading}</h1><p>{text}</p>"
    assert type_of(notice, listed=listed) is PageType.ERROR
    assert type_of(framed(notice), listed=listed) is PageType.ERROR


@pytest.mark.parametrize("listed", [None, LISTED])
@pytest.mark.parametrize("content", ["", HEAD, HEAD + DATE, "<p>Loading…</p>"])
def test_a_frame_with_nothing_in_it_is_empty(content, listed):
    assert type_of(framed(content), listed=listed) is PageType.EMPTY


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("Access denied", "Wheelchair users were turned away from the hall. The lift is broken."),
        ("Access denied", "Their request for a ramp was refused. The lift is not available."),
        ("Not found", "Divers looked all day for the bell. It was not found on the site."),
        ("Gone", "The last lighthouse keeper left the island today. Nobody will replace him."),
        ("Site down", "The council's website is down for maintenance. It is due back on Friday."),
        ("Bridge shut", "It is closed for maintenance. Drivers are told to try again on Friday."),
        ("Fatal error", "A signaller's mistake caused the crash, the inquest heard on Monday."),
        ("Ticket site fails", f"{STORY[0]}</p><pre>SQLSTATE[HY000] Refused</pre><p>{STORY[1]}"),
    ],
)
def test_a_dated_story_may_sound_like_an_error(heading, text):
    html = framed(f"<h1>{heading}</h1>{DATE}<p>{text}</p>", f"{heading} | Courier")
    assert type_of(html) is type_of(html, listed=LISTED) is PageType.STORY


def test_a_feed_vouches_for_an_undated_story_with_an_errors_name():
    text = "<p>Wheelchair users were turned away from the town hall. The lift is broken.</p>"
    html = framed(f"<h1>Access denied</h1>{text}", "Access denied | Courier")
    assert (type_of(html), type_of(html, listed=LISTED)) == (PageType.ERROR, PageType.STORY)


@pytest.mark.parametrize("label", ["Read on", "Fares up"])
@pytest.mark.parametrize("box", ["<div>{}</div>", "<ul>{}</ul>"])
def test_short_links_to_stories_make_a_listing_and_no_empty_frame(box, label):
    links = "".join(f'<li><a href="/news/482{n}.html">{label}</a>' for n in range(3))
    assert type_of(framed(box.format(links))) is PageType.LISTING


def test_a_stray_line_in_any_language_is_no_story():
    line = "<h1>Samahani</h1><p>Tovuti haipatikani kwa sasa. Tafadhali jaribu tena baadaye.</p>"
    assert type_of(framed(line), listed=LISTED) is PageType.EMPTY


def test_a_warning_above_a_whole_story_does_not_spoil_it():
    article, kind = examine(DIAGNOSTICS[1] + framed(HEAD + TEXT), LIKE_A_STORY)
    assert (kind, article.body.split("\n\n")) == (PageType.STORY, STORY)


def test_listings_and_standing_pages_are_told_apart():
    assert type_of(framed("<h1>World</h1>" + teaser_links(9)), f"{SITE}/world/") is PageType.LISTING
    assert type_of(framed("<h1>About us</h1>" + OWN_AFFAIRS), f"{SITE}/about") is PageType.OTHER


def wordpress(classes: str, content: str = TEXT, heading: str = HEADLINE) -> str:
    article = (
        f'<article><h1>{heading}</h1>{DATE}<div class="entry-content">{content}</div></article>'
    )
    return f'<title>{heading}</title><body class="{classes}">{MENU}{article}{FOOTER}'


POST = "single single-post postid-7"
PASSWORD = (
    '<form class="post-password-form"><p>Gib das Kennwort ein, um diesen Inhalt zu sehen.</p>'
    '<input type="password"></form>'
)


@pytest.mark.parametrize("listed", [None, LISTED])
@pytest.mark.parametrize(
    ("html", "path", "expected"),
    [
        (wordpress(POST), "/fares/", PageType.STORY),
        (wordpress(POST, "<p>Bridge shut.</p>"), "/?p=7", PageType.STORY),
        (wordpress(POST, heading="About the ferry"), "/about-the-ferry/", PageType.STORY),
        (wordpress(POST, heading="Latest news"), "/latest-news/", PageType.STORY),
        (wordpress(POST, ""), "/?p=7", PageType.EMPTY),
        (wordpress(POST, '<img src="a.jpg">'), "/?p=7", PageType.OTHER),
        (wordpress(POST, PASSWORD), "/?p=7", PageType.OTHER),
        (
            wordpress("", "<p>This post is password protected.</p><input type=password>"),
            "/news/48101",
            PageType.OTHER,
        ),
        (wordpress(POST), "/2024/05/03/fares/comment-page-2/", PageType.OTHER),
        (wordpress("attachment single single-attachment"), "/2024/05/03/a/b/", PageType.OTHER),
        (wordpress("archive category category-4"), "/news/48101", PageType.LISTING),
        (wordpress("error404"), "/news/48101", PageType.ERROR),
    ],
    ids=range(12),
)
def test_a_publishing_systems_markup_is_believed(html, path, expected, listed):
    assert type_of(html, SITE + path, listed) is expected


def test_a_static_page_is_a_story_only_if_a_feed_lists_it():
    html = wordpress("page page-id-12")
    assert type_of(html) is PageType.OTHER
    assert type_of(html, listed=LISTED) is PageType.STORY


@pytest.mark.parametrize("path", ["/", "/page/2/", "/category/harbour.html"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_listing_may_show_whole_stories(path, count):
    item = '<article><h1><a href="/news/4820{0}.html">Council puts off vote number {0}</a></h1>'
    items = "".join(f"{item.format(n)}{DATE}{TEXT}{TEXT}</article>" for n in range(count))
    assert type_of(framed(items), SITE + path) is PageType.LISTING


def test_a_video_has_its_description_for_a_body():
    head = '<meta property="og:type" content="video.other">'
    head += f'<meta name="description" content="{STORY[0]}">'
    assert extract(head + framed(HEAD + DATE), LIKE_A_STORY).body == STORY[0]


def with_links(heading: str, box: str, *others: tuple[str, str]) -> str:
    """An undated, unsigned page at LIKE_A_STORY, with links in `box` that end with its own."""
    links = "".join(
        f'<li><a href="{href}">{text}</a></li>' for href, text in (*others, (LIKE_A_STORY, heading))
    )
    return f"<title>{heading}</title><{box}><ul>{links}</ul></{box.split()[0]}><h1>{heading}</h1>"


SECTIONS = (("/local/", "Local"), ("/sport/", "Sport"), ("/arts/", "Arts"))


@pytest.mark.parametrize("box", ["nav", "footer", "div role=navigation"])
@pytest.mark.parametrize(
    "heading", ["Redaktionelle Grundsätze", "Toimituksen periaatteet", "采编准则与更正办法说明"]
)
def test_an_undated_page_in_the_sites_menu_is_static(heading, box):
    html = with_links(heading, box, *SECTIONS)
    assert examine(html + TEXT, LIKE_A_STORY)[1] is PageType.OTHER
    assert examine(html + DATE + TEXT, LIKE_A_STORY)[1] is PageType.STORY
    assert examine(html + TEXT, LIKE_A_STORY, listed="2024-05-03")[1] is PageType.STORY


@pytest.mark.parametrize(
    ("box", "others"),
    [
        ("nav", [("/", "Home"), ("/news/", "News")]),
        ("nav aria-label=Breadcrumb", SECTIONS),
        ("footer", [(f"/news/4810{n}.html", f"Council puts off vote number {n}") for n in "234"]),
    ],
)
def test_breadcrumbs_and_headlines_are_no_menu(box, others):
    assert extract(with_links(HEADLINE, box, *others) + TEXT, LIKE_A_STORY).is_article


@pytest.mark.parametrize("generator", ["Pelican", "Jekyll v4.3.1", "Hugo 0.140.0"])
def test_a_generator_that_dates_its_posts_leaves_only_static_pages_undated(generator):
    head = f'<meta name="generator" content="{generator}">'
    heading, url = "Redaktionelle Grundsätze", f"{SITE}/pages/redaktionelle-grundsaetze.html"
    assert not extract(head + page(heading, TEXT), url).is_article
    assert extract(head + page(heading, DATE + TEXT), url).is_article
