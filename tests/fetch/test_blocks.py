"""Walls are recognised, and pages that only look like walls are not."""

from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks.detect import inspect
from newscrawl.records import Kind, Reason, Request, Response

SITE = "https://www.courier.example"
STORY = f"{SITE}/news/4821.html"
MENU = "<nav>" + "".join(f'<a href="/s{n}/">Section {n}</a>' for n in range(9)) + "</nav>"
FOOTER = "<footer><p>© 2024 Harbour Courier. All rights reserved, in every town.</p></footer>"
DATELINE = '<p class="byline">By Ann Reed, <time>3 May 2024</time></p>'
LISTED = "2024-05-03T09:00:00+00:00"
METADATA = f'<meta property="article:published_time" content="{LISTED}">'
BANNER = """<div id="banner"><h2>We value your privacy</h2><p>We and our partners use cookies to
measure what you read and to show you advertising.</p><button>Accept all</button></div>"""
COMMENT_FORM = """<form><textarea></textarea><p>Please confirm that you are not a robot.</p>
<div class="g-recaptcha"></div></form>"""
TEASERS = "".join(
    f'<div><h3><a href="/news/{n}">Harbour board meets for the {n}th time this year</a></h3>'
    "<p>The board spent the evening on the price of the crossing and on the new pier.</p></div>"
    for n in range(8)
)
BRIEF = "The crossing will cost four per cent more from May. The board blamed the price of fuel."
REPORT = (
    "The harbour's booking site turned away hundreds of passengers on Monday, the operator said.",
    "Many were asked to solve a captcha, then told that the page was not found, or of cookies.",
    "“Please verify that you are human, it kept saying,” one commuter told the board.",
)
COOKIE_TEXT = (
    "We and our partners store and access information on your device to keep this site running.",
    "Some cookies are essential, while others help to measure audiences and improve the service.",
    "Personal data such as unique identifiers may be processed for personalised advertising.",
    "You can change your choices at any time in the privacy settings at the foot of each page.",
)


def page(heading, *paragraphs, title=None, before="", under="", after=""):
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    h1 = f"<h1>{escape(heading)}</h1>" if heading else ""
    return (
        f"<html><head><title>{escape(title or f'{heading} | Harbour Courier')}</title></head>"
        f"<body>{MENU}{before}<main>{h1}{under}{text}</main>{after}{FOOTER}</body></html>"
    )


def verdict(html="", status=200, url=STORY, kind=Kind.ARTICLE, published=None, **response):
    found = inspect(
        Request(1, url, "courier", kind, url, published=published),
        Response(url, status, **response),
        PageSource(html.encode(errors="surrogatepass")),
    )
    return found and ("missing" if found.reason is Reason.SOFT_404 else found.wall)


WALLS = [
    ("captcha", "Security check", "Please complete the captcha below to go on."),
    ("captcha", "Are you a robot?", "Tick the box to carry on reading."),
    ("captcha", "Sicherheitsüberprüfung", "Bitte bestätigen Sie, dass Sie kein Roboter sind."),
    ("captcha", "Vérification requise", "Veuillez confirmer que vous n’êtes pas un robot."),
    ("captcha", "Un paso más", "Confirma que no eres un robot para continuar."),
    ("captcha", "Verificação", "Confirme que você não é um robô."),
    ("captcha", "Ой!", "Подтвердите, что вы не робот, чтобы продолжить."),
    ("captcha", "安全验证", "请输入下图中的验证码以继续访问。"),
    ("captcha", "アクセス確認", "ロボットではないことを確認してください。"),
    ("captcha", "접속 확인", "계속하려면 로봇이 아님을 확인해 주세요."),
    ("captcha", "تحقق", "يرجى تأكيد أنك لست روبوتًا للمتابعة."),
    ("challenge", "Just a moment...", "Enable JavaScript and cookies to continue"),
    ("challenge", "courier.example", "Checking your browser before accessing courier.example."),
    ("challenge", "Access denied", "We have detected unusual traffic from your network."),
    ("challenge", "请稍候", "正在检查您的浏览器，请勿关闭页面。"),
    ("region", "Sorry", "This website is not available in your region."),
    ("region", "Hinweis", "Dieses Angebot ist in Ihrem Land leider nicht verfügbar."),
    ("consent", "Before you continue", " ".join(COOKIE_TEXT)),
    ("consent", "Wir respektieren Ihre Privatsphäre", "Wir und unsere Partner verwenden Cookies."),
    ("consent", "Vos choix", "Nous utilisons des cookies pour mesurer l’audience de ce site."),
    ("consent", "我们重视您的隐私", "我们及合作伙伴使用 Cookie 来提供个性化内容。"),
    ("captcha", "访问过于频繁，请输入验证码后继续浏览", "系统已暂时限制本次访问，稍后恢复。"),
    ("captcha", "One last thing before the news: prove you are human", "It takes a second."),
    ("login", "Sign in", "You must be logged in to see this page."),
]


