"""Corrects the reading of one page by its site's profile, and by its feed's entry."""

from dataclasses import replace
from typing import NamedTuple

from newscrawl.dates.partial import PartialTime, zone_named
from newscrawl.extraction.body.cues import has_cue
from newscrawl.extraction.body.selection import Body
from newscrawl.extraction.document import HEADINGS, Block, Document
from newscrawl.extraction.fields.authors import people_in
from newscrawl.extraction.fields.context import is_live_blog, spaced
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.fields.outlets import letters
from newscrawl.extraction.live_blogs import LiveBlog
from newscrawl.extraction.notices import is_note, is_promotion
from newscrawl.extraction.profile.clutter import LONGEST_TEASER
from newscrawl.extraction.profile.places import Places
from newscrawl.extraction.profile.samples import head_of
from newscrawl.extraction.profile.times import is_same_time, placed, time_in
from newscrawl.extraction.render import is_pager, paragraphs_of
from newscrawl.extraction.structured_data import visible
from newscrawl.records import Labels
from newscrawl.sites.profile import Layout, Profile, checksum

_LONGEST_LABEL = 50
_UNSURE_ORIGINS = (None, "url", "relative")


class Corrected(NamedTuple):
    metadata: Metadata
    body: Body
    fits: bool  # the page has one of the profile's layouts


def correct(
    document: Document,
    metadata: Metadata,
    body: Body,
    profile: Profile,
    labels: Labels,
    *,
    timezone: str | None,
    is_dated_by_feed: bool,
) -> Corrected:
    page = _Page(document, metadata, body, profile)
    published, origin = metadata.published, metadata.published_from
    when = PartialTime.from_iso(published) if published else None
    if not is_dated_by_feed and (shown := page.better_time(when)):
        when, origin = shown.placed_in(zone_named(timezone)), "text"
    is_default_image = checksum(metadata.image or "") in profile.images
    metadata = replace(
        metadata,
        title=page.title(labels.title),
        authors=page.authors(labels.author),
        published=placed(when, profile.zones).iso() if when else None,
        published_from=origin,
        image=None if is_default_image else metadata.image,
    )
    return Corrected(metadata, page.body(), page.layout is not None)


def _is_teaser(block: Block) -> bool:
    return block.link_share > 0.5 and len(block.text) <= LONGEST_TEASER


def _is_label(block: Block) -> bool:
    return block.element.tag in HEADINGS and len(block.text) < _LONGEST_LABEL


class _Page:
    def __init__(
        self, document: Document, metadata: Metadata, body: Body, profile: Profile
    ) -> None:
        self._document, self._metadata, self._body = document, metadata, body
        self._profile = profile
        self._places = Places(document)
        self._head = head_of(document, metadata) if profile.layouts else ()
        self.layout = next(filter(self._fits, profile.layouts), None)

    def title(self, in_feed: str) -> str | None:
        title = self._metadata.title or ""
        for suffix in self._profile.title_suffixes:
            title = title.removesuffix(suffix)
        shown = self._line(self.layout.headline if self.layout else None)
        own, there, listed = letters(title), letters(shown), letters(in_feed)
        # The line may hold a badge besides the title, or only its first half.
        is_right = own == listed or (there != listed and (own in there or there in own))
        if shown and not (title and is_right):
            return visible(shown)
        return title or in_feed or None

    def authors(self, in_feed: str) -> list[str]:
        authors, language = self._metadata.authors, self._metadata.language
        if authors and checksum(", ".join(authors)) not in self._profile.authors:
            return authors
        shown = self._line(self.layout.byline if self.layout else None)
        names = people_in(shown, language) or people_in(in_feed, language)
        return [name for name in names if name != self._metadata.source] or authors

    def better_time(self, found: PartialTime | None) -> PartialTime | None:
        if self.layout is None:
            return None
        is_unsure = self._metadata.published_from in _UNSURE_ORIGINS
        if not (is_unsure or self.layout.time_overrules):
            return None
        line = self._line(self.layout.time)
        shown = time_in(line, self._metadata.language, self._profile.month_first)
        return None if is_same_time(shown, found) else shown

    def body(self) -> Body:
        body, blocks, texts = self._body, self._document.blocks, self._profile.texts
        if not (texts or self.layout) or self._is_live():
            return body
        dropped = {n for n in body.blocks if texts and checksum(blocks[n].text) in texts}
        dropped |= {n for n in self._in_clutter() if not is_note(blocks[n].text)}
        kept = sorted({*body.blocks, *self._overlooked()} - dropped)
        while kept and kept[-1] + 1 in dropped and _is_label(blocks[kept[-1]]):
            dropped.add(kept.pop())
        if not kept or kept == body.blocks:  # with nothing left, the plug is this page's story
            return body
        return replace(body, paragraphs=paragraphs_of(blocks[n] for n in kept), blocks=kept)

    def _is_live(self) -> bool:
        """A live blog's entries look like comments, and their text is not its blocks alone."""
        return is_live_blog(self._document) or bool(LiveBlog.of(self._body.paragraphs).entries)

    def _overlooked(self) -> list[int]:
        """Lines between the story's paragraphs, in the places where the site has its text."""
        if self.layout is None:
            return []
        blocks, chosen = self._document.blocks, self._body.blocks
        shown = {self._metadata.title, *(blocks[index].text for index in chosen)}
        return [
            index
            for index in range(self._places.extent(self.layout.body, chosen).start, chosen[-1])
            if (block := blocks[index]).text not in shown
            and f"{self._places.of(block.element)} {block.element.tag}" in self.layout.text
            and not (block.link_share > 0.5 or block.holder.hidden or block.images)
            and not (has_cue(block.text) or is_promotion(block.text) or is_pager(block.text))
            and checksum(block.text) not in self._profile.texts
        ]

    def _in_clutter(self) -> list[int]:
        """Within the story and above it, only a link goes for its place alone."""
        if self.layout is None or not self.layout.clutter:
            return []
        blocks, chosen = self._document.blocks, self._body.blocks
        end = self._places.extent(self.layout.body, chosen).stop
        return [
            index
            for index in chosen
            if self._places.of(blocks[index].element) in self.layout.clutter
            and (index >= end or _is_teaser(blocks[index]))
        ]

    def _fits(self, layout: Layout) -> bool:
        blocks = self._document.blocks
        has_body = any(self._places.of(blocks[n].element) == layout.body for n in self._body.blocks)
        return has_body and (layout.headline is None or bool(self._line(layout.headline)))

    def _line(self, place: str | None) -> str:
        line = self._places.line_at(place, self._head) if place else None
        if line is None:
            return ""
        return line.text if line.element.tag in HEADINGS else spaced(line)
