"""Whether a page is a story, or a listing, a static page or an error.

Each sign gives points for or against. A page with a headline and prose starts ahead, because a
story that is left out is a worse loss than a stray page in the export.
"""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from newscrawl.extraction.body.selection import Body
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.fields.outlets import letters, title_parts
from newscrawl.extraction.page_signs import (
    PASSWORD_FORM,
    Declared,
    dates_every_post,
    declared_type,
    has_notice,
    is_diagnostic,
    is_error_message,
    is_unrelated,
    mentions_of_the_site,
    mentions_password,
    names_error,
    names_listing,
    names_static_page,
    tells_of_failure,
)
from newscrawl.extraction.regions import Region, Regions
from newscrawl.records import PageType
from newscrawl.text import text_size
from newscrawl.urls.classify import classify
from newscrawl.urls.clean import clean_url, host_of, identity, path_of
from newscrawl.urls.patterns import is_endless
from newscrawl.urls.words import EDITORIAL, PASS_ON, READ_ON, SERVICE

_SHORTEST_STORY = 25
_FULL_STORY = 600
_LONG_READ = 4000
_HEADLINE = 22  # names of sections and of static pages are shorter
_TEASER_LINES = 4  # from a teaser's link to its text
_LONGEST_TEASER = 900
_MOST_LINKS = 400
_LISTING = 6  # points against a page of teasers
_LISTED = 2  # points for a page that a feed names
_FEWEST_LINKS = 3  # of a page in its site's frame
_LONGEST_REQUEST = 200
_MOST_BLOCKS = 2000
_MEDIA = "img, video, audio, iframe"
_MENU_LINKS = ", ".join(
    f"{box} a[href]" for box in ("nav", "header", "footer", "[role=navigation]")
)
_NO_HOST = "https://host.invalid/"

_STORY_TYPE = re.compile(r"NewsArticle|BlogPosting|Reportage")
_OTHER_TYPES = frozenset({"CollectionPage", "SearchResultsPage", "AboutPage", "ContactPage"})
# "us" is the outlet, unless it is the US or the words are a quotation.
_SPEAKS_TO_READER = re.compile(
    r"^(?i:(?:how|why|ways) (?:to|you can) )?(?i:send|tell|join|support|help|follow|find|visit"
    r"|reach|contact|e-?mail|(?:write|work|advertise|partner|share[\w ]{0,20}) (?:to|for|with))"
    r" [uU]s\b(?!.*[:,'’\"”])"
    rf"|^(?i:{PASS_ON})\s*(?:[:|–—-]|$)"
)


_BY_DECLARATION = {
    Declared.ERROR: PageType.ERROR,
    Declared.LISTING: PageType.LISTING,
    Declared.ATTACHMENT: PageType.OTHER,
}


def page_type(
    document: Document, metadata: Metadata, body: Body, url: str | None, *, listed: bool
) -> PageType:
    """`listed`: a feed or a news sitemap names the page."""
    declared = _declared(document, metadata, url)
    if declared in _BY_DECLARATION:
        return _BY_DECLARATION[declared]
    if _heads_another_page(document, metadata, url):
        return PageType.LISTING
    is_whole = body.size >= _FULL_STORY and not is_diagnostic(body.paragraphs[0])
    if is_whole and (metadata.has_own_date or metadata.authors):
        return _by_points(document, metadata, body, url, declared, listed)
    if not is_whole and _asks_for_password(document, body):
        return PageType.OTHER
    regions = Regions(document, metadata.headline)
    content = {
        index: block
        for index, block in enumerate(document.blocks[:_MOST_BLOCKS])
        if index != metadata.headline and regions.of(index) is Region.CONTENT
    }
    if _is_error(document, metadata, body, list(content.values()), listed):
        return PageType.ERROR
    if not _has_text(metadata, body):
        if declared is Declared.STATIC or (body.box and body.box.node.css_first(_MEDIA)):
            return PageType.OTHER
        return _without_text(document, metadata, content, url)
    kind = _by_points(document, metadata, body, url, declared, listed)
    is_stray = kind is PageType.STORY and _is_stray_line(document, metadata, body)
    return PageType.EMPTY if is_stray else kind


