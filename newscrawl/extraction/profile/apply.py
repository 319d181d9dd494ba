"""Corrects the reading of one page by its site's profile, and by its feed's entry."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from newscrawl.dates.partial import PartialTime, zone_named
from newscrawl.extraction.body.clutter import without_clutter
from newscrawl.extraction.body.cues import has_cue
from newscrawl.extraction.body.paywall import is_prompt
from newscrawl.extraction.body.selection import Body
from newscrawl.extraction.document import HEADINGS, Block, Document
from newscrawl.extraction.fields.authors import people_in
from newscrawl.extraction.fields.context import is_prose, spaced
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.fields.outlets import letters
from newscrawl.extraction.live_blogs import LiveBlog
from newscrawl.extraction.notices import is_note, is_promotion
from newscrawl.extraction.profile.clutter import is_teaser
from newscrawl.extraction.profile.places import extent, line_at, place_of, tagged_place_of
from newscrawl.extraction.profile.samples import head_of, near_body
from newscrawl.extraction.profile.times import is_same_time, placed, time_in
from newscrawl.extraction.render import is_pager, paragraphs_of
from newscrawl.extraction.structured_data import visible
from newscrawl.records import Labels
from newscrawl.sites.profile import Layout, Profile, checksum

_LONGEST_LABEL = 50
_LONGEST_CAPTION = 200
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
    if not is_dated_by_feed and (shown := page.better_time()):
        published, origin = shown.placed_in(zone_named(timezone)).iso(), "text"
    if published and profile.zones:
        published = placed(PartialTime.from_iso(published), profile.zones).iso()
    is_default_image = checksum(metadata.image or "") in profile.images
    metadata = replace(
        metadata,
        title=page.title(labels.title),
        authors=page.authors(labels.author),
        published=published,
        published_from=origin,
        image=None if is_default_image else metadata.image,
    )
    return Corrected(metadata, page.body(), page.layout is not None)


def _may_be_story(block: Block) -> bool:
    text = block.text
    if block.holder.hidden or (block.images and len(text) < _LONGEST_CAPTION):
        return False
    return not (has_cue(text) or is_promotion(text) or is_pager(text) or is_prompt(text))


def _is_label(block: Block) -> bool:
    return block.element.tag in HEADINGS and len(block.text) < _LONGEST_LABEL


class _Page:
    def __init__(
        self, document: Document, metadata: Metadata, body: Body, profile: Profile
    ) -> None:
        self._document, self._metadata, self._body = document, metadata, body
        self._profile = profile
        self.layout = next(filter(self._fits, profile.layouts), None)

    def title(self, in_feed: str) -> str | None:
        title = self._metadata.title or ""
        for suffix in self._profile.title_suffixes:
            title = title.removesuffix(suffix)
        shown = self._line(self.layout.headline if self.layout else None)
        if shown in ("", title):
            return title or in_feed or None
        own, there, listed = letters(title), letters(shown), letters(in_feed)
        # The line may hold a badge besides the title, or only its first half.
        is_right = own == listed or (there != listed and (own in there or there in own))
        return title if title and is_right else visible(shown)

    def authors(self, in_feed: str) -> list[str]:
        authors, language = self._metadata.authors, self._metadata.language
        if authors and checksum(", ".join(authors)) not in self._profile.authors:
            return authors
        shown = self._line(self.layout.byline if self.layout else None)
        names = people_in(shown, language) or people_in(in_feed, language)
        return [name for name in names if name != self._metadata.source] or authors

    def better_time(self) -> PartialTime | None:
        if self.layout is None:
            return None
        is_unsure = self._metadata.published_from in _UNSURE_ORIGINS
        if not (is_unsure or self.layout.time_overrules):
            return None
        line = self._line(self.layout.time)
        shown = time_in(line, self._metadata.language, self._profile.month_first)
        published = self._metadata.published
        found = PartialTime.from_iso(published) if published else None
        return None if is_same_time(shown, found) else shown

    def body(self) -> Body:
        body, blocks, texts = self._body, self._document.blocks, self._profile.texts
        dropped = {n for n in body.blocks if texts and checksum(blocks[n].text) in texts}
        added: list[int] = []
        if self.layout:
            first = next(self._at(self.layout.body, body.blocks))
            story = extent(blocks, first, next(self._at(self.layout.body, reversed(body.blocks))))
            dropped.update(self._in_clutter(self.layout, story))
            added = self._overlooked(self.layout, story)
        if not (dropped or added) or self._is_live():
            return body
        kept = sorted({*body.blocks, *added} - dropped)
        while kept and kept[-1] + 1 in dropped and _is_label(blocks[kept[-1]]):
            dropped.add(kept.pop())
        if not kept:  # the plug is this page's story
            return body
        return replace(body, paragraphs=paragraphs_of(blocks[n] for n in kept), blocks=kept)

    def _is_live(self) -> bool:
        """A live blog's entries look like comments, and their text is not its blocks alone."""
        return self._document.is_live_blog or bool(LiveBlog.of(self._body.paragraphs).entries)

    def _overlooked(self, layout: Layout, story: range) -> list[int]:
        """Lines in the places where the site has its text, unless their words give them away."""
        blocks, chosen = self._document.blocks, self._body.blocks
        near, within = near_body(chosen, self._metadata), range(story.start, chosen[-1])
        found = [
            index
            for index in sorted({*near}.difference(chosen))
            if (blocks[index].link_share <= 0.5 if index in within else is_prose(blocks[index]))
            and tagged_place_of(blocks[index].element) in layout.text
            and checksum(blocks[index].text) not in self._profile.texts
            and _may_be_story(blocks[index])
        ]
        if sum(index > chosen[-1] for index in found) == 1:
            found.pop()  # a last paragraph alone is mostly a plug
        if not found:
            return []
        shown = {self._metadata.title, *(blocks[index].text for index in chosen)}
        tidy = without_clutter(sorted(chosen + found), self._document, self._metadata)
        return [index for index in found if index in tidy and blocks[index].text not in shown]

    def _in_clutter(self, layout: Layout, story: range) -> Iterator[int]:
        blocks, chosen = self._document.blocks, self._body.blocks
        for place in layout.teasers:
            yield from self._at(place, (index for index in chosen if is_teaser(blocks[index])))
        for place in layout.lists:
            below = self._at(place, (index for index in chosen if index >= story.stop))
            yield from (index for index in below if not is_note(blocks[index].text))

    def _fits(self, layout: Layout) -> bool:
        has_body = next(self._at(layout.body, self._body.blocks), None) is not None
        return has_body and (layout.headline is None or bool(self._line(layout.headline)))

    def _at(self, place: str, among: Iterable[int]) -> Iterator[int]:
        blocks = self._document.blocks
        return (index for index in among if place_of(blocks[index].element) == place)

    def _line(self, place: str | None) -> str:
        line = line_at(place, head_of(self._document, self._metadata)) if place else None
        if line is None:
            return ""
        return line.text if line.element.tag in HEADINGS else spaced(line)
