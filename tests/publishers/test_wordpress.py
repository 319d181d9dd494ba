from tests.publishers.bed import Options
from tests.publishers.changes import changed_stories
from tests.publishers.scenarios import edited_nights
from tests.publishers.sites import CHANGES, NIGHTS


async def test_wordpress_gives_every_story_once_and_right_over_two_nights(tmp_path):
    options = Options(small=True, only=("wp-de", "wp-ja"))
    (await edited_nights(tmp_path, options.choose(NIGHTS), options, nights=2)).check()


async def test_each_change_on_wordpress_gives_the_right_rows(tmp_path):
    (await changed_stories(tmp_path, CHANGES[0], Options())).check()
