"""The names of what publishers reserve. docs/reference/article-fields.md explains each."""

import re
from collections.abc import Iterable

PRODUCT_TOKEN = "newscrawl"  # by which a site addresses this crawler

TDM_RESERVATION = "tdm-reservation"
AGAINST_MINING = frozenset({TDM_RESERVATION, "noai", "noml", "ai-train=no", "bots=no"})

# Content-Signal and the drafts of Content-Usage have several names for one use.
_USES = {
    **dict.fromkeys(("ai-train", "train-ai", "train-genai", "ai", "genai"), "ai-train=no"),
    **dict.fromkeys(("ai-input", "ai-use"), "ai-input=no"),
    **dict.fromkeys(("bots", "all", "tdm"), "bots=no"),
    "search": "search=no",
}
_REFUSAL = re.compile(r"(?<![\w-])([a-z-]++)\s*=\s*no?\b")


def refused_uses(preferences: str) -> set[str]:
    """Read a value such as `search=yes, ai-train=no` or `train-ai=n`."""
    return {_USES[use] for use in _REFUSAL.findall(preferences.lower()) if use in _USES}


def forbids_mining(rights: Iterable[str]) -> bool:
    return not AGAINST_MINING.isdisjoint(rights)
