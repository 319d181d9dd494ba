"""The learned part of the body extractor. scripts/train_body.py writes its trees."""

from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from newscrawl.extraction.body_features import Survey
from newscrawl.extraction.body_layout import Integers
from newscrawl.extraction.forest import Floats, Forest, Tree

MODEL_FILE = "body_model.json"
SURELY_NOT, SURELY = 0.05, 0.95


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
        chances = self._first.probabilities(first)
        if len(doubts := in_doubt(chances)):
            second = survey.second_look(chances, doubts).matrix()
            both = np.concatenate((first.T.take(doubts, axis=1), second.T)).T
            chances[doubts] = self._second.probabilities(both)
        return chances


def in_doubt(chances: Floats) -> Integers:
    """The candidates that are worth a second look."""
    doubts: Integers = ((chances >= SURELY_NOT * chances.max()) & (chances < SURELY)).nonzero()[0]
    return doubts


@cache
def shipped_model() -> BodyModel:
    content = files("newscrawl.extraction").joinpath(MODEL_FILE).read_bytes()
    return BodyModel(msgspec.json.decode(content, type=Weights))
