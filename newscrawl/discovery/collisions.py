"""Gives back a removed parameter where a site shows that it tells stories apart."""

import re
from collections.abc import Collection

from newscrawl.urls.clean import clean_url

_NUMBER_OR_SLUG = re.compile(r"=.*(?:\d|-[^-]+-)")


def query_of(address: str) -> str:
    """The query as the site wrote it."""
    return address.partition("#")[0].partition("?")[2]


def may_have_lost_id(address: str, url: str) -> bool:
    """Whether cleaning took a number or a slug. Buttons such as `?share=email` have neither."""
    removed = set(query_of(address).split("&")).difference(query_of(url).split("&"))
    return any(map(_NUMBER_OR_SLUG.search, removed))


def told_apart(url: str, queries: Collection[str]) -> dict[str, str]:
    """By query, the address of each of several stories that were all cleaned to `url`."""
    pairs = [set(query.split("&")) for query in queries]
    differing = set.union(*pairs) - set.intersection(*pairs)
    names = {pair.partition("=")[0] for pair in differing}
    location = url.partition("?")[0]
    return {query: clean_url(f"{location}?{query}", keep=names) or url for query in queries}
