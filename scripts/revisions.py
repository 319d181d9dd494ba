"""Print how well a second download is told from a revision, on a corpus's real pages.

    python scripts/revisions.py CORPUS [--every N] [--half first|second] [--show]

Each story gets six slots: between its paragraphs, at the end of one, below its headline and its
text, and elsewhere on the page. Two downloads fill them with different adverts, teasers of the
corpus's other stories, counters, relative times and comments, or leave them empty. They must be
the same story. A third also has one word or figure of the body changed, and must be a revision.
The sites are split in two, so that rules can be made on the first half and tried on the second.
"""

import argparse
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from html import escape
from pathlib import Path
from random import Random
from statistics import mean, median
from typing import NamedTuple

from corpus import labelled_pages
from selectolax.lexbor import LexborNode

from newscrawl.compression import as_dictionary, compress
from newscrawl.extraction.article import PageReading, extract_story
from newscrawl.extraction.changes import Change, compare
from newscrawl.records import Page
from newscrawl.urls.clean import host_of

FIRST, LATER = "2026-03-02T08:00:00+00:00", "2026-03-02T20:30:00+00:00"
SLOT = re.compile(r"\[\[(block|inline) (\d+)\]\]")
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}")
TAG = re.compile(r"<[^<>]*>")
SCRIPT = re.compile(r"<(script|title)\b.*?</\1>", re.DOTALL)
FIGURE = re.compile(r"\d+")
CONTEXT = 12  # characters on each side of a word, by which it is found in the HTML

ADVERTS = (
    "Sleep better tonight on a mattress that more than {n} people have tried and loved.",
    "Homeowners born before 1975 could save {n} a year on their energy bills with this one change.",
    "Fly to Lisbon this spring from {n} euros, with a cabin bag and your choice of seat included.",
    "Our award-winning savings account pays interest monthly, and opening one takes five minutes.",
    "The new electric saloon has arrived. Book a test drive today and charge free for a year.",
    "Jetzt wechseln und bis zu {n} Euro im Jahr bei der Kfz-Versicherung sparen.",
    "新春特惠，全场家电满{n}元立减三百，数量有限，先到先得，欢迎到店选购。",
)
BLOCKS = (
    '<div class="ad-slot"><span>Advertisement</span><p>{advert}</p></div>',
    '<div class="{name}"><a href="{shop}"><img src="/{n}.jpg"></a><p>{advert}</p></div>',
    '<div><p>{advert}</p><a href="{shop}">Find out how</a></div>',
    '<p><a href="{shop}">{advert}</a></p>',
    '<p>{advert} <a href="{shop}">Learn more</a></p>',
    "<p><em>Sponsored: {advert}</em></p>",
    '<div class="{name}">{advert}</div>',
    '<aside class="related"><h3><a href="{link}">{headline}</a></h3><p>{lead}</p></aside>',
    '<div class="{name}"><h4><a href="{link}">{headline}</a></h4><p>{lead}</p></div>',
    '<div><a href="{link}"><b>{headline}</b></a><br>{lead}</div>',
    '<a href="{link}"><h2>{headline}</h2><p>{lead}</p></a>',
    '<h3><a href="{link}">{headline}</a></h3><p>{lead}</p>',
    '<p>{lead} <a href="{link}">More</a></p>',
    '<p><strong>Read also:</strong> <a href="{link}">{headline}</a></p>',
    '<p><a href="{link}">{headline}</a></p>',
    '<ul><li><a href="{link}">{headline}</a> {ago}</li><li><a href="/">{lead}</a></li></ul>',
    '<article><h2><a href="{link}">{headline}</a></h2><time datetime="{time}">{ago}</time>'
    "<span>By {person}</span><p>{lead}</p></article>",
    '<div class="comments"><div><b>{person}</b> <time>{ago}</time><p>{lead}</p></div></div>',
    "<p>{counter}</p>",
    '<div class="{name}">{counter} · {ago}</div>',
    "<div><span>{n}</span></div>",
    "<p>Updated {ago}</p>",
    "<div>{ago}</div>",
)
INLINES = (" <span>{counter}</span>", " <small>({ago})</small>", " <span><b>{n}</b> views</span>")
COUNTERS = (
    "{n} views",
    "{n} comments",
    "Shared {n} times",
    "{n} people are reading this",
    "{n} Kommentare",
    "阅读 {n}",
)
AGO = ("{n} hours ago", "{n} minutes ago", "vor {n} Stunden", "il y a {n} heures", "{n}小时前")
PEOPLE = ("Mara Quill", "Ivo Brandt", "Lena Okafor", "Tomas Reyes", "Priya Nair", "Hugo Lindqvist")


class Teaser(NamedTuple):
    site: str
    headline: str
    lead: str


def page_of(url: str, html: str, fetched: str) -> Page:
    return Page(
        url=url,
        final_url=url,
        story_url=url,
        site=host_of(url),
        status=200,
        headers={"content-type": "text/html; charset=utf-8"},
        fetched=fetched,
        content=html.encode(errors="replace"),
    )


