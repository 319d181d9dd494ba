"""Small conversions that make any value safe to store and to compare."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

import msgspec

DAY = 86400
# Kept with an article only to find its duplicates.
EVIDENCE = ("canonical", "shortlink", "requested", "listed")
# Exported, but no reason for a new `seq`.
PROVENANCE = ("extractor", "fetched", "published_from")
NOT_CONTENT = (*PROVENANCE, *EVIDENCE)
_SINCE_0_1_0 = ("modified", "markdown", "links", "images", "tags", "rights")
_as_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def instant(text: str) -> float:
    """The Unix time of an ISO date or time, which is in UTC unless it says otherwise."""
    time = datetime.fromisoformat(text)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def storable(value: Any) -> Any:
    """The value less lone surrogates, and less NULs in keys: databases refuse both."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {storable(str(key)).replace("\0", ""): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


def storable_article(fields: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The fields as `storable` makes them, and their size in bytes."""
    try:
        # Encoding finds a surrogate far sooner than `storable`. Only `extra` has keys of its own.
        return fields | {"extra": storable(fields["extra"])}, len(msgspec.msgpack.encode(fields))
    except UnicodeEncodeError:
        return storable_article(storable(fields))


def digest_of(value: object) -> str:
    return hashlib.blake2b(_as_json(value).encode(), digest_size=12).hexdigest()


def content_digest(article: dict[str, Any]) -> str:
    content = {name: value for name, value in article.items() if name not in NOT_CONTENT}
    for name in _SINCE_0_1_0:
        if not content.get(name):  # as in that version's digests
            content.pop(name, None)
    return digest_of(content | {"body": digest_of(article["body"])})