def _declared(document: Document, metadata: Metadata, url: str | None) -> Declared | None:
    """What the publishing system calls the page."""
    attrs = document.tree.body.attributes if document.tree.body else {}
    declared = declared_type(f"{attrs.get('class') or ''} {attrs.get('id') or ''}", url)
    if declared:
        return declared
    names = (meta.get("content") for meta in document.metas if meta.get("name") == "generator")
    if not dates_every_post(next(names, None) or ""):
        return None
    articles = (element.names for element in document.elements if element.tag == "article")
    is_static = declared_type(next(articles, ""), None) is Declared.STATIC
    is_anonymous = not (metadata.published or _is_signed(document, metadata))
    return Declared.STATIC if is_static or is_anonymous else None


def _is_signed(document: Document, metadata: Metadata) -> bool:
    """Some systems sign every page with the site's name."""
    return any(one != metadata.source or one not in document.title for one in metadata.authors)


def _heads_another_page(document: Document, metadata: Metadata, url: str | None) -> bool:
    """A listing may show whole stories. Its first headline links away, and is not its title."""
    if metadata.headline is None or not url or document.blocks[metadata.headline].link_share < 0.8:
        return False
    block = document.blocks[metadata.headline]
    if letters(block.text) in letters(document.title + document.meta("og:title")):
        return False
    link: Element | None = block.holder
    while link is not None and link.tag != "a":
        link = link.parent
    target = clean_url(link.attrs.get("href") or "", url) if link else None
    if target is None or identity(target) == identity(url) or host_of(target) != host_of(url):
        return False
    if classify(target, block.text) != "article" or _declared_points(document, metadata) == 3:
        return False
    peers = (one.link_share for one in document.blocks if one.element.tag == block.element.tag)
    return classify(url) != "article" or sum(peers) > 3


def _asks_for_password(document: Document, body: Body) -> bool:
    """The first lines of a subscribers' story may stand above a login form too."""
    if document.tree.css_first(f"form.{PASSWORD_FORM}"):
        return True
    asks = body.size < _LONGEST_REQUEST and mentions_password(" ".join(body.paragraphs))
    return bool(asks and document.tree.css_first("input[type=password]"))


def _has_text(metadata: Metadata, body: Body) -> bool:
    """A news flash may be a few words, under its headline and its date."""
    if body.size >= _SHORTEST_STORY:
        return True
    if not (body.paragraphs and metadata.has_own_date and metadata.headline is not None):
        return False
    text = body.paragraphs[-1]
    is_sentence = text.endswith((".", "。", "!", "！"))
    return (is_sentence or body.box is not None) and not text.endswith(("…", "..."))


def _is_reported(document: Document, metadata: Metadata) -> bool:
    """Whether the page is dated or signed, and shows the headline that goes with that."""
    if metadata.headline is None or not (metadata.has_own_date or metadata.authors):
        return False
    if metadata.published_from not in ("text", "time") and not _is_titled(document, metadata):
        return False
    shown, title = letters(document.blocks[metadata.headline].text), letters(metadata.title or "")
    return shown in title or title in shown


def _is_error(
    document: Document, metadata: Metadata, body: Body, content: list[Block], listed: bool
) -> bool:
    """A report is an error only by its own words. Any other short page needs less to be one."""
    title = metadata.title or ""
    is_reported = _is_reported(document, metadata)
    # The model leaves out what does not read like a story, and then takes whatever else there is.
    shown = [block.text for block in content if block.link_share < 0.5]
    has_text = body.size >= _SHORTEST_STORY and (is_reported or body.confidence > 0.8)
    if is_error_message(body.paragraphs) or (not has_text and is_error_message(shown)):
        return True
    # A framework's debugging page is long, and headed by the exception.
    if not is_reported and is_diagnostic(title):
        return True
    if body.size >= _FULL_STORY:
        return False
    said = " ".join((body.paragraphs or shown)[:12])
    headings = [block.text for block in content[:_FEWEST_LINKS] if block.element.tag in HEADINGS]
    if metadata.headline is not None:
        headings.append(document.blocks[metadata.headline].text)
    names = (title, *title_parts(title)[:1], *headings)
    if any(names_error(name) or is_diagnostic(name) for name in names):
        if is_reported:
            return not body.paragraphs or has_notice(said)
        return not (listed and has_text and _is_titled(document, metadata) and is_unrelated(said))
    text = ". ".join([*headings, said])
    if is_reported:
        return any(map(has_notice, headings)) and has_notice(said)
    if names_static_page(title, metadata.source or ""):
        return False
    is_bare = sum(element.tag == "a" for element in document.elements) < _FEWEST_LINKS
    is_headed = _is_titled(document, metadata) and text_size(title) >= _HEADLINE
    return tells_of_failure(text) and (is_bare or not is_headed or has_notice(text))


