"""Rules that tidy the model's choice of blocks, where a page leaves no room for doubt."""

import re
from itertools import accumulate, pairwise

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.body.clutter import without_clutter
from newscrawl.extraction.body.cues import MARK, has_cue, marks_of
from newscrawl.extraction.body.paywall import is_prompt
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.context import is_prose
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.fields.outlets import letters
from newscrawl.extraction.notices import is_note
from newscrawl.extraction.page_signs import is_php_warning
from newscrawl.extraction.render import is_pager
from newscrawl.text import text_size

CLUE = 30  # characters that identify a passage
_LONGEST_LINE = 100
_DEEPEST_PLAIN = 6
_LONGEST_GAP = 400
_SHORTEST_COPY = 60
_MANY_LINES = 50
_HEAD_LINES = 3
_LONGEST_KICKER = 40
_LONGEST_HEADLINE = 200
_FARTHEST_NOTE = 6  # blocks below the story
_SHORTEST_NOTE = 15
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\w+")
_RULE = re.compile(r"[-–—_*=~#•·.<> ]+")
_POST = re.compile(r"tweet|twitter|instagram|tiktok|bluesky|mastodon|text-post|fb-xfbml")
_CREDIT = re.compile(r"^[—–]|\(@[\w.]+\)|^.{0,30}Instagram.{0,12}$")
_STOPS = tuple('.!?。！？"”»“’」।؟')
_HARMLESS = sum(MARK[f"{name}_tag"] for name in ("list", "table", "quote", "bold"))
_TRAILER = re.compile(
    r"[\W_]*(?:(?:责任|責任|本文|值班|网站)?(?:编辑|編輯)|责编|責編|校对|审核|选稿)\s?[:：/|丨].{0,30}"
)


def tidy(chosen: list[int], document: Document, metadata: Metadata) -> list[int]:
    blocks = document.blocks[: metadata.end]
    chosen = _with_plain_neighbours(_without_hidden_copies(chosen, blocks), blocks, metadata)
    chosen = [index for index in chosen if not _repeats_headline(blocks[index], blocks, metadata)]
    chosen = [index for index in chosen if not _is_stray_warning(blocks[index])]
    chosen = _without_copies(_with_quoted_posts(chosen, blocks), blocks)
    chosen = without_clutter(_without_comments(chosen, blocks), document, metadata)
    head = [n for n in chosen[:_HEAD_LINES] if _belongs_to_head(blocks[n], document, metadata)]
    if head:  # what little stands above it is a kicker or a category
        head += [n for n in chosen[:_HEAD_LINES] if n < head[-1] and _is_kicker(blocks[n])]
    chosen = [index for index in chosen if index not in head] or chosen
    start, end = 0, len(chosen)
    while end > start and _is_dateline(blocks[chosen[start]], metadata):
        start += 1
    while end - start > 1 and _is_trailer(blocks[chosen[end - 1]], metadata):
        end -= 1
    return _with_notes(chosen[start:end], blocks, metadata)


def _with_notes(chosen: list[int], blocks: list[Block], metadata: Metadata) -> list[int]:
    """A correction or a retraction belongs to the story, even in a box above or below it."""
    if not chosen:
        return chosen
    first = chosen[0] if metadata.headline is None else min(metadata.headline + 1, chosen[0])
    notes = [
        index
        for index in {*range(first, min(chosen[-1] + _FARTHEST_NOTE, len(blocks)))} - {*chosen}
        if len(blocks[index].text) > _SHORTEST_NOTE
        and is_note(blocks[index].text)
        and blocks[index].link_share < 0.5
        and not blocks[index].holder.hidden
    ]
    return sorted(chosen + notes)


