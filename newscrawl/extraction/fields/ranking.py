"""Choosing among a field's candidates by a linear model. scripts/train_metadata.py fits it."""

import json
from bisect import bisect_left
from functools import cache
from itertools import compress, repeat
from pathlib import Path
from typing import Protocol, TypeVar

WEIGHTS_FILE = "weights.json"


class Described(Protocol):
    @property
    def features(self) -> set[str]: ...


Candidate = TypeVar("Candidate", bound=Described)


@cache
def weights() -> dict[str, dict[str, int]]:
    """Per field and feature, in hundredths: whole numbers add up the same in any order."""
    text = Path(__file__).with_name(WEIGHTS_FILE).read_text(encoding="utf-8")
    table: dict[str, dict[str, int]] = json.loads(text)
    return table


def ranked(field: str, candidates: list[Candidate]) -> list[Candidate]:
    """Best first. Of equals, the one that came first."""
    if len(candidates) < 2:
        return candidates
    weight = weights()[field].get
    return sorted(candidates, key=lambda one: -sum(map(weight, one.features, repeat(0))))


def band(name: str, value: float, *limits: float) -> str:
    """A feature for the range that a number falls in: `length<=20`, or `length>80`."""
    at = bisect_left(limits, value)
    return f"{name}<={limits[at]}" if at < len(limits) else f"{name}>{limits[-1]}"


def flags(**conditions: object) -> set[str]:
    return set(compress(conditions, conditions.values()))
