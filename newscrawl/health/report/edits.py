"""The report's tables of revised stories, with the old text beside the new."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from newscrawl.health.report.markup import Markup, link, tag
from newscrawl.records import Article
from newscrawl.word_diff import Piece, changed_size, shortened, word_diff

HEADLINES_SHOWN, EDITS_SHOWN = 10, 5
PIECES_SHOWN = 9
LONGEST_PIECE = 300


class Edit(NamedTuple):
    article: Article  # the later revision
    pieces: list[Piece]


def changed_headlines(revised: Sequence[tuple[Article, Article]]) -> list[Edit]:
    """The newest first."""
    retitled = [(old, new) for old, new in revised if old.title != new.title]
    retitled.sort(key=lambda pair: pair[1].fetched or "", reverse=True)
    return [
        Edit(new, word_diff(old.title or "", new.title or ""))
        for old, new in retitled[:HEADLINES_SHOWN]
    ]


def largest_edits(revised: Sequence[tuple[Article, Article]]) -> list[Edit]:
    """One for each story, since a live blog would fill the table."""
    edits = [
        Edit(new, word_diff(old.body, new.body)) for old, new in revised if old.body != new.body
    ]
    largest: dict[str | None, Edit] = {}
    for edit in sorted(edits, key=lambda edit: changed_size(edit.pieces), reverse=True):
        largest.setdefault(edit.article.id, edit)
    return [Edit(new, [*shortened(pieces)]) for new, pieces in [*largest.values()][:EDITS_SHOWN]]


def edit_table(edits: Sequence[Edit]) -> Markup:
    head = tag("tr", *(tag("th", name, scope="col") for name in ("Story", "Before", "After")))
    return tag("table", tag("thead", head), tag("tbody", *map(_row, edits)), class_="edits")


def _row(edit: Edit) -> Markup:
    article = edit.article
    seen = (article.fetched or "")[:16].replace("T", " ")
    return tag(
        "tr",
        tag(
            "th",
            link(article.url, tag("bdi", article.site or "")),
            tag("small", f" revision {article.revision}, {seen}"),
            scope="row",
        ),
        *(
            tag("td", *_side(edit.pieces, mark), lang=article.language, dir="auto")
            for mark in ("del", "ins")
        ),
    )


def _side(pieces: Sequence[Piece], mark: str) -> Iterator[str]:
    for piece in pieces[:PIECES_SHOWN]:
        text = (piece.old if mark == "del" else piece.new).replace("\n", " ")
        if len(text) > LONGEST_PIECE:
            text = f"{text[:LONGEST_PIECE]}… "
        yield tag(mark, text) if piece.changed and text else text
    if len(pieces) > PIECES_SHOWN:
        yield tag("small", " ", tag("code", "newscrawl history"), " shows the rest.")
