"""A small, seeded version of `python -m scripts.completeness followers`."""

import pytest

from tests.scenarios.followers import followed_archive


async def test_followers_equal_the_export_on_sqlite(tmp_path):
    (await followed_archive(tmp_path, None, rounds=1, seed=0)).check()


@pytest.mark.slow
async def test_followers_equal_the_export_on_mongodb(tmp_path, mongo_url):
    (await followed_archive(tmp_path, mongo_url, rounds=1, seed=1)).check()
