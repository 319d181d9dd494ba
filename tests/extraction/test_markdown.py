import json
import random
from html import escape

import pytest
from markdown_it import MarkdownIt

from newscrawl.extraction.article import extract, extract_story, with_body
from newscrawl.extraction.document import Document
from newscrawl.extraction.markdown.addresses import Addresses
from newscrawl.extraction.markdown.passages import passages_of
from newscrawl.extraction.markdown.writer import markup_of
from newscrawl.extraction.render import paragraphs_of
from newscrawl.records import Article, Page
from newscrawl.settings import Rule
from newscrawl.sites.site import Site, Template

URL = "https://news.example/2024/ferry.html"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TITLE = "The harbour ferry returns after a long winter"
PROSE = [
    f"The council voted on day {n} to bring back the harbour ferry, which had lain idle since "
    "the storms, and residents said that they would use it every morning."
    for n in range(6)
]


def rendered(html):
    document = Document(f"<body><div><p>A</p>{html}<p>Z</p></div>")
    passages = passages_of(document, range(len(document.blocks)), Addresses(document, URL))
    body = "\n\n".join(paragraphs_of(document.blocks))
    return body, markup_of(body, passages)


def page_with(story, head=""):
    return f"<head><title>{TITLE}</title>{head}</head><body><article><h1>{TITLE}</h1>{story}"


def stored(html, url=URL, part=1):
    fetched = "2024-05-01T00:00:00+00:00"
    addresses = {"url": url, "final_url": url, "story_url": URL}
    return Page(
        **addresses,
        site="n",
        status=200,
        headers={},
        fetched=fetched,
        content=html.encode(),
        part=part,
    )


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>Fares #</h2>", r"## Fares \#"),
        ("<p>a <b>bold <i>both</i></b>, <em> it </em>b</p>", "a **bold** ***both***, *it* b"),
        ("<p>他说<b>“好”</b>就走</p>", "他说“**好**”就走"),
        ("<p>run <code>a*`b</code></p>", "run `` a*`b ``"),
        ("<pre>x = 1\n\n  ```</pre>", "````\nx = 1\n\n  ```\n````"),
        (
            "<ol start=9><li>a<ul><li>b<li>c</ul><li><p>d<p>e</ol>",
            "9. a\n   - b\n   - c\n10. d\n\n    e",
        ),
        ("<blockquote><p>a<ul><li>b</ul></blockquote>", "> a\n>\n> - b"),
        (
            "<table><tr><th><th>x|y<th>z<tr><td rowspan=2>a<td>1<td>2<tr><td>3<td>4</table>",
            "|  | x\\|y | z |\n| --- | --- | --- |\n| a | 1 | 2 |\n|  | 3 | 4 |",
        ),
        ("<p>Go!<a href='../a (1)'>on</a></p>", r"Go\![on](https://news.example/a%20\(1\))"),
        ("<p><a href='javascript:x()'>a</a> <a href='mailto:a@b'>b</a> <a href=#n>c</a>", "a b c"),
        ("<p>1. &lt;b&gt; &amp;amp; R&amp;D a_b</p>", r"1\. \<b> \&amp; R&D a_b"),
    ],
)
def test_structure(html, markdown):
    assert rendered(html)[1]["markdown"] == f"A\n\n{markdown}\n\nZ"


@pytest.mark.parametrize(
    ("html", "images"),
    [
        (
            "<figure><img src=a.jpg><figcaption>The quay</figcaption></figure>",
            [("a.jpg", "The quay")],
        ),
        ("<img src='data:,' width=1 data-src=a.jpg alt='The quay'>", [("a.jpg", "The quay")]),
        ("<img src=s.jpg srcset='s.jpg 300w, w_9,h_6.jpg 900w'>", [("w_9,h_6.jpg", None)]),
        ("<picture><source srcset='a.webp, b.webp 2x'><img></picture>", [("b.webp", None)]),
        ("<img src=blank.gif><noscript><img src=a.jpg></noscript>", [("a.jpg", None)]),
        ("<p><img data-src=a.jpg><noscript><img src=a2.jpg></noscript>", [("a.jpg", None)]),
        ("<img src=t.gif width=1 height=1><img src=a.png width=16><img class=emoji src=b.png>", []),
        ("<img src=/icons/mail.png><img src='javascript:x()'><img src='file:///a.jpg'>", []),
        ("<img src=pixel.gif><img src=new-pixel.jpg>", [("new-pixel.jpg", None)]),
        ("<div class=related><img src=a.jpg></div>", []),
    ],
)
def test_images(html, images):
    base = "https://news.example/2024/"
    assert rendered(html)[1]["images"] == [{"url": base + n, "caption": c} for n, c in images]


TEXTS = [
    *"\\`*_[]()<>!#|~&-+=:.\"'“。$ \t\n\xa0\u200b",
    *("word", "é", "字", "1", "1. ", "2) ", "- ", "---", "===", "```", "~~", "**", "&amp;", "amp;"),
    *("<script>x</script>", "<img src=x>", "<!--", "[a](javascript:x)", "[a]: b", "<http://a.b>"),
]
INLINE = ["b", "i", "code", "span", "a href='/a_(b)|`&copy;'", "a href=/b", "a href='data:,'"]
BOXES = ["p", "h3", "blockquote", "pre", "ul", "ol start=7", "ol", "table", "div"]


