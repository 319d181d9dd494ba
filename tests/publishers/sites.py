"""The sites of each scenario."""

from tests.publishers.generators import Hexo, Jekyll, Pelican
from tests.publishers.site import Plan
from tests.publishers.wordpress import WordPress

SYSTEMS = {system.__name__: system for system in (WordPress, Jekyll, Pelican, Hexo)}
CLASSIC, BLOCKS_22, BLOCKS_23 = "twentytwentyone", "twentytwentytwo", "twentytwentythree"

# fmt: off
NIGHTS = (
    Plan("wp-en", "WordPress", "en", "America/New_York", "day and name", CLASSIC),
    Plan("wp-de", "WordPress", "de", "Europe/Berlin", "plain", CLASSIC),
    Plan("wp-zh", "WordPress", "zh", "Asia/Shanghai", "numeric", BLOCKS_22),
    Plan("wp-ja", "WordPress", "ja", "Asia/Tokyo", "month and name", BLOCKS_23,
         new_permalinks="post name"),
    Plan("wp-ar", "WordPress", "ar", "Asia/Riyadh", "post name", CLASSIC,
         moves="without redirects"),
    Plan("wp-fr", "WordPress", "fr", "Europe/Paris", "section and name", BLOCKS_22),
    Plan("wp-ru", "WordPress", "ru", "Europe/Moscow", "plain", BLOCKS_23,
         new_permalinks="day and name"),
    Plan("wp-in", "WordPress", "en", "Asia/Kolkata", "post name", BLOCKS_23,
         moves="with redirects"),
    Plan("jekyll-en", "Jekyll", "en", "America/Los_Angeles", "date"),
    Plan("jekyll-de", "Jekyll", "de", "Europe/Berlin", "pretty", new_permalinks="post name"),
    Plan("pelican-en", "Pelican", "en", "Australia/Sydney", "post name", moves="with redirects"),
    Plan("pelican-de", "Pelican", "de", "Europe/Berlin", "post name"),
    Plan("pelican-fr", "Pelican", "fr", "Europe/Paris", "post name",
         new_permalinks="month and name"),
    Plan("hexo-zh", "Hexo", "zh", "Asia/Shanghai", "day and name"),
    Plan("hexo-en", "Hexo", "en", "America/Chicago", "post name", moves="without redirects"),
)

MISSED_NIGHTS = (
    Plan("gap-wp-en", "WordPress", "en", "America/New_York", "day and name", CLASSIC),
    Plan("gap-wp-de", "WordPress", "de", "Europe/Berlin", "post name", BLOCKS_23, sitemap=False),
    Plan("gap-jekyll", "Jekyll", "en", "Europe/London", "date", sitemap=False),
    Plan("gap-pelican", "Pelican", "fr", "Europe/Paris", "post name"),
    Plan("gap-hexo", "Hexo", "zh", "Asia/Shanghai", "day and name"),
    Plan("gap-feed", "Jekyll", "en", "Europe/London", "post name",
         sitemap=False, paged=False, start="/feed.xml"),
)

CHANGES = (
    Plan("changes-en", "WordPress", "en", "America/New_York", "day and name", CLASSIC),
    Plan("changes-zh", "WordPress", "zh", "Asia/Shanghai", "post name", BLOCKS_22),
)

BACKFILL = (
    Plan("backfill-wp", "WordPress", "en", "Europe/London", "post name", CLASSIC, sitemap=False),
    Plan("backfill-jekyll", "Jekyll", "en", "Europe/London", "date", sitemap=False),
)
# fmt: on
