"""Sites whose hints and first answers mislead."""

import gzip
from dataclasses import replace
from datetime import timedelta

from newscrawl.demo import listings
from newscrawl.demo.outlet import Writer
from newscrawl.demo.server import Reply, not_found, redirect
from newscrawl.demo.website import link
from tests.scenarios.papers import LONG_AGO, NOW, PER_NIGHT, canonical, listing, quirk
from tests.support.scripted import headline, page, story

MENU = '<nav><a href="/">Home</a> <a href="/about">About</a> <a href="/contact">Contact</a></nav>'
FATAL = Reply(b"<br><b>Fatal error</b>: Uncaught PDOException: Too many connections")
FRAME = page("Harbour Courier", f'{MENU}<div class="main"></div><footer>© Courier</footer>')
BUSY = page("Harbour Courier", "<h1>Please try again later</h1><p>Our servers are busy.</p>")


def first_answer(paper, piece, reply):
    paper[piece.path] = lambda _: reply if paper.asked(piece.path) == 1 else piece.page()


@quirk
def no_quirk(paper):
    stories, old = paper.stories(), paper.archive(5)
    paper.front(stories, feed="/rss")
    paper["/rss"] = paper.feed(stories + old)


@quirk
def translation_names_the_original(paper):
    stories, german = paper.stories("/business/ferry-deal-{n}.html"), []
    for piece in stories:
        writer = Writer("de", piece.key)
        title, text = writer.write("title"), "".join(f"<p>{p}</p>" for p in writer.paragraphs(5))
        head = canonical(piece.path) + "".join(
            f'<link rel="alternate" hreflang="{code}" href="{folder}{piece.path}">'
            for code, folder in (("en", ""), ("de", "/de"))
        )
        html = page(title, f"<article><h1>{title}</h1>{text}</article>", head).body
        paper[f"/de{piece.path}"] = Reply(html.replace(b'lang="en">', b'lang="de">', 1))
        paper.owed.append(title)
        german.append(replace(piece, path=f"/de{piece.path}"))
    paper.front(german + stories)


@quirk
def index_dates_stand_still(paper):
    paper.front()
    children = [listings.Entry(paper.url("/maps/a.xml.gz"), LONG_AGO - timedelta(days=900))]
    paper["/sitemap.xml"] = listings.sitemap_index(children)
    packed = gzip.compress(paper.sitemap(paper.stories()).body)
    paper["/maps/a.xml.gz"] = Reply(packed, content_type="application/gzip")


def always_unchanged(paper, validator, value, condition):
    feed = paper.feed(paper.stories())
    feed.headers[validator] = value
    paper.front(feed="/rss")
    paper["/rss"] = lambda visit: Reply(status=304) if condition in visit.headers else feed


@quirk
def feed_modified_in_the_future(paper):
    always_unchanged(paper, "Last-Modified", "Tue, 01 Jan 2047 00:00:00 GMT", "if-modified-since")


@quirk
def feed_with_one_etag(paper):
    always_unchanged(paper, "ETag", '"feed"', "if-none-match")


@quirk
def listed_before_it_is_up(paper):
    stories = paper.stories()
    paper.front(feed="/rss")
    paper["/rss"] = paper.feed(stories)
    for piece in stories[-2:] if paper.night < 3 else ():
        paper[piece.path] = not_found()


@quirk
def briefing_at_one_address(paper):
    path, start = "/politics/your-morning-briefing.html", NOW - timedelta(days=5)
    briefings = [paper.publish(n, path, start + timedelta(days=n)) for n in range(paper.night)]
    paper.front(feed="/rss")
    paper["/rss"] = paper.feed([briefings[-1], *paper.stories()])


@quirk
def feed_stamps_every_item_anew(paper):
    paper.front(feed="/rss")
    paper["/rss"] = paper.feed(paper.stories(), NOW - timedelta(hours=24 - 4 * paper.night))


@quirk
def bad_first_answers(paper):
    stories = paper.stories()
    paper.front(stories)
    cut = Reply(stories[-3].page().body[:-300])
    for piece, reply in zip(stories[::-1], (FATAL, FRAME, cut), strict=False):
        first_answer(paper, piece, reply)


def bad_night(paper, reply):
    stories = paper.stories()
    paper.front(stories)
    for piece in stories if paper.night == 2 else ():
        paper[piece.path] = reply(piece)


@quirk
def night_of_404s(paper):
    bad_night(paper, lambda _: not_found())


@quirk
def night_of_redirects(paper):
    paper["/busy.html"] = BUSY
    bad_night(paper, lambda _: redirect("/busy.html", 302))


