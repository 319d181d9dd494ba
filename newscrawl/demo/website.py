"""An outlet's web site in one of four layouts: its stories, and the pages that are not news."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from html import escape
from itertools import groupby
from typing import NamedTuple

from newscrawl.demo import listings
from newscrawl.demo.listings import Entry
from newscrawl.demo.outlet import SECTIONS, Layout, Outlet, Story, Style, Writer, language
from newscrawl.demo.server import Reply, Visit, not_found, redirect

DISALLOWED = ("/members/", "/print/")
PAGE_SIZE = 5
TAGS = ("transport", "housing", "schools", "health", "council", "weather", "harbour", "markets")
_FEED_PATHS = {"rss": "/rss.xml", "atom": "/feed/", "rdf": "/index.rdf", "json": "/feed.json"}
_TRACKING = re.compile(r"[?&](utm_\w+|spm|fbclid|gclid|_zbs_baidu_news)(=[^&]*)?")


class LayoutTemplates(NamedTuple):
    frame: str
    story: str
    paragraph: str = "<p>{}</p>"


LAYOUTS: dict[Layout, LayoutTemplates] = {
    "semantic": LayoutTemplates(
        '<header><a class="logo" href="/">{name}</a><nav>{menu}</nav></header>\n'
        "<main>{content}</main>\n<aside>{sidebar}</aside>\n<footer>{footer}</footer>",
        '<article><h1>{title}</h1><p class="byline">{byline}</p><p class="date">{date}</p>'
        '<p class="credit">{source}</p>\n<div class="story-body">{text}</div>{pager}</article>\n'
        '<section class="related">{related}</section>',
    ),
    "portal": LayoutTemplates(
        '<div class="top"><a href="/">{name}</a></div><div class="nav">{menu}</div>\n'
        '<div class="w1000"><div class="left">{content}</div>\n'
        '<div class="right">{sidebar}</div></div>\n<div class="foot">{footer}</div>',
        '<h1 class="main-title">{title}</h1><div class="info"><span>{date}</span> '
        '<span>{source}</span> <span>{byline}</span></div>\n<div id="artibody">{text}</div>'
        '{pager}\n<div class="xgyd">{related}</div>',
    ),
    "table": LayoutTemplates(
        '<table width="980"><tr><td colspan="2"><a href="/"><b>{name}</b></a>{menu}</td></tr>\n'
        '<tr><td width="220">{sidebar}</td>\n<td>{content}</td></tr>\n'
        '<tr><td colspan="2"><small>{footer}</small></td></tr></table>',
        '<h2>{title}</h2><div><font size="2">{date}</font></div><div><i>{byline}</i></div>'
        '<div>{source}</div>\n<div class="txt">{text}</div>{pager}\n<div>{related}</div>',
        "{}<br><br>",
    ),
    "blog": LayoutTemplates(
        '<div id="masthead"><p class="site-title"><a href="/">{name}</a></p>{menu}</div>\n'
        '<div id="primary">{content}</div>\n<div id="secondary" class="widget-area">{sidebar}'
        '</div>\n<div id="colophon">{footer}</div>',
        '<div class="post hentry"><h1 class="entry-title">{title}</h1><div class="entry-meta">'
        '<span class="posted-on">{date}</span> <span class="author">{byline}</span> '
        '<span class="source">{source}</span></div>\n<div class="entry-content">{text}</div>'
        '{pager}</div>\n<div class="related-posts">{related}</div>',
    ),
}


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
            _story_content(outlet.style, story, part, related),
            _story_metadata(outlet.style, story, outlet.masthead),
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
        writer = Writer(style.language, outlet.seed)
        listed = outlet.listed()
        popular = [link(story.target, story.title) for story in listed[1:3] + listed[-1:]]
        popular += [
            link("/members/90417.html", writer.write("title")),
            link(f"{self._elsewhere}/offers/71503.html", writer.write("title")),
        ]
        footer = [
            link("/about/", labels.about),
            link("/contact/", "Contact"),
            link("/privacy/", "Privacy"),
            link("/search?q=a", labels.search),
            link(f"/calendar/{date.today():%Y/%m}/", labels.calendar),
        ]
        html = _document(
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


def link(href: str, text: str) -> str:
    return f'<a href="{escape(href)}">{escape(text)}</a>'


def bullets(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>"


def _document(style: Style, title: str, head: str, **parts: str) -> str:
    """A whole page. `parts` fill the layout's frame."""
    charset = f'<meta charset="{style.declared}">' if style.declared else ""
    return (
        f'<!doctype html>\n<html lang="{style.language}"><head>{charset}'
        f"<title>{escape(title)}</title>\n{head}"
        '<link rel="stylesheet" href="/static/site.css"></head>\n'
        f"<body>{LAYOUTS[style.layout].frame.format(**parts)}</body></html>"
    )


def _story_metadata(style: Style, story: Story, outlet: str) -> str:
    if style.dates == "json-ld":
        data = {
            "@context": "https://schema.org",
            "@type": "NewsArticle",
            "headline": story.title,
            "datePublished": story.published.isoformat(),
            "author": [{"@type": "Person", "name": name} for name in story.authors],
            "publisher": {"@type": "Organization", "name": outlet},
        }
        return f'<script type="application/ld+json">{json.dumps(data)}</script>'
    if style.dates == "meta":
        return (
            '<meta property="og:type" content="article">'
            f'<meta property="og:title" content="{escape(story.title)}">'
            f'<meta property="og:site_name" content="{escape(outlet)}">'
            f'<meta property="article:published_time" content="{story.published.isoformat()}">'
        )
    return ""


def _story_content(style: Style, story: Story, part: int, related: Iterable[str]) -> str:
    words, markup = language(style.language), LAYOUTS[style.layout]
    labels = words.labels
    date = "" if style.dates == "none" else words.date(story.published)
    if style.dates == "time":
        date = f'<time datetime="{story.published.isoformat()}">{date}</time>'
    return markup.story.format(
        title=escape(story.title),
        date=date,
        byline=f"{labels.by}{words.space}{', '.join(story.authors)}",
        source=f"{labels.source}{words.space}{escape(story.source)}",
        text="\n".join(markup.paragraph.format(escape(p)) for p in story.part_paragraphs(part)),
        pager=_part_pager(story, part, labels.next_page),
        related=f"<h3>{labels.related}</h3>{bullets(related)}",
    )


def _part_pager(story: Story, part: int, next_page: str) -> str:
    if story.parts == 1:
        return ""
    links = [
        f"<span>{other}</span>" if other == part else link(story.part_target(other), str(other))
        for other in range(1, story.parts + 1)
    ]
    if part < story.parts:
        links.append(link(story.part_target(part + 1), next_page))
    return f'<div class="pages">{" ".join(links)}</div>'


def _tag(story: Story) -> str:
    return TAGS[story.number % len(TAGS)]
