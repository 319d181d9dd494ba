"""More pages to learn from: the corpus has few briefs and hardly any plain, small pages."""

from html import escape
from random import Random

import numpy as np

from newscrawl.extraction.document import Document

_STORY_WRAPPERS = (
    *(f"<{tag}>{{}}</{tag}>" for tag in ("article", "main", "div", "section", "aside", "form")),
    *(f'<div class="{name}">{{}}</div>' for name in ("content", "story", "x1", "main", "post")),
    "<main><article>{}</article></main>",
    "<table><tr><td>{}</td></tr></table>",
    "{}",
)
_TEXT_WRAPPERS = (
    *(f'<div class="{name}">{{}}</div>' for name in ("article-body", "text", "content", "c7")),
    *("<div>{}</div>", "{}", "{}", "{}"),
)
_INSERTS = (
    "<h2>{}</h2><ul><li>{}<li>{}<li>{}</ul>",
    "<ol><li>{}<li>{}<li>{}<li>{}</ol>",
    "<table><tr><th>{}<th>{}<tr><td>{}<td>{}</table>",
)
_DATELINES = (
    "Published 3 May 2021",
    "By Ana Reyes | 12 March 2020, 09:14",
    "By Tomas Lind and Mei Okafor",
    "2019-11-02 08:10",
    "Von Jana Roth, 04.07.2022, 17:30 Uhr",
    "Par Luc Morel, publié le 9 juin 2023 à 11h05",
    "Source: Harbour Wire. Updated June 5, 2022.",
    "17 августа 2021, 10:42",
)
_EASTERN_DATELINES = (
    "2021-06-15 08:10 来源：海港日报 作者：林舟",
    "2020年3月9日 10:15",
    "来源：江城晚报",
)
_CLUTTER_NAMES = (
    *("comments", "statement", "disclaimer", "consent", "cookie-notice", "sidebar", "related"),
    *("footer", "newsletter", "author-bio", "copyright", "promo", "paywall"),
)


def shortened(document: Document, story: np.ndarray, random: Random) -> str:
    """The same page with its story cut to a brief. This spoils the document."""
    chosen = story.nonzero()[0]
    sizes = np.cumsum([len(document.blocks[index].text) for index in chosen])
    keep = int(np.searchsorted(sizes, random.choice((120, 250, 500)))) + 1
    if keep < len(chosen):
        first, last = chosen[keep - 1] + 1, chosen[-1] + 1
        for element in document.elements:
            if first <= element.start and element.end <= last:
                element.node.remove(recursive=False)
    return document.tree.html or ""


def plain_page(lines: list[str], others: list[str], random: Random) -> tuple[str, str]:
    """Lay out some of a story's lines as a small hand-made site would: the page and its body.

    `others` are lines of other stories, which stand in for comments, teasers and notices.
    """
    eastern = max(lines[0]) > "\u3000"
    terse = random.choice((0, 0, 0.3, 0.9))
    headline, *rest = lines
    rest = rest[: random.choice((1, 1, 2, 2, 3, 4, 6, 9, 14))]
    rest = [_clipped(line, random) if random.random() < terse else line for line in rest]
    parts = [_story_part(line, random, last=line is rest[-1]) for line in rest]
    if random.random() < 0.3:
        at = random.randrange(len(parts))
        items = [_words(line, random.choice((6, 16, 30))) for line in random.sample(others, 4)]
        rest[at] += "\n" + "\n".join(items)
        parts[at] += random.choice(_INSERTS).format(*map(escape, items))
    elif random.random() < 0.2:
        at = random.randrange(len(parts))
        parts[at : at + 3] = [f"<div>{''.join(parts[at : at + 3])}</div>"]
    elif random.random() < 0.15:
        parts = [f"{escape(line)}<br><br>" for line in rest]
    head = f"<h1>{escape(_words(headline, 60))}</h1>"
    for dateline in random.sample(_EASTERN_DATELINES if eastern else _DATELINES, 2):
        if random.random() < 0.45:
            tag = random.choice(("p", "div", "span", 'p class="info"', 'p class="byline"', "time"))
            head += f"<div><{tag}>{dateline}</{tag.split()[0]}></div>"
    text = random.choice(_TEXT_WRAPPERS).format("".join(parts))
    inner, outer = (
        "".join(_clutter(others, random) for _ in range(random.choice(counts)))
        for counts in ((0, 0, 1), (0, 0, 1, 2, 3))
    )
    menu = " ".join(f'<a href="/">{escape(_words(line, 9))}</a>' for line in others[:5])
    top = random.choice(("", "<nav>{}</nav>", "<header>{}</header>", "<div>{}</div>")).format(menu)
    if random.random() < 0.15:
        top += _clutter(others, random)
    foot = random.choice(("", "<footer><p>{}</p></footer>", '<div class="footer">{}</div>'))
    foot = foot.format(random.choice(("© 2021 The Courier", escape(random.choice(others)))))
    story = random.choice(_STORY_WRAPPERS).format(head + text + inner)
    title = f"<title>{escape(_words(headline, 60))}</title>"
    return f"{title}<body>{top}{story}{outer}{foot}", "\n".join(rest)


def _clipped(line: str, random: Random) -> str:
    """A short sentence."""
    if max(line) > "\u3000":
        return line[: random.randint(8, 24)] + "。"
    return " ".join(line.split()[: random.randint(4, 10)]).rstrip(".,") + "."


def _story_part(line: str, random: Random, *, last: bool) -> str:
    forms = ["<p>{}</p>"] * 20 + ["{}<p></p>", "<blockquote><p>{}</p></blockquote>"]
    if len(line) < 70 and not last and line[-1].isalnum():
        forms = ["<h2>{}</h2>", "<h3>{}</h3>", "<h4>{}</h4>", "<ul><li>{}</li></ul>"]
    return random.choice(forms).format(escape(line))


def _clutter(others: list[str], random: Random) -> str:
    lines = [escape(line) for line in random.sample(others, random.choice((1, 1, 2, 3, 5)))]
    if random.random() < 0.35:
        items = "".join(f'<li><a href="/n">{_words(line, 60)}</a></li>' for line in lines)
        return random.choice(("", "<h2>More news</h2>", "<h3>Related</h3>")) + f"<ul>{items}</ul>"
    form = random.choice(("<p>{}</p>", "<div>{}</div>"))
    key = random.choice(("class", "id"))
    return f'<div {key}="{random.choice(_CLUTTER_NAMES)}">{"".join(map(form.format, lines))}</div>'


def _words(line: str, length: int) -> str:
    """The end of a line, which will not be mistaken for the line itself."""
    return line[::-1][1 : length // (3 if max(line) > "\u3000" else 1)].strip() or "News"
