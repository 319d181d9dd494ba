"""What the body model knows about each block.

The first look sees the block and its place in the tree. The second look, at the blocks that
are still in question, adds their wording and what the first look made of their neighbours.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newscrawl.extraction.body_layout import Integers, Layout, running_total
from newscrawl.extraction.body_markup import MARK, MARKS
from newscrawl.extraction.body_wording import CUE, CUES, cues_in
from newscrawl.extraction.document import HEADINGS
from newscrawl.extraction.forest import LEVELS, Floats

Matrix = NDArray[np.uint8]

_CLUTTER = sum(MARK[name] for name in ("comments", "footer", "footer_tag", "menu", "overlay"))
_CLUTTER |= sum(MARK[name] for name in ("related", "sidebar", "aside_tag", "legal", "caption"))
_KINDS = ("p", "heading", "h1", "item", "cell", "pre", "div")
_KIND_OF_TAG = {"p": 1, **dict.fromkeys(HEADINGS, 2), "h1": 2 | 4, "li": 8, "dd": 8, "dt": 8}
_KIND_OF_TAG |= {"td": 16, "th": 16, "pre": 32, "div": 64}
_ENDINGS = ("stop", "colon", "ellipsis", "bracket", "digit")
_ENDING_OF = {
    character: 1 << bit
    for bit, characters in enumerate(('.!?。！？"”»“’」।؟۔', ":：", "…>→›", ")）]】", "0123456789"))
    for character in characters
}
_DIGIT = re.compile(r"\d")
_TOPIC_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}|[^\W\u3040-\u9fff]{4,}")
_LONGEST_DECLARED = 30_000


@dataclass
class Features:
    """Named arrays with one value a block, grouped by how they are scaled to LEVELS steps."""

    amounts: dict[str, NDArray[Any]] = field(default_factory=dict)
    shares: dict[str, NDArray[Any]] = field(default_factory=dict)
    bits: dict[str, tuple[Integers, Sequence[str]]] = field(default_factory=dict)

    def names(self) -> list[str]:
        bits = [f"{group}:{name}" for group, (_, names) in self.bits.items() for name in names]
        return [*self.amounts, *self.shares, *bits]

    def matrix(self) -> Matrix:
        amounts = np.log2(np.maximum(np.array(list(self.amounts.values())), 0) + 1) * 2.5
        shares = np.sqrt(np.maximum(np.array(list(self.shares.values())), 0)) * (LEVELS - 0.5)
        rows = [np.minimum(scaled, LEVELS - 1).astype(np.uint8) for scaled in (amounts, shares)]
        for values, names in self.bits.values():
            octets = values.astype("<i8").view(np.uint8).reshape(-1, 8).T
            rows.append(np.unpackbits(octets, axis=0, count=len(names), bitorder="little"))
        return np.concatenate(rows)


class Claims(NamedTuple):
    """What the page's metadata says of its story."""

    title: str
    description: str
    authors: list[str]
    body: str


