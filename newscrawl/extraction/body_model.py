"""The learned part of the body extractor. scripts/train_body.py writes its trees."""

from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from newscrawl.extraction.body_features import Survey
from newscrawl.extraction.body_layout import Integers
from newscrawl.extraction.forest import Floats, Forest, Tree

MODEL_FILE = "body_model.json"
_WORTH_A_SECOND_LOOK = 0.02


class Weights(msgspec.Struct):
    features: list[str]  # of the second look, which begin with those of the first
    first: list[Tree]
    second: list[Tree]


class BodyModel:
    def __init__(self, weights: Weights) -> None:
        self.features = weights.features
        self._first, self._second = Forest(weights.first), Forest(weights.second)

    def chances(self, survey: Survey) -> Floats:
        """For each candidate block, the probability that it is part of the story."""
        first = survey.first_look().matrix()
        early = self._first.probabilities(first)
        kept = still_in_question(early)
        second = survey.second_look(early, kept).matrix()
        chances = np.zeros(len(early))
        chances[kept] = self._second.probabilities(np.concatenate((first[:, kept], second)))
        return chances


def still_in_question(chances: Floats) -> Integers:
    return (chances >= _WORTH_A_SECOND_LOOK * chances.max()).nonzero()[0]


@cache
def shipped_model() -> BodyModel:
    content = files("newscrawl.extraction").joinpath(MODEL_FILE).read_bytes()
    return BodyModel(msgspec.json.decode(content, type=Weights))
