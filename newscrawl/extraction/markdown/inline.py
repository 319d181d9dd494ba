"""One line of Markdown. Whatever the page's text holds, a parser reads it back as text."""

import re
from collections.abc import Iterable
from unicodedata import category

from msgspec import Struct

from newscrawl.extraction.document import INVISIBLE
from newscrawl.records import Hyperlink

# An underscore inside a word is harmless, and so is an ampersand that cannot begin an entity.
_SPECIAL = re.compile(r"[\\`*\[\]<~|&_](?<![^\W_]_(?=[^\W_]))(?<!&(?!#?\w*+(?:;|$)))")
_OPENS_A_BLOCK = re.compile(r"(?=[-+#>])|\d{1,9}(?=[.)](?: |$))")
_SPECIAL_IN_ADDRESS = re.compile(r"[\\()|&](?<!&(?!#?\w*+;))")
_BACKTICKS = re.compile("`+")


class Style(Struct, frozen=True, gc=False):
    link: str | None = None
    stars: int = 0  # 1 for italics, 2 for bold, 3 for both
    code: bool = False


PLAIN = Style()
Run = tuple[str, Style]


def escaped(text: str) -> str:
    # These searches together are several times as fast as the pattern, and most text has none.
    has_markup = "*" in text or "[" in text or "]" in text or "_" in text or "`" in text
    if has_markup or "&" in text or "<" in text or "|" in text or "~" in text or "\\" in text:
        return _SPECIAL.sub(_with_backslash, text)
    return text


def as_paragraph(line: str) -> str:
    """Keep a line from being read as a heading, a list item, a quotation or a rule."""
    found = _OPENS_A_BLOCK.match(line)
    return f"{found[0]}\\{line[found.end() :]}" if found else line


def as_heading(line: str, level: int) -> str:
    return f"{'#' * level} " + (f"{line[:-1]}\\#" if line.endswith("#") else line)


def as_link(label: str, url: str) -> str:
    return f"[{label}]({_SPECIAL_IN_ADDRESS.sub(_with_backslash, url)})"


def fence_for(code: str, shortest: int) -> str:
    return "`" * max(shortest, max(map(len, _BACKTICKS.findall(code)), default=0) + 1)


def line_of(pieces: Iterable[Run], links: list[Hyperlink], *, in_table: bool) -> str:
    """Join a block's pieces, and add its links to `links`."""
    line = ""
    for url, runs in _by_link(pieces, in_table):
        text, style = runs[0]
        is_plain = len(runs) == 1 and not (style.stars or style.code)
        label = escaped(text) if is_plain else _emphasised(runs)
        if url and (text := "".join([text for text, _ in runs]).strip()):
            links.append({"url": url, "text": text})
            if label.startswith(" "):
                line += " "
            elif line.endswith("!"):  # which would make it an image
                line = f"{line[:-1]}\\!"
            label = as_link(label.strip(), url) + " " * label.endswith(" ")
        line += label
    return line.strip()


def _with_backslash(found: re.Match[str]) -> str:
    return f"\\{found[0]}"


def _by_link(pieces: Iterable[Run], in_table: bool) -> list[tuple[str | None, list[Run]]]:
    """Stretches of one style each, with space collapsed within and between them."""
    groups: list[tuple[str | None, list[Run]]] = []
    after_space = True
    for text, style in pieces:
        if "  " in text or not text.isprintable():
            text = " ".join(f".{INVISIBLE.sub('', text)}.".split())[1:-1]
        words = text.removeprefix(" ") if after_space else text
        if not words:
            continue
        after_space = words.endswith(" ")
        if style.code:  # nothing can be escaped in it
            is_safe = not ((in_table and "|" in words) or (style.link and "]" in words))
            style = Style(style.link, 0, is_safe)
        if not groups or groups[-1][0] != style.link:
            groups.append((style.link, [(words, style)]))
        elif (runs := groups[-1][1])[-1][1] == style:
            runs[-1] = runs[-1][0] + words, style
        else:
            runs.append((words, style))
    return groups


def _emphasised(runs: list[Run]) -> str:
    line = ""
    is_closed = False  # the line ends with stars, which further stars would run into
    for number, (text, style) in enumerate(runs):
        start = end = 0
        if style.stars:
            following = runs[number + 1][0][0] if number + 1 < len(runs) else " "
            start, end = _between_stars(text, line[-1:] or " ", following)
        if style.code and (code := text.strip()):
            fence, pad = fence_for(code, 1), " " * ("`" in code)
            line += text.replace(code, f"{fence}{pad}{code}{pad}{fence}")
            is_closed = False
        elif start < end and (start or not is_closed):
            stars = "*" * style.stars
            line += stars.join(map(escaped, (text[:start], text[start:end], text[end:])))
            is_closed = end == len(text)
        else:
            line += escaped(text)
            is_closed = False
    return line


def _between_stars(text: str, before: str, after: str) -> tuple[int, int]:
    """Stars count only beside a letter, or between punctuation and a space or more of it."""
    start, end = int(text.startswith(" ")), len(text) - text.endswith(" ")
    if not (start or _is_boundary(before)):
        while start < end and not _is_letter(text[start]):
            start += 1
    if end == len(text) and not _is_boundary(after):
        while start < end and not _is_letter(text[end - 1]):
            end -= 1
    return start, end


def _is_boundary(character: str) -> bool:
    return character == " " or category(character)[0] == "P"


def _is_letter(character: str) -> bool:
    return category(character)[0] in "LMN"
