"""From a page's bytes to an article. Pure: no network, no store and no clock."""