@pytest.mark.parametrize(("wall", "heading", "text"), WALLS, ids=range(len(WALLS)))
@pytest.mark.parametrize("status", [200, 403, 429, 503])
def test_walls_without_any_vendors_mark(wall, heading, text, status):
    assert verdict(page(heading, text), status) == wall
    kept = page(heading, text, before=METADATA)  # of the story that it hides
    assert verdict(kept, status, published=LISTED) == verdict(kept, status)


@pytest.mark.parametrize(
    "heading", ["We value your privacy", "Cookies on the Harbour Courier", "Help us keep news free"]
)
def test_a_consent_page_as_long_as_a_story(heading):
    buttons = "<form><button>Accept all</button><button>Settings</button></form>"
    masthead = "<header><time>Friday 3 May 2024</time></header>"
    assert verdict(page(heading, *COOKIE_TEXT, before=masthead, after=buttons)) == "consent"


@pytest.mark.parametrize(
    ("wall", "html"),
    [
        ("captcha", '<html><body><form><div class="h-captcha"></div></form></body></html>'),
        ("captcha", "Please verify you are a human."),
        ("challenge", "<html><body><script>window._cf_chl_opt={}</script></body></html>"),
        ("challenge", page("Just a moment", after=f"<script>{'x;' * 99_000}</script>")),
        ("captcha", page("Ferry fares rise from May", "Verify you are human to read this story.")),
        ("login", page("Log in", after='<form><input type="password"></form>')),
        ("login", page("Log in", after=f'<input type="password">{TEASERS}')),
        ("captcha", page("Security check", after=f'<div class="h-captcha"></div>{TEASERS}')),
        ("region", page("Region restricted", "Not available in your country.", after=TEASERS)),
    ],
    ids=range(9),
)
def test_walls_in_other_shapes(wall, html):
    assert verdict(html) == wall


@pytest.mark.parametrize(("text", "wall"), [(COOKIE_TEXT, "consent"), ((BRIEF,) * 4, None)])
def test_a_long_text_without_paragraph_tags(text, wall):
    lines = "<br>".join((COOKIE_TEXT[0], *text * 10))
    html = page("Harbour Courier", under=f"<div>{lines}</div>", before=MENU)
    assert verdict(html) == wall


def test_an_error_status_needs_less_proof():
    html = page("Harbour Courier", BRIEF, "Please confirm that you are human.", after=TEASERS)
    assert (verdict(html), verdict(html, 429)) == (None, "captcha")


def test_a_challenge_named_by_its_header():
    assert verdict(status=403, headers={"cf-mitigated": "challenge"}) == "challenge"


@pytest.mark.parametrize(
    "html",
    [
        page("Page not found", "Try the search, or go back to the front page.", after=TEASERS),
        page("404", title="Harbour Courier"),
        page("Oops!", "The story you are looking for does not exist or has been moved."),
        page("Seite nicht gefunden", "Die angeforderte Seite existiert nicht."),
        page("Ошибка 404", "Страница не найдена."),
        page("", "抱歉，您访问的页面不存在。", title="港湾日报"),
    ],
    ids=range(6),
)
def test_soft_404s(html):
    assert verdict(html) == verdict(html, published=LISTED) == "missing"
    assert verdict(html, 404) is None


HEADLINES = [
    "Access denied",
    "Sign in",
    "Down for maintenance",
    "Are you a robot?",
    "Verify you are human",
    "Just a moment",
    "Page not found",
    "404",
    "We value your privacy",
    "Captcha",
    "Why captchas keep getting harder",
    "Not available in your region: the story of a blackout",
]


