"""The subjects that a page files its story under."""

import re
from collections.abc import Iterable, Iterator

from newscrawl.extraction.document import Document
from newscrawl.extraction.structured_data import StructuredData, tidy

_MOST_TAGS = 50
_LONGEST_TAG = 60
_SEPARATOR = re.compile(r"[,;|，；、،]")
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_INTERNAL = re.compile(r"\w+:\S|.*://")  # such as "type:story", which is meant for a program


def read_tags(
    document: Document, data: StructuredData, title: str | None, headline: int | None
) -> list[str]:
    """Those of the first source that has any. Plain keywords come last: many are the site's."""

    def sources() -> Iterator[Iterable[str]]:
        yield data.metas.get("article:tag", ())
        yield (text for story in data.stories for text in data.texts(story.get("keywords")))
        yield data.metas.get("news_keywords") or data.metas.get("parsely-tags", ())
        yield _linked(document, headline or 0)
        yield data.metas.get("keywords", ())

    for texts in sources():
        names = split_tags(tidy(text) for text in texts if text != title)
        if tags := [n for n in names if len(n) <= _LONGEST_TAG and not _INTERNAL.match(n)]:
            return tags[:_MOST_TAGS]
    return []


def split_tags(texts: Iterable[str]) -> list[str]:
    """Each tag once, in its first spelling."""
    tags: dict[str, str] = {}
    for text in texts:
        names = _SEPARATOR.split(text)
        for name in text.split() if len(names) == 1 and _CHINESE.match(text) else names:
            if name := name.strip().removeprefix("#"):
                tags.setdefault(name.lower(), name)
    return list(tags.values())


def _linked(document: Document, start: int) -> Iterator[str]:
    """The first row of `rel="tag"` links below the headline. Later rows are other stories'."""
    last = None
    for link in [element for element in document.elements if "rel" in element.attrs]:
        if link.attrs["rel"] == "tag" and link.start >= start:
            if last is not None and link.start > last + 1:
                return
            last = link.start
            yield link.text
