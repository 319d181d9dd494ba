"""Programs that read the JSON of 0.1.0 find each of its keys, with the same type."""

import json

from tests.released.saved import SAVED, set_night, unpack
from tests.released.shapes import shapes


def is_kept(released, today):
    """Where the release gave only null, any type may stand."""
    if released == {"null"}:
        return bool(today)
    return today <= released and today | {"null"} == released | {"null"}


async def test_every_released_key_keeps_its_type(web, tmp_path):
    crawler = unpack(SAVED / "sqlite" / "data.tar.xz", tmp_path, None)
    set_night(crawler, web, 3)

    today = await shapes(crawler)
    # The release gave null for a page without an image. These have only their site's default.
    today["export"][".image"] = today["export"][".image"].removeprefix("null ")

    broken = [
        f"{command} {path}: was {types}, is {today[command].get(path, 'missing')}"
        for command, paths in json.loads((SAVED / "shapes.json").read_text()).items()
        for path, types in paths.items()
        if not is_kept(set(types.split()), set(today[command].get(path, "").split()))
    ]
    assert not broken, "\n".join(broken)