def with_slots(read: PageReading, random: Random) -> str:
    """The page's HTML, with a mark wherever something rotates."""
    blocks, tree = read.document.blocks, read.document.tree

    def nodes(places: list[int]) -> list[LexborNode]:
        elements = (blocks[place].element for place in places)
        return [one.node for one in elements if one.tag not in ("body", "html", "td", "th", "li")]

    story, anywhere = nodes(read.body.blocks), nodes(list(range(len(blocks))))
    headline = nodes([] if read.metadata.headline is None else [read.metadata.headline])
    for number, choice in enumerate((story, story, story[-1:], headline, anywhere)):
        if choice:
            random.choice(choice).insert_after(f"[[block {number}]]")
    if paragraphs := [node for node in story if node.tag == "p"]:
        random.choice(paragraphs).insert_child("[[inline 5]]")
    return tree.html or ""


def filled(html: str, teasers: list[Teaser], layout: str, random: Random) -> str:
    """`layout` seeds what stays from one download to the next: most slots keep their markup."""

    def fill(slot: re.Match[str]) -> str:
        lasting = Random(layout + slot[2])
        chooser = lasting if random.random() < 0.8 else random
        markup = chooser.choice(BLOCKS if slot[1] == "block" else INLINES)
        teaser, n = random.choice(teasers), random.randrange(2, 5000)
        text = markup.format(
            name="".join(lasting.choices("bcdfgkxz0123", k=6)),
            counter=lasting.choice(COUNTERS).format(n=n),
            ago=lasting.choice(AGO).format(n=random.randrange(2, 23)),
            advert=random.choice(ADVERTS).format(n=n),
            headline=escape(teaser.headline),
            lead=escape(teaser.lead),
            person=random.choice(PEOPLE),
            time=f"2026-03-01T{random.randrange(24):02}:10:00Z",
            link=f"/news/story-{n}",
            shop=f"https://shop.example/offer/{n}",
            n=n,
        )
        return text if random.random() < 0.85 else ""

    return SLOT.sub(fill, html)


def with_one_change(html: str, body: str, random: Random, *, in_markup: bool) -> str | None:
    """Change a word, or in one story of three a figure, wherever the page has that passage."""
    pattern = FIGURE if random.random() < 1 / 3 and FIGURE.search(body) else WORD
    shown = TAG.sub("<>", SCRIPT.sub("", html) if in_markup else html)
    words = list(pattern.finditer(body))
    for word in random.sample(words, min(len(words), 50)):
        before = body[max(word.start() - CONTEXT, 0) : word.start()].rpartition("\n")[2]
        after = body[word.end() : word.end() + CONTEXT].partition("\n")[0]
        other = str(int(word[0]) + 1) if pattern is FIGURE else random.choice(words)[0]
        passage = before + word[0] + after
        if other != word[0] and len(before + after) >= CONTEXT and passage in shown:
            return html.replace(passage, before + other + after)
    return None


def teasers_of(corpus: Path) -> Iterator[Teaser]:
    for label, _ in labelled_pages(corpus, "body"):
        leads = (text for text in label["body"].split("\n") if 80 < len(text) < 400)
        if label.get("title") and (lead := next(leads, None)):
            yield Teaser(host_of(label["url"] or ""), label["title"], lead)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how revisions are told from noise.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth page")
    parser.add_argument("--half", choices=("first", "second"), help="take only these sites")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--show", action="store_true", help="name each page that is misjudged")
    arguments = parser.parse_args()
    teasers = list(teasers_of(arguments.corpus))
    if not teasers:
        parser.error(f"{arguments.corpus} has no labelled pages")

    counts: dict[str, Counter[str]] = {"first": Counter(), "second": Counter()}
    sizes = []
    for number, (label, html) in enumerate(labelled_pages(arguments.corpus, "url")):
        url, seed = label["url"], arguments.seed + label["id"]
        half = "second" if zlib.crc32(host_of(url).encode()) % 2 else "first"
        if number % arguments.every or arguments.half not in (None, half):
            continue
        reads: list[PageReading] = []
        article = extract_story([page_of(url, html, FIRST)], None, reads.append).article
        if not article.is_article:
            continue
        random = Random(seed)
        html = with_slots(reads[0], random)
        others = [teaser for teaser in teasers if teaser.site != host_of(url)]
        old = page_of(url, filled(html, others, seed, random), FIRST)
        trials = [("unchanged", html, Change.SAME)]
        if changed := with_one_change(
            html, article.body, random, in_markup=bool(reads[0].body.blocks)
        ):
            trials.append(("changed", changed, Change.REVISED))
        for name, text, expected in trials:
            new = page_of(url, filled(text, others, seed, random), LATER)
            found = compare([old], [new], None).change
            counts[half].update([name, f"{name} {found.name}"])
            if arguments.show and found is not expected:
                print(label["id"], name, found.name)
        if changed:
            against = compress(new.content, as_dictionary(old.content))
            sizes.append((len(new.content), len(compress(new.content)), len(against)))

    print("| sites | unchanged | not judged so | changed | judged a revision |")
    print("| --- | --- | --- | --- | --- |")
    for half, count in counts.items():
        if count["changed"]:
            wrong, noticed = count["unchanged"] - count["unchanged SAME"], count["changed REVISED"]
            print(
                f"| {half} half | {count['unchanged']} | {wrong} ({wrong / count['unchanged']:.2%})"
                f" | {count['changed']} | {noticed} ({noticed / count['changed']:.2%}) |"
            )
    names = ("as served", "compressed alone", "compressed against the page before")
    for name, column in zip(names, zip(*sizes, strict=True), strict=False):
        print(f"Bytes of a revision {name}: median {median(column):,.0f}, mean {mean(column):,.0f}")


if __name__ == "__main__":
    main()