@pytest.mark.parametrize("headline", HEADLINES)
def test_a_story_about_walls_is_a_story(headline):
    assert verdict(page(headline, *REPORT)) is None
    assert verdict(page(headline, REPORT[1], under=DATELINE)) is None
    assert verdict(page(headline, *REPORT, before=BANNER, after=COMMENT_FORM)) is None
    assert verdict(page(headline, "2024-05-03 09:15", *REPORT[:2], before=BANNER)) is None


@pytest.mark.parametrize("headline", HEADLINES)
@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("The lift is broken again.", {"under": DATELINE}),
        (BRIEF, {"before": METADATA}),
        (
            "If you use a wheelchair, you cannot get into our town hall. We asked the mayor why.",
            {"under": "<p>3 May 2024</p>"},
        ),
        (
            "Page not found is what residents saw on the council's site. The clerk apologised.",
            {"under": DATELINE},
        ),
    ],
    ids=range(4),
)
def test_a_dated_brief_that_a_feed_lists_is_a_story_under_any_headline(headline, text, date):
    assert verdict(page(headline, text, after=BANNER, **date), published=LISTED) is None


@pytest.mark.parametrize(
    ("wall", "heading", "text", "parts"),
    [
        ("missing", "Page not found", "This article has been removed.", {"under": DATELINE}),
        ("missing", "Page not found", "", {"under": DATELINE, "before": METADATA}),
        ("missing", "404", "Try the search.", {"before": f"<header>{DATELINE}</header>"}),
        ("missing", "404", "Try the search.", {"after": TEASERS + "<p>3 May 2024</p>"}),
        ("challenge", "Just a moment", "Please wait.", {"under": "<p>2024-05-03 09:15</p>"}),
        ("captcha", "Captcha", "Verify you are human to read on.", {"under": DATELINE}),
        (
            "captcha",
            "Are you a robot?",
            "One more step.",
            {"under": DATELINE, "after": '<div class="h-captcha"></div>'},
        ),
    ],
    ids=range(7),
)
def test_a_feed_and_a_date_do_not_make_a_story_of_a_wall(wall, heading, text, parts):
    assert verdict(page(heading, text, **parts), published=LISTED) == wall


def test_a_listed_story_may_move_for_good_to_a_slug_that_sounds_like_a_wall():
    moved = {"url": f"{SITE}/?p=7", "location": f"{SITE}/blocked/", "published": LISTED}
    assert (verdict(status=301, **moved), verdict(status=302, **moved)) == (None, "challenge")


@pytest.mark.parametrize(
    "html",
    [
        page("Ferry fares rise", BRIEF, before=BANNER),
        page("Ferry fares rise", BRIEF, after="".join(f"<p>{p}</p>" for p in COOKIE_TEXT) + BANNER),
        page("Ferry fares rise", BRIEF, before=BANNER.replace("h2", "h1")),
        page("Ferry fares rise", BRIEF, after=COMMENT_FORM),
        page("Pictures of the regatta", after=COMMENT_FORM + BANNER),
        page("Ferry fares rise from May", BRIEF, "Sign in to continue reading."),
        page("Ferry fares rise", "Subscribe or log in to read this story.", under=DATELINE),
        page("The regatta in two minutes", "This video is not available in your country."),
        page(
            "网站验证码越来越难",
            "记者调查发现，多家网站要求用户请输入验证码后才能购票，不少老人因此放弃。",
            under=DATELINE,
        ),
        page("Harbour Courier", before=BANNER, after=TEASERS),
        page("Sport", after=f'<div class="cookie-bar">We use cookies. {COOKIE_TEXT[3] * 2}</div>'),
        page("Broken links", f"Page not found errors rose last year. {BRIEF}", under=DATELINE),
        page(
            "Regatta",
            BRIEF[:52],
            "Sorry, the live stream is not available in your region.",
            under=DATELINE,
        ),
        page("Regatta", under=DATELINE, after='<div class="g-recaptcha"></div>'),
        page("Contact", after=COMMENT_FORM),
        page("", before=BANNER, after='<div id="app"></div>', title="Harbour Courier"),
        '<html><body><noscript>Please enable JavaScript to continue.</noscript><div id="app">',
        '<?xml version="1.0"?><rss><channel><title>Captcha</title></channel></rss>',
    ],
    ids=range(18),
)
def test_ordinary_pages_with_banners_forms_and_paywalls(html):
    assert verdict(html) is None


