"""The records of past harvests."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from newscrawl.compression import compress, decompress
from newscrawl.records import Harvest, SiteHarvest
from newscrawl.store.backends.base import Backend, Reader, Span, batches, scan
from newscrawl.store.schema import HarvestRow, HistoryRow, Row, SiteRow
from newscrawl.store.values import storable

Record = TypeVar("Record", Harvest, SiteHarvest)


def packed(record: Harvest | SiteHarvest) -> bytes:
    return compress(msgspec.json.encode(storable(msgspec.to_builtins(record))))


def unpacked(data: bytes, kind: type[Record]) -> Record:
    return msgspec.json.decode(decompress(data), type=kind)


def harvest_rows(harvest: Harvest, sites: Sequence[SiteHarvest]) -> list[Row]:
    """The harvest comes last: once it reads as ended, all of its verdicts are there."""
    rows: list[Row] = []
    for site in sites:
        name = storable(site.site)
        rows += (
            HistoryRow(f"{site.harvest}:{name}", name, site.harvest, packed(site)),
            SiteRow(name),
        )
    return [*rows, HarvestRow(str(harvest.number), harvest.number, packed(harvest))]


async def latest_harvests(backend: Backend, limit: int) -> list[Harvest]:
    rows = await backend.read(
        lambda reader: reader.find(
            HarvestRow, {"number": Span()}, order="number", descending=True, limit=limit
        )
    )
    return [unpacked(row.record, Harvest) for row in rows]


async def site_history(
    backend: Backend, limit: int, sites: Collection[str] | None
) -> dict[str, list[SiteHarvest]]:
    if sites is None:
        sites = [row.id async for rows in scan(backend, SiteRow) for row in rows]
    history: dict[str, list[SiteHarvest]] = {}
    for batch in batches(sites, 100):
        history |= await backend.read(partial(_latest, sites=batch, limit=limit))
    return history


async def _latest(reader: Reader, sites: list[str], limit: int) -> dict[str, list[SiteHarvest]]:
    history = {}
    for site in sites:
        rows = await reader.find(
            HistoryRow, {"site": site}, order="harvest", descending=True, limit=limit
        )
        if rows:
            history[site] = [unpacked(row.record, SiteHarvest) for row in rows]
    return history
