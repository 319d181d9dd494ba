"""Chooses a story's text: the blocks that the model picks, or else what the page's data holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from newscrawl.extraction.body.additions import is_plain
from newscrawl.extraction.body.cleanup import CLUE, tidy
from newscrawl.extraction.body.cues import MARK, Stated, has_cue, marks_of
from newscrawl.extraction.body.embedded import Embedded, embedded_stories, html_in, paragraphs_in
from newscrawl.extraction.body.features import BlockFeatures, Floats, Layout
from newscrawl.extraction.body.live import shown_entries, timed_paragraphs, with_declared_entries
from newscrawl.extraction.body.model import BodyModel, shipped_model
from newscrawl.extraction.body.setting import style_of
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.context import is_prose
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.live_blogs import LiveBlog
from newscrawl.extraction.regions import Region, Regions, entry_content
from newscrawl.text import text_size

THRESHOLD, _NEARLY = 0.4, 0.3
# Where no block reaches the threshold, those that come this near to the best one are taken.
_NEAR_THE_BEST = 0.6
_SHORTEST_CAPTION = 25
_SURE = 0.9
_FARTHEST_START = 40  # blocks below the headline
_WORD = re.compile(r"\w{2,12}")
_BRIEF = 500  # a story so short may be only the opening of one that a script holds


@dataclass(frozen=True)
class Body:
    paragraphs: list[str]
    blocks: list[int]  # their places in the document; none where they came from a script
    confidence: float  # the chance of the likeliest block
    box: Element | None = None  # of a brief, where the markup names one
    html: Sequence[str] = ()  # that a script held it in

    @cached_property
    def size(self) -> int:
        return text_size("".join(self.paragraphs))


def read_body(document: Document, metadata: Metadata, model: BodyModel | None = None) -> Body:
    shown = _shown_body(document, metadata, model or shipped_model())
    embedded = _embedded_body(document, metadata, shown)
    if embedded is None and shown.size < _SHORTEST_CAPTION:
        embedded = _video_description(document, metadata)
    body = shown
    if embedded is not None and not LiveBlog.of(shown.paragraphs).entries:
        paragraphs = [text for text in embedded.paragraphs if text != metadata.title]
        body = Body(paragraphs, [], 1, html=html_in(embedded.value))
    if document.is_live_blog:
        return replace(body, paragraphs=with_declared_entries(body.paragraphs, metadata))
    return body


def features_of(document: Document, metadata: Metadata) -> BlockFeatures | None:
    """Measure the blocks that may be story, if there are any."""
    layout = Layout(document, metadata.headline) if document.blocks else None
    if layout is None or not len(layout.candidates):
        return None
    stated = Stated(
        title=metadata.title or document.title,
        description=metadata.description or "",
        authors=metadata.authors,
        body=_declared_body(metadata),
    )
    return BlockFeatures(layout, stated)


def _shown_body(document: Document, metadata: Metadata, model: BodyModel) -> Body:
    page = features_of(document, metadata)
    if page is None:
        return Body([], [], 0)
    chances = model.chances(page)
    chances[page.layout.candidates >= metadata.end] = 0
    regions = Regions(document, metadata.headline)
    likely, best = _likely(page.layout, chances, regions)
    likely = _with_alike(likely, page, chances)
    entries = []
    if metadata.headline is not None:
        entries = shown_entries(document, range(metadata.headline + 1, metadata.end), regions)
        likely = sorted(set(likely).union(*(entry.text for entry in entries)))
    box = None
    if page.layout.size[likely].sum() < _BRIEF:
        box = entry_content(document, metadata.headline)
        likely = _within(box, likely, document) if box else likely
    chosen = tidy(likely, document, metadata)
    return Body(timed_paragraphs(document.blocks, chosen, entries), chosen, best, box)


def _likely(layout: Layout, chances: Floats, regions: Regions) -> tuple[list[int], float]:
    """The blocks that the model picks, and the chance of the best of them.

    It picks something on any page. Beside a brief or on an empty page that may be a footer or a
    comment, so only a whole story near its headline is believed to lie in the site's frame.
    """
    places = layout.candidates
    sure = places[chances >= _SURE].tolist()
    sizes = (layout.size[index] for index in sure if regions.of(index) is not Region.COMMENTS)
    is_whole = any(total >= _BRIEF for total in accumulate(sizes))
    if is_whole and layout.headline is not None and sure[0] > layout.headline + _FARTHEST_START:
        is_whole = regions.of(sure[0]) is Region.CONTENT
    allowed = (Region.CONTENT, Region.FRAME) if is_whole else (Region.CONTENT,)
    likely: list[int] = []
    best = 0.0
    order = np.argsort(-chances)
    for chance, index in zip(chances[order].tolist(), places[order].tolist(), strict=True):
        if not chance or (chance < THRESHOLD and chance < best * _NEAR_THE_BEST):
            break
        if regions.of(index) in allowed:
            likely.append(index)
            best = best or chance
    return sorted(likely), best


def _with_alike(likely: list[int], page: BlockFeatures, chances: Floats) -> list[int]:
    """Paragraphs that are set alike score alike, and the threshold must not cut through them."""
    near = page.layout.candidates[(chances >= _NEARLY) & (chances < THRESHOLD)].tolist()
    blocks = page.layout.blocks
    if not (near := [index for index in near if _is_paragraph(blocks[index])]):
        return likely
    styles = {style_of(blocks[index].element) for index in likely if _is_paragraph(blocks[index])}
    return sorted({*likely, *(n for n in near if style_of(blocks[n].element) in styles)})


def _is_paragraph(block: Block) -> bool:
    return block.holder is block.element and is_prose(block) and not has_cue(block.text)


def _within(box: Element, likely: list[int], document: Document) -> list[int]:
    """A brief is the paragraphs of its box, however short. Outside it, only sentences count."""
    blocks = document.blocks
    own = [
        index
        for index in range(box.start, box.end)
        if blocks[index].element.parent is box
        and blocks[index].element.tag in ("p", *HEADINGS)
        and not marks_of(blocks[index].element) & ~MARK["text"]
        and not (blocks[index].holder.hidden or has_cue(blocks[index].text))
    ]
    inside = [index for index in likely if box.start <= index < box.end]
    if own and not any(is_prose(blocks[index]) for index in inside):
        inside = [index for index in inside if is_plain(blocks[index], {box})]
    sentences = (n for n in likely if is_prose(blocks[n]) or blocks[n].text.endswith((".", "。")))
    return sorted({*own, *inside, *sentences})


def _declared_body(metadata: Metadata) -> str:
    bodies = (item.get("articleBody") for item in metadata.objects)
    return next((body for body in bodies if body and isinstance(body, str)), "")


def _video_description(document: Document, metadata: Metadata) -> Embedded | None:
    """The page of a video may have no other text."""
    kinds = [str(item.get("@type")) for item in metadata.objects]
    is_video = "VideoObject" in kinds or document.meta("og:type").startswith("video")
    is_video = is_video or "/video/" in document.meta("og:url")
    text = metadata.description
    return Embedded([text], text_size(text), True, None) if is_video and text else None


def _embedded_body(document: Document, metadata: Metadata, shown: Body) -> Embedded | None:
    """The story from the page's data, if the page shows only its opening, or none of it."""
    size = shown.size
    sure_of_page = shown.confidence > 0.8 and size > 100
    if size < _BRIEF or shown.confidence < THRESHOLD:
        words = _WORD.findall(max(shown.paragraphs, key=len)) if sure_of_page else []
        clue = max(words, key=len, default="")
        stories = list(embedded_stories(document, metadata.title or "", clue))
    elif len(declared := _declared_body(metadata)) > 3 * size:
        paragraphs = paragraphs_in(declared)
        stories = [Embedded(paragraphs, sum(map(text_size, paragraphs)), True, declared)]
    else:
        return None

    clues = [text[:CLUE] for text in shown.paragraphs if len(text) >= CLUE]
    if metadata.description and not sure_of_page:
        clues.append(metadata.description[:CLUE])

    def belongs(story: Embedded) -> bool:
        text = " ".join(story.paragraphs)
        return story.titled or any(clue in text for clue in clues)

    enough = 1.5 * size if shown.confidence >= THRESHOLD else min(size / 2, _BRIEF)
    stories = [story for story in stories if story.size > enough]
    own = [story for story in stories if belongs(story)]
    if not own and (size < 30 or (size < 100 and shown.confidence < 0.9)):
        own = [story for story in stories if story.size > _BRIEF / 2]
    # Of one story in several forms, that which keeps its paragraphs is the best.
    return max(own, key=lambda s: s.size * (1.3 if len(s.paragraphs) > 1 else 1), default=None)
