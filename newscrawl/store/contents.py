"""A page's headers and bytes as one payload, and compressed frames as rows of bounded size."""

import json
import secrets
from collections.abc import Collection, Mapping

from newscrawl.records import Page
from newscrawl.store.backends.base import Reader, get
from newscrawl.store.schema import ContentRow, DictionaryRow, PageRow

PIECE_BYTES = 8 << 20  # MongoDB refuses a document over 16 MB
_SITE_RIGHTS = ":rights"  # kept among the headers, none of which can have this name


def payload_of(page: Page) -> bytes:
    """The headers lead the content, as they too repeat from page to page."""
    rights = {_SITE_RIGHTS: page.site_rights} if page.site_rights else {}
    headers = json.dumps({**_without_cookies(page.headers), **rights}, separators=(",", ":"))
    return b"\n".join((headers.encode(), page.content))


def split_payload(payload: bytes) -> tuple[dict[str, str], tuple[str, ...], bytes]:
    """The headers, `Page.site_rights` and the content."""
    head, _, content = payload.partition(b"\n")
    headers = json.loads(head)
    rights = tuple(headers.pop(_SITE_RIGHTS, ()))
    # Pages that version 0.1.0 imported were stored with their cookies.
    return _without_cookies(headers), rights, content


def _without_cookies(headers: dict[str, str]) -> dict[str, str]:
    """Archives also keep them under names such as `x-archive-orig-set-cookie`."""
    return {
        name: value for name, value in headers.items() if not name.endswith(("cookie", "cookie2"))
    }


def new_content_id(page_id: str) -> str:
    """Never used twice, so that two writers of one page cannot touch each other's frame."""
    return f"{page_id}.{secrets.token_urlsafe(6)}"


def piece_ids(content_id: str, size: int) -> list[str]:
    return [f"{content_id}.{piece}" for piece in range(-(-size // PIECE_BYTES))]


def pieces_of(content_id: str, frame: bytes) -> list[ContentRow]:
    return [
        ContentRow(piece_id, frame[piece * PIECE_BYTES : (piece + 1) * PIECE_BYTES])
        for piece, piece_id in enumerate(piece_ids(content_id, len(frame)))
    ]


async def read_frames(reader: Reader, sizes: Mapping[str, int]) -> dict[str, bytes]:
    """The frames with these ids and sizes, less those that are gone."""
    wanted = {content_id: piece_ids(content_id, size) for content_id, size in sizes.items()}
    found = await get(reader, ContentRow, (piece for ids in wanted.values() for piece in ids))
    return {
        content_id: b"".join(found[piece].data for piece in ids)
        for content_id, ids in wanted.items()
        if all(piece in found for piece in ids)
    }


async def orphans_among(reader: Reader, pieces: Collection[str]) -> list[str]:
    """The pieces that no page or dictionary refers to: their commit failed, or is yet to come."""
    frames = {piece: piece.rpartition(".")[0] for piece in pieces}
    pages = await get(reader, PageRow, (frame.rpartition(".")[0] for frame in frames.values()))
    unowned = set(frames.values()).difference(page.content for page in pages.values())
    unowned.difference_update(await get(reader, DictionaryRow, unowned))
    return [piece for piece, frame in frames.items() if frame in unowned]
