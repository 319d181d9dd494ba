"""The saved folders: packing, unpacking, and running commands in them at the time of a night."""

import os
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bson import json_util
from pymongo import MongoClient

from tests.released.web import Web, start_of
from tests.support.command import Crawler

HERE = Path(__file__).parent
SAVED = HERE / "0.1.0"
DUMP = "mongodb.json"


def set_night(crawler: Crawler, web: Web, night: int, code: Path = HERE.parents[1]) -> None:
    """Turn the web and the crawler's clock to that night, so that the data never ages."""
    web.night = night
    crawler.settings |= {"fetch.proxy": web.proxy, "fetch.allow_private": True}
    crawler.environment = {
        "PYTHONPATH": os.pathsep.join(map(str, [code, HERE.parent / "publishers" / "shifted"])),
        "DAYS_AGO": str((datetime.now(UTC) - start_of(night)) / timedelta(days=1)),
    }


def pack(crawler: Crawler, archive: Path) -> None:
    if crawler.store:
        (crawler.folder / DUMP).write_text(_dump(crawler.store))
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(crawler.folder.iterdir()):
            tar.add(path, path.name, filter=_without_owner)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def unpack(archive: Path, folder: Path, store: str | None) -> Crawler:
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    if store:
        _restore((folder / DUMP).read_text(), store)
    return Crawler(folder, store)


def _dump(url: str) -> str:
    with MongoClient(url) as client:
        database = client.get_default_database()
        collections = {
            name: {
                "options": database[name].options(),
                "indexes": list(database[name].list_indexes()),
                "documents": list(database[name].find()),
            }
            for name in sorted(database.list_collection_names())
        }
    return json_util.dumps(collections, json_options=json_util.CANONICAL_JSON_OPTIONS)


def _restore(dump: str, url: str) -> None:
    with MongoClient(url) as client:
        database = client.get_default_database()
        for name, saved in json_util.loads(dump).items():
            collection = database.create_collection(name, **saved["options"])
            database.command("createIndexes", name, indexes=saved["indexes"])
            if saved["documents"]:
                collection.insert_many(saved["documents"])