class Survey:
    """Takes both looks at one page."""

    def __init__(self, layout: Layout, claims: Claims) -> None:
        self.layout = layout
        self.claims = claims
        self.blocks = [layout.blocks[index] for index in layout.candidates.tolist()]
        self.columns = np.arange(len(self.blocks))
        self.spans = layout.ends - layout.starts
        headline = -1 if layout.headline is None else layout.headline
        self.holds_headline = (layout.starts <= headline) & (headline < layout.ends)

        # The generation of the parent, grandparent and so on, not counting mere wrappers.
        growth = np.cumsum(np.diff(self.spans, axis=0, prepend=1) > 0, axis=0)
        self.levels = [(growth[:-1] < level).sum(axis=0) for level in (1, 2, 3)]
        self.siblings = layout.ancestors[self.levels[0], self.columns]
        self.styles = _numbered(
            (element.tag, element.attrs.get("class"), parent.tag, parent.attrs.get("class"))
            for element in (block.element for block in self.blocks)
            for parent in (element.parent or element,)
        )

    def first_look(self) -> Features:
        layout, at = self.layout, self.layout.candidates
        features = Features()
        amounts, shares, bits = features.amounts, features.shares, features.bits
        texts = [block.text for block in self.blocks]
        kinds = np.array([_KIND_OF_TAG.get(block.element.tag, 0) for block in self.blocks])
        bits["tag"] = kinds, _KINDS
        bits["ends"] = np.array([_ending(text) for text in texts]), _ENDINGS
        # A wrapper around the headline may be called anything: "has-sidebar" says nothing.
        marks = layout.inherited_marks(~self.holds_headline)
        bits["within"] = marks, MARKS
        bits["is"] = layout.inherited_marks(self.spans <= 2), MARKS
        shares["hidden"] = hidden = np.array([block.holder.hidden for block in self.blocks])
        shares["in_article"] = layout.inherited_marks(self.holds_headline) & MARK["article_tag"] > 0
        amounts["images_before"] = np.array([block.images for block in self.blocks])
        amounts["lines"] = np.array([b.element.end - b.element.start for b in self.blocks])
        copies = Counter(layout.texts)
        amounts["copies"] = np.array([copies[text] for text in texts])

        size, links = np.pad(layout.size, 1), np.pad(layout.link_share, 1)
        for name, offset in (("previous", 0), ("own", 1), ("next", 2)):
            amounts[f"{name}_size"] = size[at + offset]
            shares[f"{name}_links"] = links[at + offset]

        prose = layout.prose[at] * np.where((marks & _CLUTTER > 0) | hidden, 0.1, 1)
        total = prose.sum() + 1
        everywhere = layout.spread(prose)
        totals = running_total(everywhere)
        amounts["page_prose"] = np.full(len(at), total)
        shares["own_prose"] = prose / total
        shares["prose_before"] = totals[at] / total
        for name, groups in (("siblings", self.siblings), ("style", self.styles)):
            sums, counts = np.bincount(groups, prose), np.bincount(groups)
            shares[f"{name}_prose"] = sums[groups] / total
            shares[f"{name}_of_best"] = sums[groups] / (sums.max() + 1)
            amounts[f"{name}_count"] = counts[groups]
            amounts[f"{name}_mean"] = sums[groups] / counts[groups]

        inside = layout.inside_ancestors(everywhere)
        sizes = layout.inside_ancestors(layout.size) + 1
        linked = layout.inside_ancestors(layout.size * layout.link_share)
        for number, level in enumerate(self.levels, 1):
            place = level, self.columns
            shares[f"level{number}_prose"] = inside[place] / total
            shares[f"level{number}_links"] = linked[place] / sizes[place]
            amounts[f"level{number}_blocks"] = self.spans[place]
            amounts[f"level{number}_mean"] = sizes[place] / np.maximum(self.spans[place], 1)
        # Clutter that is most of the page may be the story in an ill-named wrapper.
        cluttered = (layout.marks & _CLUTTER > 0) & ~self.holds_headline
        raw = layout.inside_ancestors(layout.prose)
        shares["clutter_extent"] = (raw * cluttered).max(axis=0) / (layout.prose.sum() + 1)
        amounts["steps_to_bulk"] = (inside < total / 2).sum(axis=0)

        headline = layout.headline or 0
        shared = (~self.holds_headline[:-1]).sum(axis=0), self.columns
        shares["has_headline"] = np.full(len(at), layout.headline is not None)
        amounts["blocks_after_headline"] = at - headline
        amounts["blocks_before_headline"] = headline - at
        amounts["prose_from_headline"] = abs(totals[at] - totals[headline])
        amounts["steps_to_headline"] = shared[0]
        shares["prose_with_headline"] = inside[shared] / total
        shares["page_with_headline"] = self.spans[shared] / len(layout.blocks)
        amounts["prose_of_headline"] = np.full(len(at), _nearest_bulk(inside, self.holds_headline))
        shares["beyond_headline"] = inside[shared] / (amounts["prose_of_headline"] + 1) / 4
        return features

    def second_look(self, chances: Floats, kept: Integers) -> Features:
        """Describe the candidates numbered in `kept`, given the first look's chances for all."""
        features = self._context(chances)
        for group in (features.amounts, features.shares):
            group.update({name: values[kept] for name, values in group.items()})
        features.bits = {key: (bits[kept], names) for key, (bits, names) in features.bits.items()}
        self._add_wording(features, kept)
        self._add_claims(features, kept, chances[kept])
        return features

    def _context(self, chances: Floats) -> Features:
        layout, at = self.layout, self.layout.candidates
        features = Features()
        amounts, shares = features.amounts, features.shares
        size = layout.size[at]
        story = chances * size
        total = story.sum() + 1e-6
        totals = running_total(layout.spread(story))
        around = np.pad(layout.spread(chances), 2)
        for offset in range(5):
            shares[f"chance{offset - 2:+}"] = around[at + offset]
        shares["doubt"] = 1 - chances
        shares["chance_of_best"] = chances / (chances.max() + 1e-6)
        amounts["story_size"] = np.full(len(at), total)
        amounts["story_before"], amounts["story_after"] = totals[at], total - totals[at + 1]
        shares["story_before_share"] = amounts["story_before"] / total
        shares["story_after_share"] = amounts["story_after"] / total

        sure = at[(chances > 0.6 * chances.max()) & (size >= min(60, size.max()))]
        fences = np.concatenate(([-5000], sure, [len(layout.blocks) + 5000]))
        amounts["since_sure"] = at - fences[np.searchsorted(fences, at) - 1]
        amounts["until_sure"] = fences[np.searchsorted(fences, at, "right")] - at

        for name, groups in (("siblings", self.siblings), ("style", self.styles)):
            sums = np.bincount(groups, story)[groups]
            shares[f"{name}_story"] = sums / total
            shares[f"{name}_chance"] = sums / np.bincount(groups, size)[groups]

        inside = totals[layout.ends] - totals[layout.starts]
        sizes = layout.inside_ancestors(layout.size) + 1
        for number, level in enumerate(self.levels, 1):
            place = level, self.columns
            shares[f"level{number}_story"] = inside[place] / total
            shares[f"level{number}_chance"] = inside[place] / sizes[place]

        # The core is the smallest element with most of the story.
        below_core = inside < 0.6 * total
        steps = below_core[:-1].sum(axis=0)
        meeting = steps, self.columns
        branch = np.maximum(steps - 1, 0), self.columns
        amounts["steps_to_core"] = steps
        shares["in_core"] = self.spans[meeting] <= self.spans[meeting].min()
        shares["meeting_chance"] = inside[meeting] / sizes[meeting]
        shares["branch_chance"] = inside[branch] / sizes[branch]
        shares["branch_story"] = inside[branch] / total
        amounts["branch_blocks"] = self.spans[branch]
        features.bits["branch"] = layout.inherited_marks(below_core), MARKS
        return features

    def _add_wording(self, features: Features, kept: Integers) -> None:
        blocks = [self.blocks[number] for number in kept.tolist()]
        texts = [block.text for block in blocks]
        cues, leading, count = np.array(list(map(cues_in, texts))).T
        features.bits["says"], features.bits["opens"] = (cues, CUES), (leading, CUES)
        features.amounts["cues"] = count
        features.amounts["previous_cues"] = np.concatenate(([0], count[:-1]))
        features.amounts["next_cues"] = np.concatenate((count[1:], [0]))
        features.amounts["pieces"] = np.array([len(block.pieces) for block in blocks])
        # A pointer or an appeal often opens the tail that follows a story.
        features.amounts["pointers_before"] = np.cumsum(leading > 0)
        rows = [
            (
                len(_DIGIT.findall(start)) / len(start),
                (start.count(",") + start.count("，")) / 8,
                start.isupper(),
                not start[0].isalnum(),
                start[0] in "\"“„«‘'「—–",
                ":" in start[:24] or "：" in start[:12],
                "|" in start or " / " in start or "·" in start,
                "@" in text,
                "http" in text or "www." in text,
                start[0] in "{[" and '":' in start,
                not start.isascii() and max(start) > "\u3000",
            )
            for text in texts
            for start in (text[:100],)
        ]
        names = ("digits", "commas", "capitals", "symbol_first", "quote_first", "label", "bars")
        names += ("at_sign", "address", "code", "eastern")
        features.shares.update(zip(names, np.array(rows, float).T, strict=True))

    def _add_claims(self, features: Features, kept: Integers, chances: Floats) -> None:
        """Compare each block with the metadata, and let its neighbours share in the result."""
        claims, shares = self.claims, features.shares
        texts = [self.blocks[number].text for number in kept.tolist()]
        topic = _topic_of(claims.title)
        declared = claims.body[:_LONGEST_DECLARED]
        rows = [
            (
                text[:40] in claims.title,
                text[:40] in claims.description or claims.description[:40] in text[:300],
                text[5:30] in declared,
                any(map(text[:120].__contains__, claims.authors[:2])) if claims.authors else 0,
                sum(map(text[:600].lower().__contains__, topic)) / (len(topic) or 1),
            )
            for text in texts
        ]
        names = ("in_title", "in_description", "in_declared", "names_author", "on_topic")
        shares.update(zip(names, np.array(rows, float).T, strict=True))
        shares["in_description"] *= bool(claims.description)
        size = self.layout.size[self.layout.candidates[kept]]
        story = chances * size
        shares["story_declared"] = np.full(len(kept), story @ shares["in_declared"] / story.sum())
        shares["undeclared"] = shares["story_declared"] * (1 - shares["in_declared"])
        says = features.bits["says"][0]
        pooled = {
            "on_topic": shares["on_topic"],
            "in_description": shares["in_description"],
            "cookies": says & CUE["cookies"] > 0,
            "cued": features.bits["opens"][0] > 0,
            "trailing_off": np.array([_ending(text) == _ENDING_OF["…"] for text in texts]),
        }
        for name, groups in (("siblings", self.siblings[kept]), ("style", self.styles[kept])):
            sizes = np.bincount(groups, size)[groups]
            for key, values in pooled.items():
                shares[f"{name}_{key}"] = np.bincount(groups, values * size)[groups] / sizes


def _topic_of(title: str) -> list[str]:
    """Stems of the headline's longest words, or pairs of its characters where it has no spaces."""
    stems = _TOPIC_WORD.findall(title[:200].lower())
    return [stem[:6] for stem in sorted(stems, key=len, reverse=True)[:7]]


def _ending(text: str) -> int:
    return _ENDING_OF.get("…" if text.endswith(("...", "…]")) else text[-1], 0)


def _nearest_bulk(inside: Floats, holds_headline: NDArray[np.bool_]) -> float:
    """The prose in the smallest element that has the headline and more than a standfirst."""
    bulks = inside[holds_headline & (inside > 400)]
    return float(bulks.min()) if bulks.size else 0.0


def _numbered(keys: Iterable[Hashable]) -> Integers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
