"""Taking what was erased out of the history of harvests."""

import re
from collections.abc import Callable, Collection

from newscrawl.records import Harvest, SiteHarvest
from newscrawl.store.backend import scan
from newscrawl.store.history import packed, unpacked
from newscrawl.store.table_store import TableStore
from newscrawl.store.tables import HarvestRow, HistoryRow, SiteRow
from newscrawl.urls.clean import identity

_ADDRESS = re.compile(r"https?://\S*[^\s.,:;)]")


async def forget(store: TableStore, sites: list[str], urls: Collection[str]) -> None:
    if sites:
        async for records in scan(store.backend, HistoryRow, {"site": sites}):
            await store.delete_rows(HistoryRow, [row.id for row in records])
        await store.delete_rows(SiteRow, sites)
    erased = set(map(identity, urls))
    names = [re.compile(rf"(?<![\w-]){re.escape(site)}(?![\w-])") for site in sites]

    def scrub(text: str) -> str:
        return _ADDRESS.sub(lambda url: "[erased]" if identity(url[0]) in erased else url[0], text)

    async for harvests in scan(store.backend, HarvestRow):
        for row in harvests:
            harvest = unpacked(row.record, Harvest)
            notes = [scrub(n) for n in harvest.notes if not any(name.search(n) for name in names)]
            if notes != harvest.notes:
                harvest.notes = notes
                await store.put_harvest(harvest)
    if erased:
        async for records in scan(store.backend, HistoryRow):
            await store.put_rows([row for row in records if _scrub_record(row, scrub)])


def _scrub_record(row: HistoryRow, scrub: Callable[[str], str]) -> bool:
    record = unpacked(row.record, SiteHarvest)
    before = record.evidence, record.advice, record.downloads.examples
    record.evidence, record.advice = scrub(record.evidence), scrub(record.advice)
    record.downloads.examples = {key: scrub(text) for key, text in before[2].items()}
    if before == (record.evidence, record.advice, record.downloads.examples):
        return False
    row.record = packed(record)
    return True
