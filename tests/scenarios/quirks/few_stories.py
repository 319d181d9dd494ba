"""Sites that mislead, most of them about only a few of their stories."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from newscrawl.demo import listings
from newscrawl.demo.outlet import Writer
from newscrawl.demo.server import Reply, redirect
from newscrawl.demo.website import link
from tests.scenarios.papers import LONG_AGO, NOW, PER_NIGHT, canonical, listing, quirk
from tests.support.scripted import page, story


def prose(key, count):
    return "".join(f"<p>{p}</p>" for p in Writer("en", key).paragraphs(count))


# Dates


@quirk
def scheduled_posts_dated_1970_in_the_feed(paper):
    entries = paper.entries(paper.stories() + paper.archive(10))
    for place in range(1, PER_NIGHT * paper.night, PER_NIGHT):
        entries[place] = entries[place]._replace(date=datetime.fromtimestamp(0, UTC))
    paper.front(feed="/rss")
    paper["/rss"] = listings.feed("rss", "News", "/", entries)


@quirk
def address_keeps_the_date_of_the_draft(paper):
    form = "/{when:%Y/%m/%d}/ferry-{n}.html"
    stories, old = paper.stories(form), paper.archive(10, form)
    if paper.night > 2:
        drafted = f"/{NOW - timedelta(days=60):%Y/%m/%d}/long-read-{{n}}.html"
        stories.insert(0, paper.publish(60145000, drafted, NOW - timedelta(days=1)))
    paper.front(stories + old)


@quirk
def sitemap_touches_the_whole_archive_every_night(paper):
    paper.front()
    old = paper.archive(40)
    paper.owed += [piece.title for piece in old]  # a story that was fetched is kept, however old
    pieces = old + paper.stories()
    paper["/sitemap.xml"] = paper.sitemap(pieces, NOW - timedelta(hours=5 - paper.night))


# Validators


@quirk
def section_dated_by_its_template(paper):
    section = listing(paper.stories())
    section.headers["Last-Modified"] = f"{LONG_AGO:%a, %d %b %Y %H:%M:%S} GMT"
    paper.front(paper.stories(first=60147000), more=link("/local/", "Local"))
    paper["/local/"] = lambda visit: (
        Reply(status=304) if "if-modified-since" in visit.headers else section
    )


@quirk
def error_page_sent_with_the_etag_of_the_story(paper):
    stories = paper.stories()
    paper.front(stories)
    error = page("Database Error", "<h1>Error establishing a database connection</h1>")
    for piece in stories:
        reply = replace(error if paper.night == 2 else piece.page(), headers={"ETag": '"v1"'})
        paper[piece.path] = lambda visit, reply=reply: (
            Reply(status=304) if "if-none-match" in visit.headers else reply
        )


# Canonical links


@quirk
def story_cloned_with_its_canonical(paper):
    stories = paper.stories("/news/ferry-{n}.html")
    paper.front(stories)
    for piece in stories:
        named = stories[-1] if piece.number % 5 == 4 else piece
        paper[piece.path] = piece.page(head=canonical(paper.url(named.path)))


@quirk
def canonicals_name_the_staging_server(paper):
    stories = paper.stories()
    paper.front(stories, feed="/rss")
    paper["/rss"] = paper.feed(stories)
    for piece in stories:
        paper[piece.path] = piece.page(head=canonical(f"https://staging.example{piece.path}"))


# Parameters


@quirk
def id_named_like_a_session_with_the_latest_story_as_default(paper):
    stories = paper.stories("/article.php?sid={n}")
    paper.front(stories)
    paper["/article.php"] = stories[0].page()


@quirk
def links_carry_their_place_on_the_page(paper):
    stories = paper.stories()
    paper.front(
        replace(piece, path=f"{piece.path}?slot={place}&edition={paper.night}")
        for place, piece in enumerate(stories)
    )


# First answers


@quirk
def placeholder_until_the_embargo_ends(paper):
    stories = paper.stories()
    paper.front(stories, feed="/rss")
    paper["/rss"] = paper.feed(stories)
    text = (
        "<p>This article is under embargo and will appear here shortly. In the meantime, "
        "have a look at our front page or sign up for the morning newsletter.</p>"
    )
    if paper.night < 4:
        paper[stories[0].path] = page("Coming soon", f"<main><h1>Coming soon</h1>{text}</main>")


@quirk
def moved_permanently_to_the_home_page_until_it_is_up(paper):
    stories = paper.stories()
    paper.front(stories)
    if paper.night < 4:
        paper[stories[0].path] = redirect("/")
        paper[stories[1].path] = Reply(b"Gone", 410)


@quirk
def cache_answers_with_another_story(paper):
    stories = paper.stories()
    paper.front(stories, feed="/rss")
    paper["/rss"] = paper.feed(stories)
    for piece in stories:
        shown = stories[-1] if paper.night == 2 and piece is stories[0] else piece
        paper[piece.path] = shown.page(head=canonical(paper.url(shown.path)))


@quirk
def unknown_slug_is_redirected_to_a_similar_one(paper):
    stories = paper.stories("/news/ferry-fares-{n}/")
    paper.front(feed="/rss")
    paper["/rss"] = paper.feed(stories)
    if paper.night == 2:
        paper[stories[0].path] = redirect(stories[-1].path)


# Moved stories


@quirk
def story_moves_to_another_section_and_leaves_no_redirect(paper):
    stories = paper.stories("/breaking/ferry-{n}.html")
    for place, piece in enumerate(stories[PER_NIGHT:], PER_NIGHT):
        del paper.site.pages[piece.path]
        stories[place] = moved = replace(piece, path=piece.path.replace("breaking", "local"))
        update = b"<p>The council confirmed the figures later in the day.</p></article>"
        paper[moved.path] = Reply(piece.page().body.replace(b"</article>", update))
    paper.front(stories)


@quirk
def top_stories_take_turns_at_numbered_addresses(paper):
    start = NOW - timedelta(days=5)
    for night in range(1, paper.night + 1):
        when = start + timedelta(days=night)
        top = [paper.publish(10 * night + n, f"/news/top-story-{n}.html", when) for n in (1, 2)]
    top.append(paper.publish(3, "/news/top-story-3.html", start))
    paper.front(paper.stories(), more="".join(link(piece.path, piece.title) for piece in top))


# Listings


@quirk
def old_stories_pinned_to_every_page_of_a_section(paper):
    form = "/{when:%Y/%m/%d}/ferry-{n}.html"
    pinned, stories = paper.archive(4, form), paper.stories(form)
    paper.front(more=link("/local/", "Local"))
    for number, start in enumerate(range(0, len(stories), 2), 1):
        older = link(f"/local/page/{number + 1}/", "Older") * (start + 2 < len(stories))
        path = "/local/" if number == 1 else f"/local/page/{number}/"
        paper[path] = listing(pinned + stories[start : start + 2], more=older)


@quirk
def more_stories_behind_a_button(paper):
    stories = paper.stories()
    button = '<button class="load-more" data-url="/ajax/latest?offset={}">Load more</button>'
    paper.front(stories[:2], more=button.format(2))
    for start in range(2, len(stories), 2):
        teasers = "".join(link(piece.path, piece.title) for piece in stories[start : start + 2])
        more = button.format(start + 2) * (start + 2 < len(stories))
        paper[f"/ajax/latest?offset={start}"] = Reply((teasers + more).encode())


@quirk
def feed_links_pass_through_a_counter(paper):
    stories = paper.stories()
    counted = [replace(p, path=f"/click?item={p.number}&issue={paper.night}") for p in stories]
    for piece, counter in zip(stories, counted, strict=True):
        paper[counter.path] = redirect(piece.path, 302)
    paper.front(stories[:2], feed="/rss")
    paper["/rss"] = paper.feed(counted)


# Pages that are no story


@quirk
def service_pages_show_the_date_of_today(paper):
    services = {
        "/advertise-with-the-courier": "Advertise with us",
        "/staff/maren-tolliver-1042.html": "Maren Tolliver",
        "/how-to-send-us-a-letter": "How to send us a letter",
    }
    masthead = (
        f'<header><a href="/">Courier</a> <span class="date">{NOW:%A %d %B %Y}</span></header>'
    )
    for path, title in services.items():
        paper[path] = page(title, f"{masthead}<main><h1>{title}</h1>{prose(path, 3)}</main>")
    footer = "".join(link(path, title) for path, title in services.items())
    paper.front(paper.stories(), more=f"<footer>{footer}</footer>")


@quirk
def print_and_send_pages_for_every_story(paper):
    stories = paper.stories()
    paper.front(stories)
    form = '<form method="post"><label>Your friend\'s address <input name="to"></label></form>'
    for piece in stories:
        printed, sent = f"/druck/{piece.number}.html", f"/recommend/{piece.number}.html"
        paper[piece.path] = piece.page(more=link(printed, "Print") + link(sent, "Send to a friend"))
        paper[printed] = story(piece.key, when=piece.when, more="<p>Printed from the Courier</p>")
        title = f"Send to a friend: {piece.title}"
        paper[sent] = page(title, f"<h1>{title}</h1>{prose(piece.key, 1)}{form}")