def _is_titled(document: Document, metadata: Metadata) -> bool:
    """Whether the page shows a heading that its <title>, if it has one, repeats."""
    if metadata.headline is None:
        return False
    heading = letters(document.blocks[metadata.headline].text)
    return not document.title or heading in letters(document.title + document.meta("og:title"))


def _is_stray_line(document: Document, metadata: Metadata, body: Body) -> bool:
    """A line or two with no date and no headline of their own are no story, in any language."""
    if body.size >= _LONGEST_REQUEST or not body.blocks or _is_reported(document, metadata):
        return False
    if metadata.headline is None:
        return True
    heading = document.blocks[metadata.headline].text
    return text_size(heading) < _HEADLINE and not _is_titled(document, metadata)


def _without_text(
    document: Document, metadata: Metadata, content: dict[int, Block], url: str | None
) -> PageType:
    title = metadata.title or ""
    if names_static_page(title, metadata.source or ""):
        return PageType.OTHER
    if names_listing(title):
        return PageType.LISTING
    if metadata.has_own_date and url is not None and classify(url) == "article":
        return PageType.EMPTY  # a story's frame, which may link to other stories
    has_headlines = any(block.linked >= _HEADLINE for block in content.values())
    linking = {index for index, block in content.items() if block.linked}
    if has_headlines or _story_links(document, linking, url or _NO_HOST):
        return PageType.LISTING
    return PageType.EMPTY


def _by_points(
    document: Document,
    metadata: Metadata,
    body: Body,
    url: str | None,
    declared: Declared | None,
    listed: bool,
) -> PageType:
    title = metadata.title or ""
    # A post or a feed's item may well be headed "About the ferry" or "Latest news".
    is_known_post = metadata.has_own_date and (listed or declared is Declared.POST)
    if not is_known_post and names_static_page(title, metadata.source or ""):
        return PageType.OTHER
    if not listed and _is_static(document, metadata, body, url, declared):
        return PageType.OTHER
    points = _points(document, metadata, body, url, listed) + 4 * (declared is Declared.POST)
    if not is_known_post and names_listing(title):
        points -= 5
    if points > _LISTING:
        return PageType.STORY
    as_listing = _listing_points(document, metadata, body, url or _NO_HOST)
    if points > as_listing:
        return PageType.STORY
    is_front = url is not None and path_of(url) == "/"
    return PageType.LISTING if as_listing or is_front or names_listing(title) else PageType.OTHER


def _is_static(
    document: Document, metadata: Metadata, body: Body, url: str | None, declared: Declared | None
) -> bool:
    """Whether it is a page that stays, such as "About us", by signs that need no language."""
    if declared is not Declared.STATIC:
        if declared is Declared.POST or metadata.published or _is_signed(document, metadata):
            return False
        return _declared_points(document, metadata) < 3 and _is_in_menu(document, metadata, url)
    if _is_in_menu(document, metadata, url):
        return True
    # Some sites publish stories as static pages: dated ones, or long reads.
    if body.size >= _LONG_READ and text_size(metadata.title or "") >= _HEADLINE:
        return not metadata.has_own_date and _speaks_of_the_site(body) > 1
    return not metadata.has_own_date or body.size < _FULL_STORY or _speaks_of_the_site(body) > 0


def _is_in_menu(document: Document, metadata: Metadata, url: str | None) -> bool:
    """Whether the site's own menu links to this very page, under the page's title."""
    if url is None:
        return False
    title = letters(metadata.title or "")
    for link in document.tree.css(_MENU_LINKS)[:_MOST_LINKS]:
        label, href = letters(link.text()), link.attrs.get("href") or "#"
        if not label or label not in title or href.startswith("#"):
            continue
        target = clean_url(href, url)
        if target and identity(target) == identity(url) and _is_menu_entry(link, url):
            return True
    return False


