"""A user's program as a site's parser. What it leaves out, the generic extractor supplies."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from newscrawl.extraction.article import with_body
from newscrawl.extraction.fields.tags import split_tags
from newscrawl.records import Article, Page
from newscrawl.settings import Program
from newscrawl.text import decode
from newscrawl.workers.program import Record, Supervisor

_OURS = ("id", "seq", "url", "site", "fetched", "extractor", "duplicate_of", "published_from")


class _Fields(Struct):
    title: str | None = None
    published: Annotated[str, Meta(pattern=r"^(\d{4}-\d\d-\d\d|$)")] | None = None
    source: str | None = None
    authors: list[str] | None = None
    body: str | None = None
    language: str | None = None
    description: str | None = None
    image: str | None = None
    section: str | None = None
    tags: list[str] | str | None = None
    is_article: bool | None = None
    paywalled: bool | None = None
    extra: dict[str, Any] = {}


class ProgramParser:
    def __init__(self, name: str, program: Program) -> None:
        self._name = name
        self._program = Supervisor("parser", name, program)

    async def improve(self, article: Article, pages: Sequence[Page], key: str) -> Article:
        """The article with the program's fields. Raises RecordFailed."""
        parts = [await self._program.ask(self._record(page, key), _read) for page in pages]
        fields: Record = {}
        for part in reversed(parts):
            fields |= part
        fields["extra"] = article.extra | fields.get("extra", {})
        if "body" in fields:
            fields["body"] = "\n\n".join(part["body"] for part in parts if "body" in part)
            article = with_body(article, fields["body"], pages)
            fields.setdefault("is_article", True)
        if "published" in fields:
            fields["published_from"] = "parser"
        return replace(article, **fields)

    async def close(self) -> None:
        await self._program.close()

    def _record(self, page: Page, key: str) -> Record:
        html = decode(page.content, page.headers.get("content-type", ""))
        return {
            "id": f"{key}-{page.part}",
            "url": page.final_url,
            "parser": self._name,
            "content": html.encode(errors="replace"),  # spares each program the guess at a charset
            "status": page.status,
            "meta_data": {
                "site": page.site,
                "part": page.part,
                "fetched": page.fetched,
                "headers": page.headers,
                "charset": "utf-8",
            },
        }


def _read(item: Record) -> Record:
    """The fields that an Item gives, with its keys of its own under `extra`."""
    if "value" not in item:
        raise ValueError("an Item needs a `value`")
    value = {} if item["value"] is None else item["value"]
    try:
        known = msgspec.structs.asdict(msgspec.convert(value, _Fields))
    except msgspec.ValidationError as error:
        raise ValueError(f"value: {error}") from None
    own = {name: v for name, v in value.items() if name not in known and name not in _OURS}
    known["extra"] = {name: _as_text(v) for name, v in (own | known["extra"]).items()}
    if isinstance(known["tags"], str):
        known["tags"] = split_tags([known["tags"]])
    if known["published"]:
        known["published"] = _iso(known["published"])
    return {name: v for name, v in known.items() if v not in (None, "", {})}


def _iso(text: str) -> str:
    if re.fullmatch(r"[\d-]{10}", text):
        return date.fromisoformat(text).isoformat()
    return datetime.fromisoformat(text).isoformat(timespec="seconds")


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
