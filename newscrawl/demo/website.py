"""An outlet's web site: its stories, and all the pages around them that are not news."""

import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from html import escape
from itertools import groupby

from newscrawl.demo import layouts, listings
from newscrawl.demo.layouts import bullets, link
from newscrawl.demo.listings import Entry
from newscrawl.demo.model import SECTIONS, Story
from newscrawl.demo.outlet import Outlet
from newscrawl.demo.server import Reply, Visit, not_found, redirect
from newscrawl.demo.writing import Writer, language

DISALLOWED = ("/members/", "/print/")
PAGE_SIZE = 5
TAGS = ("transport", "housing", "schools", "health", "council", "weather", "harbour", "markets")
_FEED_PATHS = {"rss": "/rss.xml", "atom": "/feed/", "rdf": "/index.rdf", "json": "/feed.json"}
_TRACKING = re.compile(r"[?&](utm_\w+|spm|fbclid|gclid|_zbs_baidu_news)(=[^&]*)?")


class Website:
    """Answers for one outlet. `elsewhere` is an advertiser, outside every whitelist."""

    def __init__(self, outlet: Outlet, elsewhere: str) -> None:
        self._outlet = outlet
        self._elsewhere = elsewhere
        self._words = language(outlet.style.language)

    def respond(self, visit: Visit) -> Reply:
        reply = self._route(visit, _TRACKING.sub("", visit.target))
        if reply.status != 200 or not self._outlet.style.etags:
            return reply
        return conditional(visit, reply)

    def _route(self, visit: Visit, target: str) -> Reply:
        outlet, style, labels = self._outlet, self._outlet.style, self._words.labels
        if target in outlet.pages:
            return self._story(*outlet.pages[target])
        if style.feed and target == _FEED_PATHS[style.feed]:
            return listings.feed(style.feed, outlet.masthead, outlet.url, self._feed_entries())
        match visit.path.strip("/").split("/"):
            case [""]:
                return self._hub(target, labels.home, outlet.listed()[:6])
            case ["robots.txt"]:
                return self._robots()
            case [name] if name.startswith("sitemap") and style.sitemap:
                return self._sitemap(name)
            case [section, *_] if section in SECTIONS:
                return self._section(target, section)
            case ["tag", tag] if tag in TAGS:
                tagged = [story for story in outlet.listed() if _tag(story) == tag]
                return self._hub(target, tag, tagged[:PAGE_SIZE])
            case ["calendar", year, month] if year.isdecimal() and month.isdecimal():
                return self._calendar(target, int(year), int(month))
            case ["search"]:
                more = link(f"/search?q={visit.query.get('q', '')}a", labels.search)
                return self._hub(target, labels.search, [], more)
            case ["about" | "privacy" | "contact" as name]:
                text = Writer(style.language, f"{outlet.seed} {name}").paragraphs(3)
                title = labels.about if name == "about" else name.title()
                return self._page(target, title, f"<h1>{title}</h1><p>{'</p><p>'.join(text)}</p>")
            case ["go", number]:
                urls = [story.url for story in outlet.stories if str(story.number) == number]
                return redirect(urls[0], 302) if urls else not_found()
        return not_found()

    def _robots(self) -> Reply:
        lines = ["User-agent: *", *(f"Disallow: {prefix}" for prefix in DISALLOWED)]
        if self._outlet.style.sitemap:
            lines.append(f"Sitemap: {self._outlet.origin}/sitemap.xml")
        return Reply("\n".join([*lines, ""]).encode(), content_type="text/plain")

    def _feed_entries(self) -> list[Entry]:
        outlet = self._outlet
        stories = outlet.listed()[:4] + [s for s in outlet.stories if s.route == "feed"][-99:]
        stories.sort(key=lambda story: story.number, reverse=True)
        return [
            Entry(
                f"{outlet.origin}/go/{story.number}"
                if outlet.style.feed_redirects
                else outlet.origin + self._tracked(story, "feed"),
                story.published,
                story.title,
            )
            for story in stories
        ]

    def _sitemap(self, name: str) -> Reply:
        outlet, kind = self._outlet, self._outlet.style.sitemap
        # Sitemaps lag behind: the section pages alone lead to half of the listed stories.
        entries = [
            Entry(story.url, story.published, story.title)
            for story in outlet.stories
            if story.route == "sitemap" or (story.route == "section" and story.number % 2)
        ]
        if kind == "news":
            return listings.news_sitemap(entries)
        if kind == "plain":
            pages = [Entry(f"{outlet.origin}/{page}/") for page in (*SECTIONS, "about")]
            return listings.sitemap(pages + entries)
        suffix = ".xml.gz" if kind == "gzip" else ".xml"
        months = {
            f"sitemap-{month}{suffix}": list(group)
            for month, group in groupby(entries, key=lambda entry: f"{entry.date:%Y-%m}")
        }
        if name == "sitemap.xml":
            return listings.sitemap_index(
                Entry(f"{outlet.origin}/{child}", group[-1].date) for child, group in months.items()
            )
        if name not in months:
            return not_found()
        reply = listings.sitemap(months[name])
        if kind == "gzip":
            return Reply(gzip.compress(reply.body, mtime=0), content_type="application/gzip")
        return reply

    def _section(self, target: str, section: str) -> Reply:
        stories = self._outlet.listed(section)
        targets = [f"/{section}/"] + [
            self._outlet.style.pager.format(section=section, page=page)
            for page in range(2, (len(stories) - 1) // PAGE_SIZE + 2)
        ]
        if target == f"/{section}":
            return redirect(targets[0])
        if target not in targets:
            return not_found()
        index = targets.index(target)
        pager = [link(other, str(page)) for page, other in enumerate(targets[: index + 3], 1)]
        pager += [link(other, self._words.labels.next_page) for other in targets[index + 1 :][:1]]
        return self._hub(
            target,
            self._words.sections[SECTIONS.index(section)],
            stories[index * PAGE_SIZE :][:PAGE_SIZE],
            f'<div class="pagination">{" ".join(pager)}</div>',
        )

    def _calendar(self, target: str, year: int, month: int) -> Reply:
        around = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
        links = [link(f"/calendar/{y}/{m + 1:02}/", f"{y}-{m + 1:02}") for y, m in around]
        return self._hub(target, self._words.labels.calendar, [], bullets(links))

    def _hub(self, target: str, title: str, stories: Sequence[Story], more: str = "") -> Reply:
        teasers = "\n".join(
            f'<div class="teaser"><h3>{link(self._tracked(story, target), story.title)}</h3>'
            f"<span>{self._words.date(story.published)}</span>"
            f"<p>{escape(story.paragraphs[0][:90])}…</p></div>"
            for story in stories
        )
        return self._page(target, title, f"<h1>{escape(title)}</h1>\n{teasers}\n{more}")

    def _story(self, story: Story, part: int) -> Reply:
        outlet, target = self._outlet, story.part_target(part)
        related = [link(self._tracked(other, target), other.title) for other in story.related]
        related += [
            link(f"/tag/{_tag(story)}/", _tag(story)),
            link(f"/print/{story.number}.html", "Print"),
            link(f"/files/{story.number}.pdf", "PDF"),
            link(f"/images/{story.number}.jpg", "JPG"),
        ]
        reply = self._page(
            target,
            story.title,
            layouts.story_content(outlet.style, story, part, related),
            layouts.story_metadata(outlet.style, story, outlet.masthead),
        )
        return replace(reply, story=outlet.origin + target)

    def _page(self, target: str, title: str, content: str, head: str = "") -> Reply:
        outlet, style, labels = self._outlet, self._outlet.style, self._words.labels
        if style.canonical != "none":
            canonical = outlet.origin + (target if style.canonical == "self" else "/")
            head += f'<link rel="canonical" href="{escape(canonical)}">'
        if style.feed:
            kind, href = listings.FEED_TYPES[style.feed], _FEED_PATHS[style.feed]
            head += f'<link rel="alternate" type="{kind}" href="{href}">'
        sections = zip(SECTIONS, self._words.sections, strict=True)
        menu = [link("/", labels.home), *(link(f"/{path}/", name) for path, name in sections)]
        bait = Writer(style.language, outlet.seed)
        listed = outlet.listed()
        popular = [link(story.target, story.title) for story in listed[1:3] + listed[-1:]]
        popular += [
            link("/members/90417.html", bait.write("title")),
            link(f"{self._elsewhere}/offers/71503.html", bait.write("title")),
        ]
        footer = [
            link("/about/", labels.about),
            link("/contact/", "Contact"),
            link("/privacy/", "Privacy"),
            link("/search?q=a", labels.search),
            link(f"/calendar/{date.today():%Y/%m}/", labels.calendar),
        ]
        html = layouts.document(
            style,
            f"{title} | {outlet.masthead}",
            head,
            name=outlet.masthead,
            menu=bullets(menu),
            content=content,
            sidebar=f"<h3>{labels.most_read}</h3>{bullets(popular)}",
            footer=f"{' | '.join(footer)}<p>© {outlet.masthead}. {labels.rights}</p>",
        )
        charset = f"; charset={style.declared}" if style.declared and style.etags else ""
        return Reply(html.encode(style.encoding, "xmlcharrefreplace"), 200, f"text/html{charset}")

    def _tracked(self, story: Story, referrer: str) -> str:
        """The story's address, with tracking parameters that differ from page to page."""
        tracking = self._outlet.style.tracking.format(value=zlib.crc32(referrer.encode()))
        return f"{story.target}{'&' if '?' in story.target else '?'}{tracking}"


def conditional(visit: Visit, reply: Reply) -> Reply:
    """The reply with an ETag, or 304 if the visitor has it already."""
    headers = {"ETag": f'"{zlib.crc32(reply.body):x}"'}
    if visit.headers.get("if-none-match") == headers["ETag"]:
        return Reply(status=304, headers=headers)
    return replace(reply, headers=reply.headers | headers)


def _tag(story: Story) -> str:
    return TAGS[story.number % len(TAGS)]