@quirk
def night_of_redirects_to_a_wordy_notice(paper):
    text = "".join(f"<p>{p}</p>" for p in Writer("en", "notice").paragraphs(4))
    paper["/notice.html"] = page("A word to our readers", f"<h1>A word to our readers</h1>{text}")
    bad_night(paper, lambda _: redirect("/notice.html", 307))


@quirk
def night_of_errors(paper):
    bad_night(paper, lambda _: FATAL)


@quirk
def night_of_frames(paper):
    bad_night(paper, lambda _: FRAME)


@quirk
def night_of_cut_pages(paper):
    bad_night(paper, lambda piece: Reply(piece.page().body[:-300]))


@quirk
def some_stories_forbidden_at_first(paper):
    stories = paper.stories() + paper.stories(first=60147000) + paper.stories(first=60148000)
    paper.front(stories)
    for piece in stories[-PER_NIGHT:] if paper.night < 3 else ():
        paper[piece.path] = Reply(b"Forbidden", 403)


@quirk
def feed_with_one_old_date(paper):
    stories = paper.stories()
    paper.front(stories, feed="/rss")
    paper["/rss"] = paper.feed(stories, LONG_AGO)


@quirk
def sitemap_with_one_old_date(paper):
    paper.front()
    paper["/sitemap.xml"] = paper.sitemap(paper.stories(), LONG_AGO)


@quirk
def folders_that_look_like_a_month(paper):
    paper.front(paper.stories("/news/2014/07/{n}.html"))


@quirk
def season_that_looks_like_a_month(paper):
    paper.front(paper.stories("/sport/2009-10/ferry-cup-{n}.html"))


@quirk
def one_canonical_for_all(paper):
    stories = paper.stories("/politics/{n}.html")
    real = paper.publish(1, "/politics/ferry-fares-rise-again.html", NOW - timedelta(days=1))
    paper.front([*stories, real])
    for piece in stories:
        paper[piece.path] = piece.page(head=canonical(real.path))


@quirk
def canonicals_that_break_after_earning_trust(paper):
    stories = paper.stories("/politics/{n}.html")
    paper.front(stories)
    for piece in stories:
        named = piece if paper.night < 3 else stories[-1]
        address = f"/politics/ferry-fares-rise-{'abcdefghijklmnop'[named.number % 16]}x.html"
        paper[piece.path] = piece.page(head=canonical(address))
        paper[address] = named.page(head=canonical(address))


@quirk
def canonical_without_a_scheme(paper):
    stories = paper.stories("/business/story-{n}.html")
    paper.front(stories)
    for piece in stories:
        paper[piece.path] = piece.page(head=canonical(f"a.example{piece.path}"))


@quirk
def id_that_looks_like_tracking(paper):
    paper.front(paper.stories("/newsdetail.aspx?ncid={n}"))


@quirk
def new_slug(paper):
    stories = paper.stories("/news/{n}/ferry-fares-rise")
    if paper.night > 1:
        first = stories[-1]
        stories[-1] = moved = replace(first, path=f"/news/{first.number}/fares-go-up-in-may")
        paper[first.path] = redirect(moved.path)
        paper[moved.path] = Reply(first.page().body.replace(b"</p>", b" It said so.</p>", 1))
    paper.front(stories)


@quirk
def stories_that_sound_like_something_else(paper):
    when = NOW - timedelta(days=1)
    zipped = paper.publish(1, "/tech/google-starts-selling-domains-ending-in-.zip", when)
    text = (
        "<p>Wheelchair users were turned away from the town hall on Monday. "
        "The council has promised a ramp by the summer.</p>"
    )
    paper["/news/2.html"] = page(
        "Access denied", f"<article><h1>Access denied</h1><time>{when:%d %B %Y}</time>{text}"
    )
    paper.owed.append("Access denied")
    entries = [*paper.entries([zipped]), (paper.url("/news/2.html"), when, "Access denied")]
    paper.front(feed="/rss")
    paper["/rss"] = listings.feed("rss", "News", "/", entries)


@quirk
def tags_that_are_never_closed(paper):
    stories = paper.stories()
    paper.front(stories)
    comments = "".join(f'<p><font color="#{n:06x}">comment here' for n in range(3000))
    undated = story(stories[-1].key, more=comments).body.replace(b"article:published_time", b"x")
    paper[stories[-1].path] = Reply(undated)


@quirk
def feed_that_no_page_names(paper):
    paper.front()
    paper["/feed.xml"] = paper.feed(paper.stories())


@quirk
def paged_feed(paper):
    stories = paper.stories() + paper.archive(9)
    paper.front(feed="/rss")
    for number, start in enumerate(range(0, len(stories), 3), 1):
        following = f'<atom:link rel="next" href="/rss?page={number + 1}"/><item>'.encode()
        feed = paper.feed(stories[start : start + 3])
        feed.body = feed.body.replace(b"<item>", following, 1)
        paper["/rss" if number == 1 else f"/rss?page={number}"] = feed


