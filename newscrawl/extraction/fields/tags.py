"""The subjects that a page files its story under."""

import re
from collections.abc import Iterable, Iterator

from newscrawl.extraction.fields.context import Context
from newscrawl.extraction.structured_data import StructuredData, tidy

_MOST_TAGS = 50
_LONGEST_TAG = 60
_SEPARATOR = re.compile(r"[,;|，；、،]")
_INTERNAL = re.compile(r"\w+:\S|.*://")  # such as "type:story", which is meant for a program


def read_tags(context: Context, data: StructuredData, title: str | None) -> list[str]:
    """Those of the first source that has any. Plain keywords come last: many are the site's."""

    def sources() -> Iterator[Iterable[str]]:
        yield data.metas.get("article:tag", ())
        yield [text for story in data.stories for text in data.texts(story.get("keywords"))]
        yield data.metas.get("news_keywords") or data.metas.get("parsely-tags", ())
        yield list(_linked(context))
        yield data.metas.get("keywords", ())

    for texts in filter(None, sources()):
        names = split_tags(tidy(text) for text in texts if text != title)
        if tags := [n for n in names if len(n) <= _LONGEST_TAG and not _INTERNAL.match(n)]:
            return tags[:_MOST_TAGS]
    return []


def split_tags(texts: Iterable[str]) -> list[str]:
    """Each tag once, in its first spelling."""
    tags: dict[str, str] = {}
    for text in texts:
        names = _SEPARATOR.split(text)
        is_chinese = "\u4e00" <= text[:1] <= "\u9fff"
        for name in text.split() if is_chinese and len(names) == 1 else names:
            if name := name.strip().removeprefix("#"):
                tags.setdefault(name.lower(), name)
    return list(tags.values())


def _linked(context: Context) -> Iterator[str]:
    """The first row of `rel="tag"` links below the headline. Later rows are other stories'."""
    last = None
    elements = context.elements_in(range(context.headline.start, len(context.blocks) + 1))
    for link in [element for element in elements if element.tag == "a" and "rel" in element.attrs]:
        if link.attrs["rel"] == "tag":
            if last is not None and link.start > last + 1:
                return
            last = link.start
            yield link.text
