import pytest

from tests.released.saved import SAVED, set_night, unpack
from tests.released.web import serve


@pytest.fixture(params=["sqlite", "mongodb"])
def saved(request):
    """The folder with one back end's data, and what the release said about it."""
    return SAVED / request.param


@pytest.fixture
async def web():
    async with serve() as outlets:
        yield outlets


@pytest.fixture
def crawler(saved, web, tmp_path, request):
    """Today's code on the released data, a day after its harvest was killed."""
    store = request.getfixturevalue("mongo_url") if saved.name == "mongodb" else None
    crawler = unpack(saved / "data.tar.xz", tmp_path, store)
    set_night(crawler, web, 3)
    return crawler
