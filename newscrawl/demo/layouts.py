"""The HTML of the simulated outlets, in four unlike layouts."""

import json
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from newscrawl.demo.model import Layout, Story, Style
from newscrawl.demo.writing import language


class Markup(NamedTuple):
    frame: str
    story: str
    paragraph: str = "<p>{}</p>"


LAYOUTS: dict[Layout, Markup] = {
    "semantic": Markup(
        '<header><a class="logo" href="/">{name}</a><nav>{menu}</nav></header>\n'
        "<main>{content}</main>\n<aside>{sidebar}</aside>\n<footer>{footer}</footer>",
        '<article><h1>{title}</h1><p class="byline">{byline}</p><p class="date">{date}</p>'
        '<p class="credit">{source}</p>\n<div class="story-body">{text}</div>{pager}</article>\n'
        '<section class="related">{related}</section>',
    ),
    "portal": Markup(
        '<div class="top"><a href="/">{name}</a></div><div class="nav">{menu}</div>\n'
        '<div class="w1000"><div class="left">{content}</div>\n'
        '<div class="right">{sidebar}</div></div>\n<div class="foot">{footer}</div>',
        '<h1 class="main-title">{title}</h1><div class="info"><span>{date}</span> '
        '<span>{source}</span> <span>{byline}</span></div>\n<div id="artibody">{text}</div>'
        '{pager}\n<div class="xgyd">{related}</div>',
    ),
    "table": Markup(
        '<table width="980"><tr><td colspan="2"><a href="/"><b>{name}</b></a>{menu}</td></tr>\n'
        '<tr><td width="220">{sidebar}</td>\n<td>{content}</td></tr>\n'
        '<tr><td colspan="2"><small>{footer}</small></td></tr></table>',
        '<h2>{title}</h2><div><font size="2">{date}</font></div><div><i>{byline}</i></div>'
        '<div>{source}</div>\n<div class="txt">{text}</div>{pager}\n<div>{related}</div>',
        "{}<br><br>",
    ),
    "blog": Markup(
        '<div id="masthead"><p class="site-title"><a href="/">{name}</a></p>{menu}</div>\n'
        '<div id="primary">{content}</div>\n<div id="secondary" class="widget-area">{sidebar}'
        '</div>\n<div id="colophon">{footer}</div>',
        '<div class="post hentry"><h1 class="entry-title">{title}</h1><div class="entry-meta">'
        '<span class="posted-on">{date}</span> <span class="author">{byline}</span> '
        '<span class="source">{source}</span></div>\n<div class="entry-content">{text}</div>'
        '{pager}</div>\n<div class="related-posts">{related}</div>',
    ),
}


def link(href: str, text: str) -> str:
    return f'<a href="{escape(href)}">{escape(text)}</a>'


def bullets(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>"


def document(style: Style, title: str, head: str, **parts: str) -> str:
    """A whole page. `parts` fill the layout's frame."""
    charset = f'<meta charset="{style.declared}">' if style.declared else ""
    return (
        f'<!doctype html>\n<html lang="{style.language}"><head>{charset}'
        f"<title>{escape(title)}</title>\n{head}"
        '<link rel="stylesheet" href="/static/site.css"></head>\n'
        f"<body>{LAYOUTS[style.layout].frame.format(**parts)}</body></html>"
    )


def story_metadata(style: Style, story: Story, outlet: str) -> str:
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


def story_content(style: Style, story: Story, part: int, related: Iterable[str]) -> str:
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
