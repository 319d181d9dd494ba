"""Measures `export --to` beside each client's own bulk load of the same rows, on loopback.

Usage: python -m scripts.bench_targets [--articles 100000] [postgresql delta s3 opensearch]

`export --to` runs as a whole command, which reads the store. The bulk load gets rows that are
already in memory, and writes them to an empty table with the same columns and indexes. Both are
judged by CPU time, the server's included.
"""

import argparse
import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from random import Random

import deltalake
import msgspec
import opensearchpy.helpers
import psutil
import psycopg
from msgspec.structs import replace

from newscrawl.delivery.arrow import arrow_table
from newscrawl.delivery.columns import Row, typed_row
from newscrawl.delivery.targets import delta, opensearch, postgresql, target_at
from newscrawl.store.schema import ArticleRow, MetaRow, StoryRow
from newscrawl.urls.clean import story_id
from tests.support.stores import ALL, opened, prose, publish, rows_of, settings_for
from tests.support.targets import SERVERS, Postgres

WORDS = 300  # in `body`, and again in `markdown`


async def fill_store(data: Path, count: int) -> list[Row]:
    """Copies of one stored story, each with a text of its own."""
    chance, words = Random(1), prose("words", 20_000).split()
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sentences = [" ".join(chance.choices(words, cum_weights=zipf, k=15)) for _ in range(50_000)]
    async with opened(settings_for(data), create=True) as store:
        await publish(store, "https://courier.example/1", language="en", published="2024-05-09")
        story, article = await rows_of(store, StoryRow, ArticleRow)
        rows = []
        for seq in range(1, count + 1):
            key = story_id(url := f"https://courier.example/{seq}")
            body = ". ".join(chance.choices(sentences, k=WORDS // 15))
            fields = article.fields | {"url": url, "body": body, "markdown": body}
            rows.append(replace(story, id=key, url=url, group=key, number=seq, seq=seq))
            rows.append(ArticleRow(key, fields))
            if len(rows) == 10_000 or seq == count:
                await store.put_rows(rows)
                rows = []

        async def set_last_seq(_, writes) -> None:
            writes.put(MetaRow("seq", str(count)))

        await store.backend.write(set_last_seq)
        start = time.process_time()
        rows = [typed_row(article, None) async for article in store.articles(ALL)]
        print(f"Reading the store: {(time.process_time() - start) / count * 1e6:.0f} µs a row.")
        return rows


def load_postgresql(server, url: str, rows: list[Row]) -> None:
    with psycopg.connect(url) as connection:
        psycopg.types.json.set_json_dumps(msgspec.json.encode, connection)
        with connection.cursor().copy("COPY articles FROM STDIN") as copy:
            copy.set_types(list(postgresql.TYPES.values()))
            for row in rows:
                copy.write_row(list(map(row.get, postgresql.TYPES)))


def load_opensearch(server, url: str, rows: list[Row]) -> None:
    actions = ({"_id": row["id"], "_source": opensearch.document(row)} for row in rows)
    opensearchpy.helpers.bulk(server.client, actions, index=url.rpartition("/")[2])


def load_delta(server, url: str, rows: list[Row]) -> None:
    table = arrow_table(rows, delta.SCHEMA)
    deltalake.write_deltalake(server.table(url), table, mode="append", writer_properties=delta.ZSTD)


LOADERS = {
    "postgresql": load_postgresql,
    "delta": load_delta,
    "s3": load_delta,
    "opensearch": load_opensearch,
}


def cpu_seconds(server) -> tuple[float, float]:
    """So far: of this process and the commands that it has run, and of the server."""
    root = psutil.Process(server.process.pid) if getattr(server, "process", None) else None
    served = 0.0
    for process in (root, *root.children(recursive=True)) if root else ():
        with contextlib.suppress(psutil.NoSuchProcess):
            served += sum(process.cpu_times()[:4])
    return sum(os.times()[:4]), served


def export_to(url: str, data: Path, count: int) -> list[int]:
    """Returns its memory in MB, as it ran."""
    command = sys.executable, "-m", "newscrawl", "export", "--data", data, "--to", url
    process, memory = psutil.Popen(command, stderr=subprocess.PIPE, text=True), []
    while process.poll() is None:
        memory.append(process.memory_info().rss >> 20)
        time.sleep(0.2)
    said = process.stderr.read()
    assert f"Sent {count:,} articles" in said, said
    return memory


def measure(kind: str, data: Path, rows: list[Row]) -> str:
    with SERVERS[kind]() as server:
        os.environ.update(server.environment)

        def cost(work: Callable[[], object]) -> tuple[float, float]:
            """Microseconds for each row, in the client and in the server."""
            before = cpu_seconds(server)
            work()
            time.sleep(1)  # for the server to finish
            after = cpu_seconds(server)
            return tuple((b - a) / len(rows) * 1e6 for a, b in zip(before, after, strict=True))

        for _ in range(2):  # the first load warms the server up
            with contextlib.closing(target_at(url := server.new_target(), 60)) as target:
                target.prepare()
            bulk = cost(partial(LOADERS[kind], server, url, rows))
        memory: list[int] = []
        ours = cost(lambda: memory.extend(export_to(server.new_target(), data, len(rows))))
    half = len(memory) // 2
    return (
        f"{kind}: {ours[0]:.0f} + {ours[1]:.0f} µs a row in the client and the server, against the"
        f" bulk load's {bulk[0]:.0f} + {bulk[1]:.0f}: {sum(bulk) / sum(ours):.2f} of its speed."
        f" Peak memory {max(memory[:half])} MB in the first half, then {max(memory[half:])}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("kinds", nargs="*", default=list(LOADERS))
    options = parser.parse_args()
    Postgres.fsync = "on"
    with tempfile.TemporaryDirectory() as folder:
        rows = asyncio.run(fill_store(data := Path(folder) / "data", options.articles))
        for kind in options.kinds:
            print(measure(kind, data, rows), flush=True)


if __name__ == "__main__":
    main()
