"""Gives back a removed parameter where a site shows that it tells stories apart."""

from collections.abc import Collection

from newscrawl.scope.urls import clean_url


def query_of(address: str) -> str:
    """The query as the site wrote it."""
    return address.partition("#")[0].partition("?")[2]


def told_apart(url: str, queries: Collection[str]) -> dict[str, str]:
    """By query, the address of each of several stories that were all cleaned to `url`."""
    pairs = [set(query.split("&")) for query in queries]
    differing = set.union(*pairs) - set.intersection(*pairs)
    names = {pair.partition("=")[0] for pair in differing}
    location = url.partition("?")[0]
    return {query: clean_url(f"{location}?{query}", keep=names) or url for query in queries}
