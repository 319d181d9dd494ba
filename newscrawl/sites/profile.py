"""A site's profile. It names places in the markup, and holds texts only as checksums."""

from zlib import crc32

from msgspec import Struct

FEWEST_STORIES = 6  # from which anything is learned


class Layout(Struct, frozen=True, omit_defaults=True):
    """One design of a site's stories. The strings are places, such as `div.story p.text`."""

    body: str
    headline: str | None = None
    byline: str | None = None
    time: str | None = None
    text: tuple[str, ...] = ()  # places, each with a tag, that hold the story
    teasers: tuple[str, ...] = ()  # of links to other stories
    lists: tuple[str, ...] = ()  # of comments and summaries, below the story
    # The time in its place has agreed with the feed where the page's likeliest date did not.
    time_overrules: bool = False


class Profile(Struct, frozen=True, omit_defaults=True):
    version: int = 0  # 0 until something is learned
    layouts: tuple[Layout, ...] = ()  # the latest first
    texts: tuple[int, ...] = ()  # plugs and disclaimers
    images: tuple[int, ...] = ()  # addresses of default images
    authors: tuple[int, ...] = ()  # names that pages state whoever wrote them
    title_suffixes: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()  # all that agree with the offsets seen
    month_first: bool | None = None


def checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))
