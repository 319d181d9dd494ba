"""Opens a store on a line of input, and is killed before the given step of the upgrade."""

import asyncio
import itertools
import os
import re
import signal
import sqlite3
import sys

from newscrawl.settings import Settings, StoreSettings
from newscrawl.store import open_store


def main(folder: str, url: str, fatal: int) -> None:
    steps = itertools.count()

    def step() -> None:
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    (watch_mongo if url else watch_sqlite)(step)
    print("ready", flush=True)
    input()
    asyncio.run(open_and_close(Settings(data=folder, store=StoreSettings(url=url))))


async def open_and_close(settings: Settings) -> None:
    await (await open_store(settings)).close()


def watch_sqlite(step) -> None:
    connect = sqlite3.connect
    is_step = re.compile("BEGIN IMMEDIATE|INSERT|DELETE|CREATE TABLE IF NOT EXISTS profiles").match

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(lambda statement: is_step(statement) and step())
        return connection

    sqlite3.connect = traced


def watch_mongo(step) -> None:
    from pymongo import monitoring

    from newscrawl.store.backends import mongo

    class Listener(monitoring.CommandListener):
        def started(self, event):
            if "update" in event.command or event.command.get("createIndexes") == "deletions":
                step()

        succeeded = failed = staticmethod(lambda event: None)

    monitoring.register(Listener())
    mongo.NEW_EXPIRY["$add"] = ["$$NOW", 200]  # so that nobody waits long for the dead


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
