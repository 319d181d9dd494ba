from tests.publishers.bed import Options
from tests.publishers.scenarios import edited_nights
from tests.publishers.sites import NIGHTS


async def test_wordpress_gives_every_story_once_and_right_over_two_nights(tmp_path):
    options = Options(small=True, only=("wp-de", "wp-ja"))
    (await edited_nights(tmp_path, options.choose(NIGHTS), options, nights=2)).check()
