"""From a page's labelled text to a label and a weight for each of its blocks."""

import re
import unicodedata
from bisect import bisect_right
from typing import Any

import numpy as np

from newscrawl.extraction.document import Block

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")
_MOST_OCCURRENCES = 12

Labels = tuple[np.ndarray, np.ndarray]  # is it story; how much that matters (0: unknown)


def label_blocks(blocks: list[Block], label: dict[str, Any]) -> Labels:
    texts = [_key(block.text) for block in blocks]
    if not label.get("body"):
        return _from_snippets(blocks, texts, label)
    truth = _key(label["body"])
    story = _align(blocks, texts, truth)
    sizes = np.array([len(text) for text in texts])
    # A mistake costs a page in proportion to the block's share of its story.
    weights = np.clip(np.sqrt(30 * sizes / (len(truth) + 1)), 0.15, 4)
    optional = "|".join(map(_key, label.get("optional") or ()))
    either = np.array([bool(text) and text in optional for text in texts], bool)
    # Of what a label leaves open, we want the standfirst, and have no view on the rest.
    standfirst = either & story & (np.cumsum(story & ~either) == 0) & (sizes > 40)
    weights[either & ~standfirst] = 0
    weights[sizes == 0] = 0
    if sizes[story].sum() < 0.7 * len(truth):  # the story is not in the page's visible text
        weights[~story] = 0
    return story, weights


def _key(text: str) -> str:
    return "".join(_TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()))


def _align(blocks: list[Block], texts: list[str], truth: str) -> np.ndarray:
    """Find the blocks that cover most of the truth in order, so that copies are told apart."""
    ends, chains = [0], [(0.0, None)]  # the best chain that ends by each place in the truth
    for index, text in enumerate(texts):
        worth = 1 - 0.1 * blocks[index].link_share - 0.1 * blocks[index].holder.hidden
        extended = []
        for start, end in _places(text, truth):
            score, chain = chains[bisect_right(ends, start) - 1]
            extended.append((end, score + (end - start) * worth - 0.5, (index, chain)))
        for end, score, chain in extended:
            at = bisect_right(ends, end)
            if score > chains[at - 1][0]:
                beaten = at
                while beaten < len(ends) and chains[beaten][0] <= score:
                    beaten += 1
                ends[at:beaten], chains[at:beaten] = [end], [(score, chain)]

    story = np.zeros(len(texts), bool)
    chain = chains[-1][1]
    while chain:
        index, chain = chain
        story[index] = True
    if sum(len(texts[index]) for index in story.nonzero()[0]) > 0.97 * len(truth):
        return story
    taken = {text for text, chosen in zip(texts, story, strict=True) if chosen}
    for index, text in enumerate(texts):  # a label may put a passage out of order
        if 60 < len(text) < len(truth) / 2 and text not in taken and _places(text, truth):
            story[index] = not any(text[:60] in other for other in taken)
            taken.add(text)
    return story


def _places(text: str, truth: str) -> list[tuple[int, int]]:
    places: list[tuple[int, int]] = []
    start = truth.find(text) if text else -1
    while start >= 0 and len(places) < _MOST_OCCURRENCES * (1 + 20 // len(text)):
        places.append((start, start + len(text)))
        start = truth.find(text, start + 1)
    if places or len(text) < 40:
        return places
    probes = [truth.find(text[at : at + 14]) for at in range(0, len(text) - 13, 14)]
    found = sorted(place for place in probes if place >= 0)
    if len(found) < 0.6 * len(probes):
        return []
    middle, reach = found[len(found) // 2], 5 * len(found)
    return [(max(middle - reach, 0), middle + reach)]


def _from_snippets(blocks: list[Block], texts: list[str], label: dict[str, Any]) -> Labels:
    story, weights = np.zeros(len(texts), bool), np.zeros(len(texts))
    for wanted, key in ((False, "without"), (True, "with")):
        for snippet in filter(None, map(_key, label.get(key) or ())):
            holders = [index for index, text in enumerate(texts) if snippet in text]
            if len(holders) == 1 or not wanted:
                story[holders], weights[holders] = wanted, 1.5 / max(len(holders), 1)
    known = story.nonzero()[0]
    if len(known) > 1:  # paragraphs among known ones, with the same parent, are story too
        parents = {blocks[index].element.parent for index in known}
        for index in range(known[0], known[-1]):
            block = blocks[index]
            alike = block.element.parent in parents and block.link_share < 0.5
            if alike and not weights[index] and len(texts[index]) > 80:
                story[index], weights[index] = True, 0.3
    return story, weights
