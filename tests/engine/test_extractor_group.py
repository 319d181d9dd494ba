import pytest

from newscrawl.engine.extractor_group import ExtractorGroup
from newscrawl.settings import ExtractSettings, Settings, available_cores


class LargeNode:
    async def machines(self):
        return {"node": 512}


@pytest.mark.parametrize(
    ("workers", "capacity"), [("auto", 512), (available_cores(), available_cores()), (600, 512)]
)
async def test_a_number_of_workers_holds_on_any_node(workers, capacity):
    group = ExtractorGroup(Settings(extract=ExtractSettings(workers=workers)), [], LargeNode())
    assert await group.capacity() == capacity
