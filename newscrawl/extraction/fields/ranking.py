"""Choosing among a field's candidates by a linear model. scripts/train_metadata.py fits it."""

import json
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Protocol, TypeVar

WEIGHTS_FILE = "weights.json"


class Described(Protocol):
    @property
    def features(self) -> set[str]: ...


Candidate = TypeVar("Candidate", bound=Described)


@cache
def weights() -> dict[str, dict[str, int]]:
    """Per field and feature, in hundredths: whole numbers add up the same in any order."""
    text = files(__package__).joinpath(WEIGHTS_FILE).read_text(encoding="utf-8")
    table: dict[str, dict[str, int]] = json.loads(text)
    return table


def ranked(field: str, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Best first. Of equals, the one that came first."""
    weight = weights()[field].get
    return sorted(candidates, key=lambda one: -sum([weight(name, 0) for name in one.features]))


def band(name: str, value: float, *limits: float) -> str:
    """A feature for the range that a number falls in: `length<=20`, or `length>80`."""
    at = bisect_left(limits, value)
    return f"{name}<={limits[at]}" if at < len(limits) else f"{name}>{limits[-1]}"


def flags(**conditions: object) -> set[str]:
    return {name for name, holds in conditions.items() if holds}
