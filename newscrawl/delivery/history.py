"""One story's revisions: finding them by an address, and showing what each changed."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import click

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.records import Article
from newscrawl.store.store import Store
from newscrawl.text import counted, printable
from newscrawl.urls.clean import spellings, story_id
from newscrawl.word_diff import Piece, shortened, word_diff

EXCERPT = 240  # characters of the first revision's body

_NOT_EXPORTED = {
    "unextracted": "is stored, but not extracted yet: run `newscrawl extract`",
    "failed": "is stored, but its extraction failed: `newscrawl why` shows the error",
    "not_news": "is stored, but proved not to be a news story",
}


async def read_history(store: Store, address: str) -> list[Article]:
    """The story's revisions, oldest first. If there are none, the error says why."""
    if not (urls := spellings(address)):
        raise UsageError(f"{address[:200]!r} is not a usable http or https address")
    for url in urls:
        if found := await store.revisions(url):
            return found
    for url, held in (await store.look_up(urls)).items():
        if held.state in _NOT_EXPORTED:
            raise NewscrawlError(f"{url} {_NOT_EXPORTED[held.state]}")
    bans = await store.bans()
    if any(story_id(url) in bans.urls for url in urls):
        raise NewscrawlError(f"{urls[-1]} was erased with `purge`, and so were its revisions")
    erased = ", unless its whole site was erased with `purge`" if bans.sites else ""
    raise NewscrawlError(f"the store has no story at {urls[-1]}: `newscrawl why` says why{erased}")


def history_lines(revisions: Sequence[Article]) -> Iterator[str]:
    """Changes are marked as [-old-]{+new+}, and in colours that `click.echo` drops in a pipe."""
    first, last = revisions[0], revisions[-1]
    yield printable(f"{last.url}: {counted(len(revisions), 'revision')}")
    yield from ("", _heading(first))
    for name, text in _texts(first).items():
        if text:
            rest = f"… ({len(text):,} characters)" if len(text) > EXCERPT else ""
            yield from _field(name, _escaped(text[:EXCERPT]) + rest)
    for old, new in pairwise(revisions):
        yield from ("", _heading(new))
        before, after = _texts(old), _texts(new)
        if before == after:
            yield "  Today's extractor finds the same text as in the revision before."
        for name in after:
            if before[name] != after[name]:
                yield from _field(name, _marked(name, before[name], after[name]))
    if last.withdrawn:
        yield from ("", f"Withdrawn: found gone at {last.withdrawn}. Its last text is kept.")


def _heading(article: Article) -> str:
    modified = f", modified {article.modified}" if article.modified else ""
    heading = f"Revision {article.revision}: fetched {article.fetched}{modified}"
    return click.style(printable(heading), bold=True)


def _texts(article: Article) -> dict[str, str]:
    return {
        "title": article.title or "",
        "published": article.published or "",
        "authors": "; ".join(article.authors),
        "body": article.body,
    }


def _field(name: str, text: str) -> Iterator[str]:
    first, *rest = text.split("\n")
    yield f"  {name + ':':<11}{first}"
    yield from (f"{'':13}{line}" for line in rest if line)


def _marked(name: str, old: str, new: str) -> str:
    if name == "published":  # a time has no words
        return _piece(Piece(old, new))
    pieces = word_diff(old, new)
    return "".join(map(_piece, shortened(pieces) if name == "body" else pieces))


def _piece(piece: Piece) -> str:
    if not piece.changed:
        return _escaped(piece.old)
    removed = click.style(f"[-{_escaped(piece.old)}-]", fg="red") if piece.old else ""
    added = click.style(f"{{+{_escaped(piece.new)}+}}", fg="green") if piece.new else ""
    return removed + added


def _escaped(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
