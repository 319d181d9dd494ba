"""Learns from a run of a site's stories, and says whether that is worth a new version."""

from collections.abc import Sequence
from datetime import datetime

from newscrawl.extraction.article import Draft
from newscrawl.extraction.fields.metadata import Metadata, read_metadata
from newscrawl.extraction.profile.apply import correct
from newscrawl.extraction.profile.learn import learn
from newscrawl.extraction.profile.samples import sample_of
from newscrawl.records import Labels, Page, PageType
from newscrawl.sites.profile import Profile

_WORTH_A_VERSION = 0.1  # of the stories read otherwise


def updated(drafts: Sequence[tuple[Page, Draft]], profile: Profile | None) -> Profile | None:
    """The profile after these first pages of a site's stories. Its version is left as it is."""
    known = profile or Profile()
    samples = [
        sample_of(page, draft.document, _without_feed(page, draft), draft.body)
        for page, draft in drafts
        if draft.kind is PageType.STORY or page.published_hint
    ]
    new = learn(samples, known)
    if new == known:
        return profile
    if _layouts(new) != _layouts(known) or new.month_first != known.month_first:
        return new
    changed = sum(_reading(*one, known) != _reading(*one, new) for one in drafts)
    return new if changed > max(1, _WORTH_A_VERSION * len(drafts)) else profile


def _without_feed(page: Page, draft: Draft) -> Metadata:
    """A page's own time is judged by its feed's. One stated in full needs no new reading."""
    metadata = draft.metadata
    stated = (one.when for one in metadata.dates if "stated" in one.features)
    if page.published_hint is None or any(
        when.offset is not None and when.iso() == metadata.published for when in stated
    ):
        return metadata
    fetched = datetime.fromisoformat(page.fetched).timestamp()
    return read_metadata(draft.document, url=metadata.url, fetched=fetched)


def _layouts(profile: Profile) -> set[tuple[str, str | None]]:
    return {(layout.body, layout.headline) for layout in profile.layouts}


def _reading(page: Page, draft: Draft, profile: Profile) -> tuple[object, ...]:
    metadata, body, _ = correct(
        draft.document,
        draft.metadata,
        draft.body,
        profile,
        page.labels or Labels(),
        timezone=None,
        is_dated_by_feed=page.published_hint is not None,
    )
    return metadata.title, metadata.authors, metadata.published, metadata.image, body.blocks