def _is_menu_entry(link: LexborNode, url: str) -> bool:
    """A story links to itself too: from its headline, its breadcrumbs or a list of headlines."""
    box = link
    while len(links := box.css("a[href]")) < _FEWEST_LINKS:
        if box.tag in ("nav", "header", "footer", *HEADINGS) or box.parent is None:
            return False
        box = box.parent
    around = f"{box.attributes} {box.parent.attributes if box.parent else ''}"
    if (box.tag == "header" and box.css_first("h1")) or "crumb" in around.lower():
        return False
    others = [other for other in links[:_MOST_LINKS] if other.mem_id != link.mem_id]
    targets = (clean_url(other.attrs.get("href") or "", url) or "" for other in others)
    if all(url.startswith(target.rstrip("/")) for target in targets):
        return False
    return 2 * sum(text_size(other.text(strip=True)) < _HEADLINE for other in others) > len(others)


def _speaks_of_the_site(body: Body) -> int:
    """In how many ways the text opens by speaking of the site itself."""
    return mentions_of_the_site(" ".join(body.paragraphs[:12])[:3000])


def _points(
    document: Document, metadata: Metadata, body: Body, url: str | None, listed: bool
) -> float:
    title = metadata.title or ""
    declared = _declared_points(document, metadata)
    dated = metadata.has_own_date or listed
    is_signed = _is_signed(document, metadata)
    is_anonymous = not (dated or is_signed)
    points = 1 + declared + 1.5 * dated + is_signed + _LISTED * listed
    points += (address := _address_points(url, title))
    # Many sites call every page a website, so this counts only where the address agrees.
    if (
        -3 < address < 0
        and declared < 3
        and body.size < _LONG_READ
        and document.meta("og:type") == "website"
    ):
        points -= 3 if text_size(title) < _HEADLINE else 1.5 * is_anonymous
    if is_anonymous and _SPEAKS_TO_READER.search(title):
        points -= 3
    elif text_size(title) >= _HEADLINE and metadata.headline is not None:
        points += 1
    elif body.size < _FULL_STORY:
        points -= 0.5
    if body.confidence < 0.3:
        points -= 2
    if 0 < points <= (1.5 if dated else 3.75) and declared < 2:
        points -= min(_speaks_of_the_site(body), 3) * (0.5 if dated else 1.25)
    return points


def _declared_points(document: Document, metadata: Metadata) -> float:
    """What the markup calls the page. Publishing systems call any page an `article`."""
    kinds = re.findall(r"\w+", " ".join(str(item.get("@type")) for item in metadata.objects))
    stories = sum(bool(_STORY_TYPE.search(kind)) for kind in kinds)
    if 0 < stories <= 2:
        return 3
    if not _OTHER_TYPES.isdisjoint(kinds):
        return -3
    if document.meta("article:published_time"):
        return 2
    return 1 if "Article" in kinds else 0


def _address_points(url: str | None, title: str) -> float:
    if url is None:
        return 0
    if url.count("/") == 3 and url.endswith("/"):
        return -3
    kind = classify(url)
    if kind == "article":
        # An id makes no story of /staff/ann-lee-1042.
        folders = url.split("/")[3:-1]
        is_among_service = not SERVICE.isdisjoint(folders) and EDITORIAL.isdisjoint(folders)
        return -1 if is_among_service and text_size(title) < _HEADLINE else 1.5
    if _spells(url, title):
        return -1.5 if kind == "other" else 0
    if kind == "other" or is_endless(url):
        return -3
    names_section = url.rstrip("/").rpartition("/")[2].isalpha() and text_size(title) < _HEADLINE
    return -2.5 if names_section else -1


def _spells(url: str, title: str) -> bool:
    """Whether the address is a slug of this headline, and the headline more than a name."""
    words = re.findall(r"[^\W\d_]+", url.rstrip("/").rpartition("/")[2].removesuffix(".html"))
    return bool(words) and title.count(" ") >= 3 and all(word in title.lower() for word in words)