def random_line(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 4)):
        if depth < 3 and rng.random() < 0.4:
            tag = rng.choice(INLINE)
            parts.append(f"<{tag}>{random_line(rng, depth + 1)}</{tag.split()[0]}>")
        else:
            parts.append(escape("".join(rng.choices(TEXTS, k=rng.randint(1, 3)))))
    return "".join(parts)


def random_box(rng, depth=0):
    tag, count = rng.choice(BOXES), range(rng.randint(1, 3))
    if tag == "table":
        inner = "".join(f"<tr><td>{random_line(rng)}<td>{random_line(rng)}" for _ in count)
    elif depth < 3 and tag[:2] in ("ul", "ol"):
        inner = "".join(f"<li>{random_line(rng)}{random_box(rng, depth + 1)}</li>" for _ in count)
    elif depth < 3 and tag in ("blockquote", "div"):
        image = f"<img src={rng.random()}.jpg alt='{escape(''.join(rng.choices(TEXTS, k=4)))}'>"
        inner = image.join(random_box(rng, depth + 1) for _ in count)
    else:
        inner = random_line(rng)
    return f"<{tag}>{inner}</{tag.split()[0]}>"


def test_a_parser_reads_the_words_of_the_body_and_no_html():
    rng = random.Random(15)
    for _ in range(200):
        html = random_box(rng) + random_box(rng)
        body, markup = rendered(html)
        words, addresses = [], []
        for token in PARSER.parse(markup["markdown"]):
            assert token.type not in ("html_block", "code_block", "hr"), html
            parts = token.children or []
            assert not any(part.type == "html_inline" for part in parts), html
            texts = (part.content for part in parts if part.type in ("text", "code_inline"))
            words += (token.content if token.type == "fence" else "".join(texts)).split()
            addresses += filter(None, (p.attrs.get("href") or p.attrs.get("src") for p in parts))
        assert words == body.split(), html
        listed = {PARSER.normalizeLink(item["url"]) for item in markup["links"] + markup["images"]}
        assert set(addresses) == listed, html
        assert all(url.startswith("https://news.example/") for url in listed)


def test_only_the_storys_own_links_and_images_are_listed():
    story = (
        "<div class=author><img src=/me.jpg></div><figure><img src=lead.jpg></figure>"
        f"<div class=story><p>{PROSE[0]} <a href=plan>The plan</a> is out.</p>"
        f"{paragraphs(PROSE[1:])}</div></article><footer><img src=/f.jpg><a href=/about>About</a>"
    )
    article = extract(page_with(story, "<base href='https://cdn.example/x/'>"), URL)
    assert article.links == [{"url": "https://cdn.example/x/plan", "text": "The plan"}]
    assert article.images == [{"url": "https://cdn.example/x/lead.jpg", "caption": None}]
    assert extract(page_with(story)).links == []


def test_each_part_of_a_story_keeps_its_markup_and_its_base():
    first = page_with(paragraphs(PROSE[:3]))
    second = page_with(paragraphs([PROSE[0], f"{PROSE[3]} See <a href=map>it</a>.", *PROSE[4:]]))
    pages = [stored(first), stored(second, "https://news.example/2/", 2)]
    linked = f"{PROSE[3]} See [it](https://news.example/2/map)."
    markdown = extract_story(pages, None).article.markdown
    assert markdown.split("\n\n") == [*PROSE[:3], linked, *PROSE[4:]]


BODY = f"<h2>Fares</h2><img src=/a.jpg>{paragraphs(PROSE)}<p>See <a href=/map>the map</a>.</p>"
MARKDOWN = "\n\n".join(
    [
        "## Fares",
        "![](https://news.example/a.jpg)",
        *PROSE,
        "See [the map](https://news.example/map).",
    ]
)


def test_a_body_in_a_script():
    data = json.dumps({"title": TITLE, "body": BODY}).replace("<", "\\u003c")
    assert extract(page_with(f"<script>window.data = {data}</script>"), URL).markdown == MARKDOWN


@pytest.mark.parametrize("rule", [Rule(css="aside"), Rule(regex="<aside>(.*)</aside>")])
def test_a_body_from_a_template(rule):
    site = Site("n", (), templates=(Template(rules={"body": rule}),))
    page = stored(page_with(f"<p>Other text.</p><aside>{BODY}</aside>"))
    assert extract_story([page], site).article.markdown == MARKDOWN


def test_a_body_from_a_parser():
    body = "\n".join(["Fares", *PROSE, "See the map.", "# <b>Ours"])
    article = with_body(Article(), body, [stored(page_with(BODY))])
    assert article.markdown == f"{MARKDOWN}\n\n\\# \\<b>Ours"


@pytest.mark.parametrize(
    ("head", "foot", "tags"),
    [
        ("<meta property=article:tag content=Ferry><meta name=keywords content=a>", "", ["Ferry"]),
        ("<meta name=keywords content='Ferry, ferry,type:story, Fares'>", "", ["Ferry", "Fares"]),
        ("<meta name=keywords content='渡轮 票价'>", "", ["渡轮", "票价"]),
        ("", "<p><a rel='category tag' href=/n>News</a> <a rel=tag href=/f>Ferry</a>", ["Ferry"]),
    ],
)
def test_tags(head, foot, tags):
    assert extract(page_with(paragraphs(PROSE) + foot, head), URL).tags == tags