@pytest.mark.parametrize(
    ("status", "heading", "text"),
    [
        (403, "403 Forbidden", "You don't have permission to access this resource."),
        (403, "Access denied", "Reference 18.4f2"),
        (429, "Too Many Requests", "Please slow down and try again in a moment."),
        (503, "Service Unavailable", "We are down for maintenance. Please come back later."),
    ],
)
def test_a_plain_error_is_no_wall(status, heading, text):
    assert verdict(page(heading, text, before=BANNER), status) is None


@pytest.mark.parametrize(
    ("path", "html"),
    [
        ("/cookie-policy", page("About cookies", *COOKIE_TEXT)),
        ("/account/saved", page("Sign in", "Please sign in.")),
        ("/tag/captcha/", page("Captcha", after=TEASERS)),
        ("/t/17", page("Security check", after=TEASERS)),
        ("/tag/cookies/", page("Cookies", before=BANNER, after=TEASERS)),
    ],
    ids=range(5),
)
def test_a_page_that_was_asked_for_does_not_pause_its_host(path, html):
    assert verdict(html, url=SITE + path, kind=Kind.HUB) is None


@pytest.mark.parametrize(
    ("target", "wall"),
    [
        ("/consent?next=/news/4821.html", "consent"),
        ("/privacy/cookie-wall.php?return=%2Fnews%2F4821.html", "consent"),
        ("https://consent.vendor.example/v2?id=7", "consent"),
        ("/showcaptcha?k=1", "captcha"),
        ("https://login.courier.example/captcha", "captcha"),
        ("/cdn-cgi/challenge", "challenge"),
        (f"https://id.group.example/u/login?to={STORY}", "login"),
        ("/geo-blocked.html", "region"),
        ("/", "missing"),
        ("/errors/404.html", "missing"),
        ("/?p=4821", None),
        ("/p/404", None),
        ("/tech/captcha", None),
        ("/challenge/rowers-cross-the-bay?ref=home", None),
        ("/news/4821/consent-law-passes", None),
        ("https://shop.example/", None),
        ("https://social.example/login?next=/courier", None),
    ],
)
def test_redirects_are_classified_by_their_target(target, wall):
    location = target if "://" in target[:8] else SITE + target
    assert verdict(status=302, location=location) == wall


def test_a_story_with_a_walls_name_in_its_address_can_still_be_walled():
    url = f"{SITE}/2024/05/are-you-a-robot"
    assert verdict(page("Are you a robot?", *REPORT), url=url) is None
    assert verdict(page("Are you a robot?", "Please solve the captcha."), url=url) == "captcha"
    assert verdict(status=301, url=f"{SITE}/consent", location=f"{SITE}/consent/") is None


PIECES = ["<h1>", "</h1>", "<title>", "<a>", "</a>", "<p>", "<nav>", "</html>", "\0", "\ud800", '"']


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*PIECES, "Captcha"]) | st.text(max_size=5)), st.text(max_size=9))
def test_any_page_or_target_gets_a_verdict(pieces, tail):
    assert verdict("".join(pieces), 403) in (None, "captcha")
    assert verdict(status=302, location=f"http://[{tail}") is None


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("We will be back soon", "The site is down for maintenance."),
        ("Harbour Courier", "We are currently performing scheduled maintenance."),
        ("系统维护中", "网站正在维护，请稍后访问。"),
    ],
)
def test_a_maintenance_page_is_a_transient_failure(heading, text):
    url = "https://courier.example/news/4821.html"
    request = Request(1, url, "courier", Kind.ARTICLE, url)
    html = f"<title>{heading}</title><h1>{heading}</h1><p>{text}</p>"
    assert inspect(request, Response(url, 200), PageSource(html.encode())) == (
        Reason.SERVER_ERROR,
        "a maintenance page",
        None,
    )