def _listing_points(document: Document, metadata: Metadata, body: Body, url: str) -> float:
    """How far the page is links to other stories, and its prose their teasers."""
    if not body.blocks:
        return 0
    blocks = document.blocks
    first = body.blocks[0] if metadata.headline is None else min(metadata.headline, body.blocks[0])
    around = range(max(first - _TEASER_LINES, 0), min(body.blocks[-1] + 40, len(blocks)))
    linking = {index for index in around if _may_be_teaser(blocks[index])}
    listed = sum(_headlines_in(blocks[index]) for index in around if index > first)
    # Reading addresses is slow, and most stories are cleared even if every link counts.
    at_worst = _as_listing(document, metadata, body, linking, listed)
    if at_worst == 0 or len(linking) > _MOST_LINKS:
        return at_worst
    if metadata.headline in linking and (url == _NO_HOST or classify(url) == "article"):
        linking.remove(metadata.headline)  # a story's headline may link to the story itself
    return _as_listing(document, metadata, body, _story_links(document, linking, url), listed)


def _as_listing(
    document: Document, metadata: Metadata, body: Body, links: set[int], listed: int
) -> float:
    blocks = document.blocks
    teasers: set[int] = set()
    teased = 0
    for link in links:
        # A headline links to the text below it, and "read more" to the text above.
        step = -1 if _reads_on(blocks[link]) else 1
        for index in range(link, link + step * (_TEASER_LINES + 1), step):
            if not 0 <= index < len(blocks) or (
                index != link and (index in links or index == metadata.headline)
            ):
                break
            teasers.add(index)
            if (unlinked := text_size(blocks[index].text) * (1 - blocks[index].link_share)) > 60:
                teased += unlinked < _LONGEST_TEASER
                break
    prose = [index for index in body.blocks if blocks[index].element.tag not in HEADINGS]
    own = [index for index in prose if index not in teasers]
    own_size = sum(text_size(blocks[index].text) for index in own)
    mostly_teasers = own_size < 0.4 * body.size
    has_headline = text_size(metadata.title or "") >= _HEADLINE
    # A story may have a link before each later paragraph, but it opens with its own words.
    opens_itself = has_headline and own_size > 100 and own[0] == prose[0] < min(links, default=0)
    if teased >= 2 and mostly_teasers:
        return 1.5 if opens_itself else _LISTING
    if teasers and own_size < _SHORTEST_STORY:  # a section with a single story
        return 1.5 if has_headline and metadata.headline not in links else _LISTING
    if (
        len(links) + listed >= 3 and own_size < 300
    ):  # a line about the section, and then its stories
        return 1 if (has_headline or metadata.published) and not mostly_teasers else 3
    return 0


def _headlines_in(block: Block) -> int:
    """How many links as long as headlines a folded list holds."""
    is_list = block.element.tag in ("ul", "ol") and block.link_share == 1
    return sum(text_size(item) >= _HEADLINE for item in block.pieces[:20]) if is_list else 0


def _may_be_teaser(block: Block) -> bool:
    """Whether a block is a link, begins with a long one, or ends with "read more"."""
    if block.linked < 4 or block.element.tag in ("nav", "ul", "ol"):
        return False
    opens_with_link = len(block.pieces[0].strip()) <= max(24, block.linked)
    return block.link_share > 0.8 or opens_with_link or _reads_on(block)


def _reads_on(block: Block) -> bool:
    ending = "".join(block.pieces[-2:]).strip() if block.pieces[-1].isspace() else block.pieces[-1]
    return READ_ON.fullmatch(ending.strip(" \n[]【】»›→>.…").lower()) is not None


def _story_links(document: Document, linking: set[int], url: str) -> set[int]:
    """Those of the blocks that begin with a link to another story of the same site."""
    links = (
        element
        for element in document.elements
        if element.tag == "a" and element.start in linking and element.start < element.end
    )
    first_links = islice(links, 3 * _MOST_LINKS)
    return {link.start for link in first_links if _leads_to_story(link, document, url)}


def _leads_to_story(link: Element, document: Document, url: str) -> bool:
    block = document.blocks[link.start]
    text = block.text if block.link_share > 0.8 else link.text
    is_headline = text_size(text) >= _HEADLINE and block.text.find(text) <= 24
    if not (block.link_share > 0.8 or is_headline or _reads_on(block)):
        return False
    target = clean_url(link.attrs.get("href") or "", url)
    if target is None or target == url:
        return False
    host, own_host = host_of(target), host_of(url)
    same_site = url == _NO_HOST or host.split(".")[-2:] == own_host.split(".")[-2:]
    return same_site and classify(target, text) == "article"
