"""The lists and patterns of words.toml, which explains each."""

import re

from newscrawl.text import word_lists

_FILE = word_lists(__file__)
_PATTERNS: dict[str, str] = _FILE["patterns"]


def _words(name: str) -> frozenset[str]:
    return frozenset(_FILE["lists"][name].split())


TOPICS = _words("topics")
TAGS = TOPICS | _words("tags")
ENDLESS = TAGS | _words("searches")
SECTIONS = _words("sections")
STORIES = _words("stories")
NEWS = _words("news")
NOT_NEWS = _words("not_news")
LISTED = ENDLESS | (SECTIONS - {"page", "pages"})
EDITORIAL = LISTED | NEWS | _words("editorial")
AGAINST = ENDLESS | SECTIONS | NOT_NEWS

SERVICE = _words("service")
CONNECTING = _words("connecting")
SERVICE_OR_SECTION = _words("service_or_section")
SERVICE_ALONE = (SERVICE - SERVICE_OR_SECTION) | _words("service_names")
SERVICE_OR_CONNECTING = SERVICE | CONNECTING
SERVICE_HOSTS = _words("service_hosts")

PAGE_EXTENSIONS = _words("page_extensions")
IMAGE_EXTENSIONS = _words("image_extensions")
FILE_EXTENSIONS = IMAGE_EXTENSIONS | _words("file_extensions")

ALWAYS_TRACKING = re.compile(_PATTERNS["always_tracking"], re.VERBOSE)
USUALLY_TRACKING = re.compile(_PATTERNS["usually_tracking"], re.VERBOSE)
SOMETIMES_TRACKING = _words("sometimes_tracking")

PASS_ON = "".join(_PATTERNS["pass_on"].splitlines())  # for use in any pattern, verbose or not
SERVICE_ANCHOR = re.compile(f"{PASS_ON}|{_PATTERNS['service_anchor']}", re.VERBOSE)
READ_ON = re.compile(_PATTERNS["read_on"], re.VERBOSE)