def _without_hidden_copies(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Pages repeat their story out of sight, for search engines or for another screen size."""
    hidden = {index for index in chosen if blocks[index].holder.hidden}
    if not hidden:
        return chosen
    texts = (blocks[index].text for index in chosen if index not in hidden)
    openings = {text[:CLUE] for text in texts if len(text) >= CLUE}

    def is_copy(text: str) -> bool:
        return any(text[at : at + CLUE] in openings for at in range(min(len(text), 1000)))

    return [index for index in chosen if index not in hidden or not is_copy(blocks[index].text)]


def _without_copies(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Drop the paragraphs that repeat those just before them in a box for another screen size."""
    texts = [blocks[index].text for index in chosen]
    if len(set(texts)) == len(texts):
        return chosen
    sizes = [0, *accumulate(map(text_size, texts))]
    first: dict[str, int] = {}
    copies: set[int] = set()
    done = 0
    for place, text in enumerate(texts):
        gap = place - first.setdefault(text, place)
        if not gap or place < done or sizes[place + 1] - sizes[place] < _SHORTEST_COPY:
            continue
        one, other = blocks[chosen[place - gap]].element, blocks[chosen[place]].element
        if other.tag in ("td", "th") or (one.parent is other.parent and one.names == other.names):
            continue
        start = end = place
        while start > max(gap, done) and texts[start - 1] == texts[start - 1 - gap]:
            start -= 1
        while end < len(texts) and texts[end] == texts[end - gap]:
            end += 1
        done = end
        # A list's entries are set alike and may share much, and a summary may quote a paragraph.
        share = 1 if end - start == 1 or setting_of(one) == setting_of(other) else 1 / 3
        if sizes[end] - sizes[start] >= share * (sizes[start] - sizes[start - gap]):
            copies.update(range(start, end))
    return [index for place, index in enumerate(chosen) if place not in copies]


def setting_of(element: Element) -> list[tuple[str, str]]:
    """The tags and classes around an element, without the numbers that count their like."""
    around = []
    while element.parent is not None:
        around.append((element.tag, _NUMBER.sub("", element.attrs.get("class") or "")))
        element = element.parent
    return around


def _without_comments(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Unmarked comments weigh as much as a story: a long run of short lines after its last."""
    last = next((index for index in reversed(chosen) if is_prose(blocks[index])), None)
    if last is None:
        return chosen
    lines = [index for index in chosen if index > last and blocks[index].element.tag == "p"]
    box = blocks[last].element.parent
    if box is not None and sum(index >= box.end for index in lines) > _MANY_LINES:
        return [index for index in chosen if index < box.end]
    if len(lines) > 10 * _MANY_LINES:
        return [index for index in chosen if index <= last]
    return chosen


def _with_quoted_posts(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Add the words of a quotation that follows a paragraph, whatever widget holds it."""
    added = set(chosen)
    for index in chosen:
        is_announced = blocks[index].text.endswith((":", "："))
        for at in range(index + 1, min(index + _LONGEST_GAP, len(blocks))):
            block = blocks[at]
            quote = None if at in added else _quotation_around(block)
            if quote is None or not (is_announced or _POST.search(quote.names)):
                break
            is_credit = _CREDIT.search(block.text) or block.link_share > 0.8
            if not is_credit and not block.holder.hidden:
                added.add(at)
    return sorted(added)


def _quotation_around(block: Block) -> Element | None:
    element: Element | None = block.element
    for _ in range(_DEEPEST_PLAIN):
        if element is None or element.tag == "blockquote":
            return element
        element = element.parent
    return None


def _with_plain_neighbours(chosen: list[int], blocks: list[Block], metadata: Metadata) -> list[int]:
    """Add the bare lines between chosen blocks, and the bare sentences before and after them.

    The model tends to drop short lines, which on most pages are labels. Those have names or links.
    """
    if not chosen:
        return chosen
    homes = {blocks[index].element.parent for index in chosen}
    first = 0 if metadata.headline is None else metadata.headline + 1

    def sentences_in(places: range) -> list[int]:
        run: list[int] = []
        length = 0
        for index in places[:_LONGEST_GAP]:
            block = blocks[index]
            if not is_plain(block, homes) or (places.step < 0 and _may_be_byline(block, metadata)):
                break
            if block.text.endswith(_STOPS):
                length = len(run) + 1
            elif block.element.tag not in (*HEADINGS, "li"):
                break
            run.append(index)
        return run[:length]

    added = sentences_in(range(chosen[0] - 1, first - 1, -1))
    added += sentences_in(range(chosen[-1] + 1, len(blocks)))
    for before, after in pairwise(chosen):
        if 1 < after - before < _LONGEST_GAP:
            gap = range(max(before + 1, first), after)
            if all(is_plain(blocks[index], homes) for index in gap):
                added += gap
    return sorted(chosen + added)


def is_plain(block: Block, homes: set[Element | None]) -> bool:
    """Whether only nameless, ordinary elements lie between a block and the story's paragraphs."""
    if block.link_share > 0.5 or block.images or block.holder.hidden:
        return False
    element: Element | None = block.holder
    for _ in range(_DEEPEST_PLAIN):
        if element in homes:
            return not has_cue(block.text)
        if element is None or "class" in element.attrs or "id" in element.attrs:
            break
        if marks_of(element) & ~_HARMLESS:
            break
        element = element.parent
    return False


def _repeats_headline(block: Block, blocks: list[Block], metadata: Metadata) -> bool:
    if block.text == metadata.title:
        return True
    if metadata.headline is None or block.element.tag not in HEADINGS:
        return False
    headline = blocks[metadata.headline]
    return block.element is headline.element or block.text == headline.text


def _belongs_to_head(block: Block, document: Document, metadata: Metadata) -> bool:
    """Whether an opening line is the byline, the date, or the headline in another form."""
    text = block.text
    if len(text) > _LONGEST_HEADLINE or text.endswith((".", "。")):
        return False
    if _is_byline(block, metadata):
        return True
    if _is_own_date(block, metadata) or _rewords_headline(block, metadata.title or ""):
        return True
    own = letters(text)
    for title in map(letters, (metadata.title or "", document.meta("og:title"))):
        shorter, longer = sorted((own, title), key=len)
        is_part = longer.endswith(shorter) or (own is shorter and longer.startswith(shorter))
        if is_part and len(shorter) > 0.6 * len(longer):
            return True
    return False


def _is_own_date(block: Block, metadata: Metadata) -> bool:
    dates = find_dates(block.text, metadata.language) if len(block.text) < _LONGEST_KICKER else ()
    is_own = any((metadata.published or "").startswith(str(one.when.day)) for one in dates)
    return is_own and block.element.tag not in HEADINGS and _is_dateline(block, metadata)


def _rewords_headline(block: Block, title: str) -> bool:
    """Pages write one headline for search engines and show another."""
    element = block.element
    if not {"h1", "h2"} & {element.tag, element.parent and element.parent.tag}:
        return False
    own, known = (set(_WORD.findall(text.lower())) for text in (block.text, title))
    return len(own & known) >= max(4, 0.7 * len(own), 0.4 * len(known))


def _is_kicker(block: Block) -> bool:
    return len(block.text) < _LONGEST_KICKER and not block.text.endswith((".", "。"))


def _is_stray_warning(block: Block) -> bool:
    """PHP sets the kind, the file and the line in bold. A story that quotes it does not."""
    return len(block.pieces) > 3 and block.element.tag != "pre" and is_php_warning(block.text)


def _is_dateline(block: Block, metadata: Metadata) -> bool:
    """Whether a line is little more than the story's date, authors and source."""
    rest = text = block.text
    if len(text) > _LONGEST_LINE:
        return False
    for dated in reversed(list(find_dates(text, metadata.language))):
        rest = rest[: dated.start] + rest[dated.end :]
    for name in filter(None, (*metadata.authors, metadata.source)):
        rest = rest.replace(name, "")
    left = sum(map(str.isalpha, rest))
    if text.endswith(_STOPS):  # "It opens on 3 May 2024." is news
        return rest != text and left <= 3
    is_short = left <= (8 if max(text) > "\u3000" else 24)
    return is_short and (rest != text or block.holder.tag == "time")


def _is_byline(block: Block, metadata: Metadata) -> bool:
    return any(name in block.text for name in metadata.authors) and _is_dateline(block, metadata)


def _may_be_byline(block: Block, metadata: Metadata) -> bool:
    return any(name in block.text for name in metadata.authors) or any(find_dates(block.text))


def _is_trailer(block: Block, metadata: Metadata) -> bool:
    """A heading over nothing, a rule, a byline, an editor's name, a pager or a request to pay."""
    text = block.text
    if len(text) > _LONGEST_LINE:
        return False
    if _RULE.fullmatch(text) or _is_byline(block, metadata):
        return True
    heading = block.element.tag in HEADINGS or (text.endswith(":") and text.count(" ") < 3)
    return heading or bool(_TRAILER.fullmatch(text)) or is_pager(text) or is_prompt(text)
