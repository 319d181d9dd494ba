"""An OpenSearch index."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec
from msgspec import inspect
from opensearchpy import NotFoundError, OpenSearch, TransportError

from newscrawl.delivery.columns import COLUMNS, Row, not_null
from newscrawl.delivery.targets import Refused
from newscrawl.errors import NewscrawlError, UsageError

logging.getLogger("opensearch").disabled = True  # it logs a traceback for each failed request

PROSE = ("title", "description", "body", "text", "caption")
# The analyzers that every OpenSearch has, by language.
ANALYZERS = {
    "ar": "arabic", "bg": "bulgarian", "bn": "bengali", "ca": "catalan", "cs": "czech",
    "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish",
    "et": "estonian", "eu": "basque", "fa": "persian", "fi": "finnish", "fr": "french",
    "ga": "irish", "gl": "galician", "hi": "hindi", "hu": "hungarian", "hy": "armenian",
    "id": "indonesian", "it": "italian", "ja": "cjk", "ko": "cjk", "lt": "lithuanian",
    "lv": "latvian", "nb": "norwegian", "nl": "dutch", "no": "norwegian", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sv": "swedish", "th": "thai", "tr": "turkish", "zh": "cjk",
}  # fmt: skip


def _mapping(name: str, kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.IntType():
            return {"type": "long"}
        case inspect.BoolType():
            return {"type": "boolean"}
        case inspect.ListType(item_type=item):
            return _mapping(name, item)
        case inspect.TypedDictType(fields=fields):
            return {"properties": {f.name: _mapping(f.name, not_null(f.type)) for f in fields}}
        case inspect.DictType():
            return {"type": "flat_object"}
    if isinstance(kind, inspect.DateTimeType) or name in ("published", "modified"):
        return {"type": "date", "ignore_malformed": True}
    if name == "markdown":  # the words of `body` again
        return {"type": "text", "index": False}
    return {"type": "text"} if name in PROSE else {"type": "keyword", "ignore_above": 8191}


_STEMMED = {code: {"type": "text", "analyzer": name} for code, name in ANALYZERS.items()}
PROPERTIES = {name: _mapping(name, kind) for name, kind in COLUMNS.items()}
PROPERTIES["stemmed"] = {"properties": _STEMMED}
MAPPINGS = {"dynamic": False, "_source": {"excludes": ["stemmed"]}, "properties": PROPERTIES}


def document(row: Row) -> Row:
    language = (row["language"] or "").partition("-")[0]
    if language not in ANALYZERS:
        return row
    return row | {"stemmed": {language: [row["title"], row["body"]]}}


class Table:
    batch = 1000
    interval = 1

    def __init__(self, url: str, timeout: float) -> None:
        parts = urlsplit(url.removeprefix("opensearch+"))
        host, options = parts.netloc.rpartition("@")[2], parse_qs(parts.query)
        prefix, _, self._index = parts.path.rstrip("/").rpartition("/")
        if not (host and self._index) or options.keys() - {"ca_file"}:
            raise UsageError("write this target as opensearch+https://HOST:PORT/INDEX[?ca_file=…]")
        self.address = f"opensearch+{parts.scheme}://{host}{prefix}/{self._index}"
        self.timeout = timeout
        login = unquote(parts.username or ""), unquote(parts.password or "")
        self._options: dict[str, Any] = {
            "hosts": f"{parts.scheme}://{host}{prefix}",
            "http_auth": login if parts.username else None,
            "ca_certs": options.get("ca_file", [None])[0],
            "timeout": timeout,
            "max_retries": 0,
        }
        self._open: OpenSearch | None = None
        self._mapped: str | None = None  # the index that is known to have every field

    @property
    def _client(self) -> OpenSearch:
        self._open = self._open or OpenSearch(**self._options)
        return self._open

    def prepare(self) -> str:
        indices = self._client.indices
        try:
            settings = indices.get_settings(index=self._index, name="index.uuid")
        except NotFoundError:
            indices.create(index=self._index, body={"mappings": MAPPINGS})
            return ""
        identity = " ".join(index["settings"]["index"]["uuid"] for index in settings.values())
        if identity != self._mapped:
            indices.put_mapping(index=self._index, body={"properties": PROPERTIES})
            self._mapped = identity
        indices.refresh(index=self._index)
        return identity if self._client.count(index=self._index)["count"] else ""

    def write(self, rows: Sequence[Row], deletions: Mapping[str, int]) -> Mapping[str, str]:
        lines: list[Row] = [{"delete": {"_id": key}} for key in self._outdated(deletions)]
        for row in rows:
            lines += {"index": {"_id": row["id"]}}, document(row)
        if not lines:
            return {}
        body = msgspec.json.Encoder().encode_lines(lines)
        try:
            answer = self._client.bulk(index=self._index, body=body)
        except TransportError as error:
            if error.status_code == 413:
                raise Refused("it is larger than the server accepts") from None
            raise
        refused = {}
        for result in (result for item in answer["items"] for result in item.values()):
            if failure := result.get("error"):
                reason = failure.get("reason") or failure["type"]
                if result["status"] != 400:
                    raise NewscrawlError(reason)
                refused[result["_id"]] = reason
        return refused

    def _outdated(self, deletions: Mapping[str, int]) -> list[str]:
        if not deletions:
            return []
        ids = {"ids": list(deletions)}
        docs = self._client.mget(index=self._index, body=ids, _source_includes="seq")["docs"]
        if failure := next((doc["error"] for doc in docs if "error" in doc), None):
            raise NewscrawlError(failure["reason"])
        return [d["_id"] for d in docs if d["found"] and d["_source"]["seq"] != deletions[d["_id"]]]

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None
