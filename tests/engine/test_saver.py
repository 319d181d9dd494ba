import asyncio
from dataclasses import replace

from newscrawl.engine.extractor import StoryExtractor
from newscrawl.engine.saver import Saver
from newscrawl.store import open_store
from newscrawl.urls.clean import story_id
from tests.support.programs import story_page
from tests.support.stores import exported, settings_for


async def test_batches_that_wait_share_a_write_and_each_learns_its_own_effects(tmp_path):
    settings, writes = settings_for(tmp_path), []
    store, extractor = await open_store(settings, create=True), StoryExtractor(settings, ())

    async def results_of(pages):
        await store.put_pages(pages)
        stories = await store.stories(list(await store.unextracted(10)))
        return [(await extractor.extract(story)).extracted for story in stories]

    await store.put_extracted(await results_of([story_page(0)]))
    edited = replace(story_page(0, more="<p>Update.</p>"), fetched="2030-01-01T00:00:00+00:00")
    results = await results_of([story_page(1), edited, story_page(2), story_page(3)])
    put = store.put_extracted
    store.put_extracted = lambda batch: writes.append(len(batch)) or put(batch)
    saver = Saver(store, outage=0)
    effects = await asyncio.gather(*(saver.save([result]) for result in results))
    assert writes == [1, 3]
    assert [list(own) for own in effects] == [
        [result.story] * (result.story == story_id(edited.url)) for result in results
    ]
    assert len(await exported(store)) == 4
    await store.close()
