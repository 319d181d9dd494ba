"""A store's URL as it may be shown: its password and its options can both hold secrets."""

import re

HIDDEN = "mongodb://***"

_HOST = r"(?:[\w.%-]+|\[[\w:.%]+\])(?::\d{1,5})?"
_URL = re.compile(
    rf"""(?P<scheme>[\w+]+://) (?:[^/?]*@)? (?P<hosts>{_HOST}(?:,{_HOST})*)
    (?: (?P<database>/[\w.%-]*) (?:\?(?:\w+=.*)?)? | \?[^@]* )?""",
    re.VERBOSE,
)


def public_url(url: str) -> str:
    """The hosts and the database, or HIDDEN where a piece of a secret could pass for them."""
    parts = _URL.fullmatch(url)
    return parts.expand(r"\g<scheme>\g<hosts>\g<database>") if parts else HIDDEN
