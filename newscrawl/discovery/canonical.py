"""Reads the other addresses that a page gives for itself: its canonical link and shortlink."""

from stringzilla import Str

from newscrawl.discovery.anchors import is_placeholder, leads_to_a_page
from newscrawl.discovery.scan import attribute, base_of, tags_holding
from newscrawl.extraction.page_source import PageSource
from newscrawl.urls.canonical import name_of
from newscrawl.urls.clean import MAX_URL_LENGTH, clean_url, domain_of, host_of, identity

_LEAST_HEAD_BYTES = 100_000  # some sites put their <link> tags just after the head


def head_of(content: bytes, content_type: str) -> PageSource:
    """A stored page up to its last canonical link or shortlink, which costs less to prepare."""
    page = Str(content)
    head_end = max(page.find(b"</head>"), _LEAST_HEAD_BYTES)
    last = max(page.rfind(word, 0, head_end) for word in (b"canonical", b"shortlink"))
    return PageSource(content[: last + MAX_URL_LENGTH], content_type)


def canonical_of(page: PageSource, url: str) -> str | None:
    """What the page claims, believable or not."""
    return _target_of("canonical", page, url)


def canonical_on_own_domain(page: PageSource, url: str) -> str | None:
    claim = canonical_of(page, url)
    return claim if claim and domain_of(host_of(claim)) == domain_of(host_of(url)) else None


def shortlink_of(page: PageSource, url: str) -> str | None:
    """The address that WordPress and Drupal give a story by its id."""
    link = _target_of("shortlink", page, url)
    return link if link and name_of(link).ids else None


def is_language_version(page: PageSource, url: str) -> bool:
    """Whether the page lists itself among a story's languages, and so is no copy of another."""
    tags = tags_holding(page, b"link", b"hreflang")
    versions = (tag for tag in tags if attribute(tag, "hreflang").lower() not in ("", "x-default"))
    addresses = (clean_url(attribute(tag, "href"), url) for tag in versions)
    return any(address and identity(address) == identity(url) for address in addresses)


def _target_of(relation: str, page: PageSource, url: str) -> str | None:
    """Where the first usable <link> with this `rel` leads."""
    for tag in tags_holding(page, b"link", relation.encode()):
        if relation in attribute(tag, "rel").lower().split():
            href = attribute(tag, "href")
            is_usable = leads_to_a_page(href) and not is_placeholder(href)
            if is_usable and (target := clean_url(href, base_of(page, url))):
                return target
    return None
