"""Learns from a run of a site's stories, and says whether that is worth a new version."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from newscrawl.extraction.article import extract_story
from newscrawl.extraction.profile.learn import learn
from newscrawl.extraction.profile.samples import Sample, sample_of
from newscrawl.records import Article, Page
from newscrawl.sites.profile import Profile
from newscrawl.sites.site import Site

_WORTH_A_VERSION = 0.1  # of the stories read otherwise


def updated(pages: Sequence[Page], profile: Profile | None) -> Profile | None:
    """The profile after these first pages of a site's stories. Its version is left as it is."""
    known = profile or Profile()
    new = learn([sample for page in pages for sample in _samples(page)], known)
    if new == known:
        return profile
    if _layouts(new) != _layouts(known):
        return new
    changed = sum(_reading(page, known) != _reading(page, new) for page in pages)
    return new if changed > max(1, _WORTH_A_VERSION * len(pages)) else profile


def _samples(page: Page) -> Iterator[Sample]:
    """A page is read without its feed's entry, by which that reading is then judged."""
    found: list[Sample] = []
    bare = replace(page, published_hint=None, labels=None)
    article = extract_story(
        [bare],
        None,
        lambda read: found.append(sample_of(page, read.document, read.metadata, read.body)),
    ).article
    if article.is_article or page.published_hint:
        yield from found


def _layouts(profile: Profile) -> set[tuple[str, str | None]]:
    return {(layout.body, layout.headline) for layout in profile.layouts}


def _reading(page: Page, profile: Profile) -> Article:
    return extract_story([page], Site(page.site, (), profile=profile)).article