@quirk
def sitemap_on_another_domain(paper):
    paper.front()
    paper["/robots.txt"] = Reply(f"Sitemap: {paper.other.origin}/index.xml".encode())
    paper.other.pages = {
        "/index.xml": listings.sitemap_index([listings.Entry(f"{paper.other.origin}/1.xml")]),
        "/1.xml": paper.sitemap(paper.stories()),
    }


@quirk
def feed_on_another_domain(paper):
    paper.front(feed=f"{paper.other.origin}/feed.xml")
    paper.other.pages["/feed.xml"] = paper.feed(paper.stories())


@quirk
def feed_that_redirects_to_another_domain(paper):
    paper.front(feed="/feed")
    paper["/feed"] = redirect(f"{paper.other.origin}/courier", 302)
    paper.other.pages["/courier"] = paper.feed(paper.stories())


@quirk
def id_range_in_a_sitemaps_address(paper):
    paper.front()
    child = "/sitemap_201001_202000.xml"
    paper["/sitemap.xml"] = listings.sitemap_index([listings.Entry(paper.url(child), NOW)])
    paper[child] = paper.sitemap(paper.stories())


@quirk
def old_month_in_the_name_of_a_current_sitemap(paper):
    paper.front()
    *old, current = children = [f"/sitemap_20190{month}.xml" for month in (1, 2, 4, 5, 3)]
    for child, piece in zip(old, paper.archive(len(old)), strict=True):
        paper[child] = paper.sitemap([piece])
    paper[current] = paper.sitemap(paper.stories())
    paper["/sitemap.xml"] = listings.sitemap_index(
        [listings.Entry(paper.url(c), NOW if c == current else LONG_AGO) for c in sorted(children)]
    )


@quirk
def retry_after_on_a_404(paper):
    paper["/robots.txt"] = Reply(status=404, headers={"Retry-After": "86400"})
    paper.front(paper.stories())


@quirk
def stories_on_tag_pages_alone(paper):
    stories, tags = paper.stories(), [f"/tag/{word}/" for word in "abcdefgh"]
    hidden = [paper.publish(n, "/news/7014600{n}.html", NOW - timedelta(days=1)) for n in (4, 7)]
    paper.front(stories)
    for piece in stories:
        paper[piece.path] = piece.page(more="".join(link(tag, tag[5:-1]) for tag in tags))
    for number, tag in enumerate(tags):
        paper[tag] = listing(stories[:2] + [piece for piece in hidden if piece.number == number])


@quirk
def story_added_to_a_later_page(paper):
    start = NOW - timedelta(days=3)
    stories = [paper.publish(n, "/news/7014600{n}.html", start) for n in range(6)]
    if paper.night > 1:
        stories.append(paper.publish(9, "/news/7014600{n}.html", start))
    paper.front(paper.stories(), more=link("/local/", "Local"))
    paper["/local/"] = listing(stories[:3], more=link("/local/?page=2", "Next page"))
    paper["/local/?page=2"] = listing(stories[3:])


@quirk
def feed_that_scrolls_past_a_night(paper):
    start = NOW - timedelta(days=3)
    numbers = range(60146000, 60146000 + 4 * paper.night)
    stories = [paper.publish(n, "/n/{n}", start + timedelta(hours=n % 100)) for n in numbers]
    if paper.night > 2:
        stories += [paper.publish(n, "/n/{n}", NOW - timedelta(hours=9 - n)) for n in range(5)]
        paper.owed = paper.owed[:8] + paper.owed[-5:]
    paper.front(feed="/rss")
    paper["/rss"] = paper.feed(stories[::-1][:5])


@quirk
def named_sitemap_is_gone(paper):
    paper.front()
    paper["/robots.txt"] = Reply(f"Sitemap: {paper.url('/old.xml')}".encode())
    paper["/sitemap.xml"] = paper.sitemap(paper.stories())


@quirk
def first_of_two_feed_formats_is_broken(paper):
    formats = "".join(
        f'<link rel="alternate" type="application/{name}+xml" href="/latest.{name}">'
        for name in ("rss", "atom")
    )
    paper["/"] = listing((), head=formats)
    paper["/latest.atom"] = paper.feed(paper.stories())


@quirk
def last_part_has_no_pager(paper):
    stories = paper.stories()
    paper.front(stories)
    first = stories[-1]
    paper[first.path] = lambda visit: part_of(first, int(visit.target.partition("=")[2] or 1))


def part_of(piece, number):
    more = link(f"{piece.path}?page={number + 1}", "Next page") if number < 3 else ""
    html = story(f"{piece.key} {number}", when=piece.when, more=more).body.decode()
    return Reply(html.replace(headline(f"{piece.key} {number}"), piece.title).encode())
