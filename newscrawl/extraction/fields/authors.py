"""The authors: the best supported of the bylines in metadata, marked elements and text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.context import Context, is_prose, spaced
from newscrawl.extraction.fields.outlets import MAKER, SiteNames, has_han, is_agency, letters
from newscrawl.extraction.fields.ranking import band, flags, ranked
from newscrawl.extraction.structured_data import StructuredData, tidy, visible
from newscrawl.text import width, word_lists

_MOST_MARKED = 8
_LAST_LINES = 4
_FOOTER = 8
_BEYOND_STORY = 24
_LONGEST_BARE_LINE = 80
_LONGEST_LINE = 200

_GIVEN_NAMES = frozenset(word_lists(__file__)["given_names"].split())
_META_NAMES = ("author", "authors", "author_name", "authorname", "creator", "byl", "byline")
_MARK = re.compile(r"a(?:uthor(?!i[tz])|utor|uteur)|by-?line|writer|reporter|signature|submitted")
_AUTHOR_PAGE = re.compile(
    r"/(?:authors?|autor(?:en|es|in|e)?|auteurs?|by|profiles?|people|staff|writers?|contributors?"
    r"|journalists?|reporters?|team|redaktion)/[^/]|[?&]author="
)
_TOPIC_PAGE = re.compile(r"/(?:tags?|topics?|them(?:a|en)|temas?|categor\w+|person(?:en)?)/")
_MAY_HOLD_CUE = re.compile(r"by\b|von\b|p[ao]r\b|door\b|aut[heo]|text|автор|penulis|者|文")
_INNER_CUE = re.compile(
    r"(?:(?<=[\t|·•,–—])\s?|\s-\s|(?<=\d)\s|(?<=Uhr)\s|(?<=[apAP][mM])\s)"
    r"(?=(?i:(?:posted |written |published )?(?:by|von|par|por|door))[\s:])"
    r"|(?<!\w)(?=(?:Authors?|Autor(?:in)?|Auteur|Text|Автор|Penulis)\s?:|By\s|(?:本文)?作者\s?[:：])"
    r"|(?<!\w)(?=\w{0,8}[记記]者[\s:：])|(?<![^\s（(])(?=撰?文\s?[/／|｜丨])"
)
_NO_SURNAME = re.compile(
    r"\b(?:News|Press|Agency|Wire|Daily|Times|Post|Herald|Courier|Gazette|Journal|Tribune|Release"
    r"|Local|World|Business|Sports?|Politics|Opinion|Culture|New|Last|First|City|Media|Online)\b",
    re.IGNORECASE,
)
_PAPER = re.compile(
    r" (?:News|Today|Daily|Times|Herald|Courier|Gazette|Journal|Tribune|Network)$", re.IGNORECASE
)
# Patterns for Chinese, Japanese and Korean are slow to compile, so they wait for their first use.
_IN_LEAD = r"[（(【]\w{0,12}?[记記]者\s?([^（）()【】]{2,30})[）)】]|[记記]者(\w{2,4})[／/]"
_BEFORE_TITLE = (
    r"(?<!\w)((?![本该该]|\w*[报報社网])[^\W\d]{2,4})\s(?:\w{0,3}기자|특파원|記者)"
    r"(?![\w:：]|\s[\u3400-\u9fff])"
)
_KOREAN_JOB = r"\s?(?:선임|전문|수습|인턴|객원|사진)?(?:기자|특파원|통신원)"
# (부산=항구통신) 김도윤 박서린 기자 = …, or [항구일보 김도윤 기자] …
_OPENS_KOREAN_LEAD = (
    r"(?:[(\[【][^)\]】]{2,30}[)\]】]\s?|[(\[【][^)\]】\s]{2,20}(?:\s?[=|/]\s?|\s)|[(\[【])?"
    rf"((?:[가-힣]{{2,4}}(?:{_KOREAN_JOB})?[\s,·ㆍ]{{1,2}}){{0,5}}[가-힣]{{2,4}}"
    rf"(?:{_KOREAN_JOB}))\s?[=|)\]】]"
)
_OPENS_JAPANESE_LEAD = r"【[^】=＝]{2,20}[=＝]([^】]{2,24})】"
_OTHER_CREDIT = re.compile(r"(?:edited|reviewed|checked|photos?|illustrat\w+|translated) by:?\s?$")
# Whoever built a site often leaves their own name in its `author` tag.
_WEB_AGENCY = re.compile(
    r"web.?(?:design|develop|studio|solution|agen)|(?:werbe|internet|digital ?|kreativ)agen"
    r"|\bdeveloper\b|themes?\b|agence web"
)
_OPENS_LEAD = re.compile(r"(?:By|BY|Von|Par|Por) ([^.:|—–\d]{5,70}?)(?: ?[|—–]| - )")

# Cleaning a byline into names
PIECE = "\t"  # marks where one element's text ends and the next begins
_LONGEST_BYLINE = 400
_MOST_NAMES = 20

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_VERBS = (
    r"written|posted|published|reported|reporting|story|words|text|article|analysis|review|opinion"
    r"|submitted|eingestellt|gespeichert|geschrieben|veröffentlicht|verfasst|erstellt|gepostet"
    r"|(?:ein |blog[ -]?)?(?:artikel|beitrag|kommentar"
    r"|gastbeitrag|bericht|interview)|eine? (?:analyse|kolumne|reportage|glosse)"
    r"|(?:propos )?recueillis?|écrit|publié|rédigé"
    r"|posté|escrito|publicado|postado|scritto|geschreven|skrevet|skriven|ditulis"
)
_BY = r"by|von|durch|par|por|door|av|af|di|oleh|przez"
_LABELS = (
    r"autorin/autor|authors?|author\(s\)|autor(?:in|en|a|es|e|ka)?|auteure?s?|auteur\(s\)|te[xk]st|texto?|words"
    r"|writer|reporter|piše|penulis|yazar|szerző|tác giả|авторы?|текст|автори|بقلم|كتب|מאת|लेखक"
)
_BYLINE_CUE = re.compile(
    rf"(?:(?:{_VERBS})\s)?(?:{_BY})(?:\s?:\s?|\s)|(?:{_LABELS})\s?[:：\t]\s?|(?:بقلم|كتبت?|מאת|автор|作者|autor(?:en|innen))\s"
    r"|(?:本文)?(?:作者|撰文|撰稿|执筆|執筆|著者|筆者|文|글)\s?[:：/／|｜丨=]\s?"
    rf"|(?-i:[{_HAN}]){{0,8}}?[记記]者\s?[:：]?\s?",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"[(（\[【][^()（）\[\]【】]{0,80}[)）\]】]")
_ADDRESS = re.compile(r"\S{0,60}@\S+|https?://\S+")
_SEPARATOR = re.compile(
    r"[\t,;|/&+·•、，；／｜]|\s[-–—]\s|\s(?:and|und|et|y|e|en|och|og|ve|dan|i|и|і|та|with|mit|sowie)\s"
    r"|\sAND\s|\sUND\s"
)
_BETWEEN_HAN_NAMES = rf"(?<=[{_HAN}]{{2}})(?<![记記]者)\s(?=[{_HAN}]{{2}})"
_END_OF_NAMES = re.compile(
    r"\b(?:photo(?:graph)?s?|fotos?|bilder|illustrations?|edit(?:ed|ing)|reviewed|fact.checked"
    r"|translat\w+|übersetz\w+|updated?|published|posted|aktualisiert|veröffentlicht|publié|mis à"
    r"|publicado|actualizado|filed|tags|categor(?:y|ies)|kategorien?|source|quelle|fuente|fonte"
    r"|источник|фото)\b|(?:责任|責任)?(?:编辑|編輯)|责编|来源|來源|摄影|时间|发布|日期|浏览|阅读|字号|选稿|통신원",
    re.IGNORECASE,
)
_FILED_UNDER = re.compile(r"\s(?:in|under|unter|dans|en)\t")
_TAIL = re.compile(
    r"\s(?:on|in|at|under|unter|for|from|am|um|für|aus|le|à|pour|el|em|il|op|[Ff]ollow|is|ist|est)(?:\s.*|$)"
    r"|\s?(?:\w{0,3}기자|특파원|논설위원).*|(?:即時|綜合)?報導.*|报道.*|\s[摄文]$"
)
_ROLE_WORDS = (
    r"editor|correspondent|reporter|writer|columnist|contributor|journalist|producer|analyst|critic"
    r"|director|manager|president|founder|professor|specialist|expert|intern|chief|officer|ceo"
    r"|redakteur|korrespondent|autor|author|volontär|leiter|journaliste|rédact(?:eur|rice)|redactora?"
    r"|periodista|corresponsal|корреспондент|обозреватель|редактор"
)
_ROLE = re.compile(rf"(?:{_ROLE_WORDS})(?:s|in|innen)?\b", re.IGNORECASE)
_ROLE_AFTER_NAME = re.compile(
    r"\s(?:(?:senior|staff|chief|political|contributing|special|associate|deputy|managing|executive"
    rf"|news|sports?|business|guest|freelance)\s){{0,3}}(?:{_ROLE_WORDS})(?:s|in)?$",
    re.IGNORECASE,
)
_NOT_A_NAME = re.compile(
    r"\b(?:comments?|kommentare?|share|teilen|follow|folgen|subscribe|email|e-mail|twitter|facebook"
    r"|linkedin|instagram|read|more|mehr|view|about|über|posts?|articles?|artikel|profile?|bio|min"
    r"|minutes?|ago|vor|uhr|print|contact|kontakt|website|home|getty|images"
    r"|shutterstock|log ?in|sign|(?:the|no|exact) author"
    r"|alle?|unknown|null|undefined|none|anonymous|ph\.?d|m\.?d|name|(?:mon|tues|wednes"
    r"|thurs|fri|satur|sun)day)\b|^(?:by|von|par|por|and|und|on|am|in|text|stand|佚名|未知|不详"
    r"|auteur|cortesía|uppdaterad|인턴|co\. kg)$"
    r"|^(?:copyright|cc by|(?:developed|designed|powered) by)\b|分享|复制|转载|关注|粉丝"
    r"|声明|(?-i:[\u3400-\u9fff]){13}",
    re.IGNORECASE,
)
# What stands for a firm or its whole staff, or for whoever put the story on the site.
_DESK = re.compile(
    r"news ?room|desk\b|\b(?:staff|team|editors|editorial|bureau|guest|webmaster|user)\b|admin"
    r"|\b(?:gmbh|ltd|llc|inc|e\. ?v)\b|reda[ck]+[tzcs]i|redação|редакци|編集部|编辑部",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(
    r"(?:wp|wordpress|site|super)?[-_]?admin(?:istrator)?\d*|webmaster|super user", re.IGNORECASE
)
_PARTICLES = frozenset(
    "von van de der den del della di da dos das do du la le el al bin ben ter ten zu af"  # noqa: SIM905
    " e y i".split()
)
_JOINED_SURNAMES = re.compile(r"[^\W\d]+(?: [^\W\d]+){1,2} [eyi] ([^\W\d]+)")  # Ana Sá e Melo
_PAIR = re.compile(r"\s(?:and|und|et|&)\s")


class Byline(NamedTuple):
    names: list[str]
    features: set[str]


def choose_authors(candidates: list[Byline]) -> list[str]:
    order = ranked("authors", candidates)
    if not order:
        return []
    best = order[0]
    # An account may post what others wrote and signed.
    if best.features & {"desk", "site", "no_person"}:
        best = next((one for one in order if _is_signature(one.features)), best)
    elif "in_head" not in best.features and best.features & {"from:ld", "from:meta"}:
        signed = (one for one in order if {"cued", "zone:head"} <= one.features)
        best = next((one for one in signed if _is_signature(one.features)), best)
    return [visible(name) for name in best.names if not _ACCOUNT.fullmatch(name)]


def _is_signature(features: set[str]) -> bool:
    if features & {"desk", "site", "in:side", "in:footer", "in:teaser", "zone:away"}:
        return False
    is_confirmed = "in_head" in features and features & {"from:meta", "rel", "given_name"}
    return "people" in features and bool(is_confirmed or "cued" in features)


def author_candidates(
    context: Context, data: StructuredData, site: SiteNames, language: str | None
) -> list[Byline]:
    head = context.blocks[context.head.start : context.head.stop]
    head_text = " ".join([block.text[:_LONGEST_LINE] for block in head]).lower()
    found = []
    for one in _stated(data, language):
        # The usual case needs no search: the metadata names people, and the page confirms it.
        if one.names and all(_is_shown_person(name, head_text, site) for name in one.names):
            return [one]
        if one.names and not _WEB_AGENCY.search(one.names[0].lower()):
            found.append(one)
    found += _shown(context, site, language, context.head, at_end=False)
    if not any(_is_someone(one.names[0], site) for one in found):
        # Below a desk's name, a writer signs at the end. A first byline may be anywhere.
        start = max(context.end - _LAST_LINES, context.head.stop) if found else context.head.stop
        found += _shown(context, site, language, range(start, context.near.stop), at_end=True)
    if not any(_is_someone(one.names[0], site) for one in found):
        found += filter(_may_be_byline, _unmarked(context, language))
    if found and all("from:meta" in one.features for one in found):
        found = [one for one in found if not _built_the_site(one.names[0], context.document)]
    for one in found:
        one.names[:] = _without_outlet(one.names, site)
    if len(found) > 1:
        _compare(found, head_text, site)
    return found


def _without_outlet(names: list[str], site: SiteNames) -> list[str]:
    """As in "By Ann Reed, Harbour Courier, Dover". After it, only a known name is a writer's."""
    if len(names) > 1 and _is_outlet(names[0], site) and _is_writer(names[1], site):
        names = names[1:]
    if len(names) < 2 or not _is_writer(names[0], site):
        return names
    writers = [names[0], *takewhile(lambda name: not _is_outlet(name, site), names[1:])]
    return writers + list(filter(_has_given_name, names[len(writers) :]))


def _is_outlet(name: str, site: SiteNames) -> bool:
    if is_agency(name) or _has_given_name(name):
        return False
    is_paper = _PAPER.search(name) is not None
    return is_paper or site.resembles(name) or site.is_named(name.partition(" ")[0])


def _has_given_name(name: str) -> bool:
    return name.partition(" ")[0].partition("-")[0].title() in _GIVEN_NAMES


def _built_the_site(name: str, document: Document) -> bool:
    return any(
        name in line and (cue := MAKER.search(line)) and name in line[cue.end() :]
        for line in islice(document.last_lines(), _FOOTER)
    )


def _shown(
    context: Context, site: SiteNames, language: str | None, lines: range, *, at_end: bool
) -> list[Byline]:
    shown = list(filter(_may_be_byline, _marked(context, lines, language)))
    if not (shown and _is_writer(shown[0].names[0], site)):
        shown += filter(_may_be_byline, _written(context, site, language, at_end=at_end))
    return shown


def _compare(found: list[Byline], head_text: str, site: SiteNames) -> None:
    """Add the features of each byline's names, and of how they stand to the others'."""
    keys = [frozenset(map(letters, one.names)) for one in found]
    origins = [next(name for name in one.features if name.startswith("from:")) for one in found]
    for one, own, origin in zip(found, keys, origins, strict=True):
        agreeing = {o for o, key in zip(origins, keys, strict=True) if key & own and o != origin}
        one.features.update(f"agrees:{name[5:]}" for name in agreeing)
        people = sum(map(_is_person, one.names))
        one.features.update(
            {band("names", len(own), 1, 2, 4)},
            flags(
                people=people == len(own),
                no_person=not people,
                given_name=_has_given_name(one.names[0]),
                site=any(map(site.resembles, one.names)),
                desk=all(map(_DESK.search, one.names)),
                agency=all(map(is_agency, one.names)),
                lower_case=one.names[0].islower(),
                capitals=one.names[0].isupper(),
                in_head=one.names[0].lower() in head_text,
                part_of_other=any(own < key for key in keys),
                has_shorter=any(a != b and b in a for a in own for key in keys for b in key),
            ),
        )


def _is_shown_person(name: str, head_text: str, site: SiteNames) -> bool:
    return name.lower() in head_text and _is_writer(name, site) and not _is_outlet(name, site)


def _is_writer(name: str, site: SiteNames) -> bool:
    return _is_person(name) and not site.resembles(name) and not _DESK.search(name)


def _is_someone(name: str, site: SiteNames) -> bool:
    """A writer, or one who goes by a first name."""
    is_name = _is_person(name) or (name.istitle() and name.isalpha() and not is_agency(name))
    return is_name and not site.resembles(name) and not _DESK.search(name)


def _may_be_byline(one: Byline) -> bool:
    features = one.features
    if "in:comment" in features and "below<=1" not in features:
        return False
    if {"in:quote", "zone:above"} <= features:  # whoever the site's motto quotes
        return False
    if "in:caption" in features and "from:text" in features:
        return False
    if "zone:head" in features:
        return True
    return "in:teaser" not in features and not {"zone:away", "after_link"} <= features


def _stated(data: StructuredData, language: str | None) -> Iterator[Byline]:
    for kind, items in (("story", data.stories), ("page", data.objects)):
        values = (data.texts(item.get("author") or item.get("creator")) for item in items)
        if texts := next(filter(None, values), None):
            yield Byline(_names_in(texts, language), {"from:ld", f"ld:{kind}"})
            break
    for name in [name for name in data.metas if name.endswith(_META_NAMES)][:8]:
        if not name.startswith(("twitter", "smartbanner")):
            kind = name if name in ("author", "article:author") else "other"
            texts = [tidy(text) for text in data.metas[name][:20]]
            yield Byline(_names_in(texts, language), {"from:meta", f"meta:{kind}"})
    if _BYLINE_CUE.fullmatch(f"{data.meta('twitter:label1')} "):
        yield Byline(clean_names(data.meta("twitter:data1") or ""), {"from:meta", "meta:label"})


def _names_in(texts: list[str], language: str | None) -> list[str]:
    return _distinct([name for text in texts for name in clean_names(text, language)])


def _marked(context: Context, lines: range, language: str | None) -> Iterator[Byline]:
    """Elements whose class or link says "author", alone and with their like beside them."""
    marked = [
        element
        for element in context.elements_in(lines)
        if (element.attrs or element.tag == "address")
        and 0 < element.end - element.start <= 6
        and _is_marked(element)
    ]
    marked.sort(key=lambda element: abs(element.start - context.headline.stop))
    groups: dict[tuple[str, str], tuple[int, Byline]] = {}
    for element in sorted(marked[:_MOST_MARKED], key=lambda element: element.index):
        text = _text_of(context, element)
        if text.endswith((":", "：")) or not (names := clean_names(text, language)):
            continue
        if _is_mention(context.blocks[element.start], element, names[0]):
            continue
        kind = (element.tag, element.names[:30])
        last, group = groups.get(kind, (0, None))
        if group and element.start - last <= 3:
            group.names[:] = _distinct(group.names + names)
        else:
            features = {"from:mark", *context.describe(element.start, element)} | flags(
                link=element.tag == "a",
                rel=element.attrs.get("rel") == "author",
                itemprop="itemprop" in element.attrs,
                named_name="name" in element.names,
                named_byline="byline" in element.names,
                cued=_BYLINE_CUE.match(text),
                several_lines=element.end - element.start > 1,
                long=len(text) > 80,
            )
            group = Byline(names, features)
            yield group
        groups[kind] = (element.start, group)


def _is_mention(block: Block, element: Element, name: str) -> bool:
    """Whether a link to someone's page names a person in the story, or its editor."""
    before = block.text[: max(block.text.find(name), 0)]
    if not before or element.tag != "a":
        return False
    if is_prose(block) and len(before) > _LONGEST_BARE_LINE:
        return element.attrs.get("rel") != "author"
    return bool(_OTHER_CREDIT.search(before[-30:].lower()))


def _is_marked(element: Element) -> bool:
    attrs = element.attrs
    if element.tag == "address":
        return element.parent is not None and element.parent.tag in ("article", "header")
    if "href" in attrs and (
        attrs.get("rel") == "author" or _AUTHOR_PAGE.search(attrs["href"] or "")
    ):
        return True
    names = attrs.get("itemprop") or attrs.get("class") or attrs.get("id")
    return bool(names and _says_author(names[:200]))


@lru_cache(maxsize=8192)
def _says_author(names: str) -> bool:
    return _MARK.search(names.lower()) is not None


def _text_of(context: Context, element: Element) -> str:
    if len(context.blocks[element.start].text) > 20 * _LONGEST_LINE:
        return ""
    pieces = element.node.text(separator="\0")[: 10 * _LONGEST_LINE].split("\0")
    return PIECE.join(" ".join(words) for piece in pieces if (words := piece.split()))


def _written(
    context: Context, site: SiteNames, language: str | None, *, at_end: bool
) -> Iterator[Byline]:
    """Bylines that only their words give away, around the headline or at the story's end."""
    blocks = context.blocks
    lines = range(context.head.start, min(context.lead + 2, context.head.start + 30))
    if at_end:
        lines = range(max(context.end - 2, lines.stop), context.end + 8)
    for index in range(lines.start, min(lines.stop, len(blocks))):
        block = blocks[index]
        if index in context.headline or not block.parents:  # a menu
            continue
        names = _reporters(block) if language in ("zh", "ja", "ko") else []
        features = {"cued"}
        if not names and index <= context.lead and (opening := _OPENS_LEAD.match(block.text)):
            names = [name for name in clean_names(opening[1], language) if _is_person(name)]
            names = names if is_prose(block) and not _NO_SURNAME.search(opening[1]) else []
        if not names and width(block.text) <= _LONGEST_LINE:
            names = _after_cue(block, blocks[index + 1 : index + 2], language)
            if not names and 0 <= index - context.headline.stop < 4:
                names, features = _beside_date(block, site), {"bare"}
        if names:
            yield Byline(names, {"from:text", *features, *context.describe(index, block.holder)})


def _unmarked(context: Context, language: str | None) -> Iterator[Byline]:
    """The last resort: a name alone below the headline, or "By" and a name further down."""
    blocks = context.blocks
    headline = " ".join([blocks[index].text for index in context.headline if context.has_headline])
    for index in range(context.headline.stop, min(context.end + _BEYOND_STORY, len(blocks))):
        block = blocks[index]
        if len(block.text) > _LONGEST_BARE_LINE or block.element.tag in HEADINGS:
            continue
        is_bare = index < context.lead and _has_given_name(block.text)
        if not (is_bare or _BYLINE_CUE.match(block.text)):
            continue
        names = clean_names(spaced(block, PIECE), language)
        if not names or not _is_person(names[0]) or names[0].split()[-1] in headline:
            continue
        if is_bare and _TOPIC_PAGE.search(block.holder.attrs.get("href") or ""):
            continue
        place = context.describe(index, block.holder)
        yield Byline(names, {"from:text", "bare" if is_bare else "cued", *place})
        return


def _reporters(block: Block) -> list[str]:
    """（记者 林海）at either end of a paragraph, or 김바다 기자 in a line."""
    edges = block.text if len(block.text) < 120 else f"{block.text[:60]} {block.text[-60:]}"
    if found := re.search(_IN_LEAD, edges):
        return clean_names(found[1] or found[2])
    if found := re.match(_OPENS_KOREAN_LEAD, block.text):
        return _distinct(re.findall(r"\w+", re.sub(_KOREAN_JOB, "", found[1])))
    if found := re.match(_OPENS_JAPANESE_LEAD, block.text):
        return clean_names(found[1], "ja")
    return [] if is_prose(block) else _distinct(re.findall(_BEFORE_TITLE, edges))


def _after_cue(block: Block, following: list[Block], language: str | None) -> list[str]:
    line = " ".join(block.pieces).lower()
    if not _MAY_HOLD_CUE.search(line) and not _BYLINE_CUE.match(f"{block.text[:40]} "):
        return []
    text = spaced(block, PIECE).lstrip("-–—|·•(（ \t")
    if not _BYLINE_CUE.match(f"{text} ") and (inner := _INNER_CUE.search(text)):
        text = text[inner.end() :]
    if _BYLINE_CUE.fullmatch(f"{text} ") and following:
        text += PIECE + spaced(following[0], PIECE)[:_LONGEST_LINE]
    if not (cue := _BYLINE_CUE.match(text)) or not (names := clean_names(text, language)):
        return []
    if any(mark in text[: cue.end() + 1] for mark in (":", "：", PIECE)):
        return names
    # "By Monday the ferry…" and 记者获悉… begin sentences.
    if is_prose(block) or text.endswith("。"):
        return []
    one_word = " " not in names[0] and not text.endswith(".")
    return names if _is_person(names[0]) or is_agency(names[0]) or one_word else []


def _beside_date(block: Block, site: SiteNames) -> list[str]:
    """A name that shares the dateline with nothing to say what it is."""
    text = spaced(block, PIECE)
    if len(text) > 80 or block.linked or ":" in text[:20] or not any(find_dates(text)):
        return []
    names = [name for name in clean_names(text) if " " in name and _is_person(name)]
    return [name for name in names if not _NO_SURNAME.search(name) and not site.resembles(name)]


def people_in(text: str, language: str | None) -> list[str]:
    """Only people and agencies, for a text that may be no byline at all."""
    return [name for name in clean_names(text, language) if _is_person(name) or is_agency(name)]


def clean_names(text: str, language: str | None = None) -> list[str]:
    """The people in a byline; else the agencies, desks or user names in it."""
    return list(_clean_names(text[:_LONGEST_BYLINE], language))


@lru_cache(maxsize=1024)  # a page repeats its byline, and a site its staff
def _clean_names(text: str, language: str | None) -> list[str]:
    if _is_plain_name(text):
        return [text]
    if language != "ja" and has_han(text):  # in Japanese the space is within the name
        text = re.sub(_BETWEEN_HAN_NAMES, "、", text)
    parts = [name for n, part in enumerate(_split(text)) if (name := _clean(part, is_first=not n))]
    if any(map(_is_person, parts)):
        # Beside a person, anything else is a job, a place or a button.
        parts = [part for part in parts if _is_person(part) or is_agency(part)]
    elif not any(map(is_agency, parts)) and not (len(parts) == 2 and _PAIR.search(text)):
        parts = parts[:1]
    return _distinct(parts)


def _is_plain_name(text: str) -> bool:
    """Most bylines are just "Ann Reed", and need no cleaning."""
    first, _, last = text.partition(" ")
    if not (text.istitle() and first.isalpha() and last.isalpha() and len(text) <= 40):
        return False
    return not (_BYLINE_CUE.match(text) or _END_OF_NAMES.search(text) or _NOT_A_NAME.search(text))


def _distinct(names: list[str]) -> list[str]:
    if len(names) < 2:
        return names
    by_key: dict[str, str] = {}
    for name in names:
        by_key.setdefault(letters(name), name)
    return list(by_key.values())[:_MOST_NAMES]


@lru_cache(maxsize=1024)
def _is_person(name: str) -> bool:
    """Whether this is shaped like a person's name."""
    if has_han(name[:1]):
        return 2 <= len(name.replace(" ", "")) <= 5 and not name.endswith(("网", "报", "社", "報"))
    words = [word for word in name.split() if word not in _PARTICLES]
    if not 2 <= len(words) <= 4 or _ROLE.search(name):
        return False
    if words[0] == "The" or words[-1] == "Blog":
        return False
    return all(word[0].isalpha() and not word.islower() for word in words)


def _split(text: str) -> list[str]:
    text = _ADDRESS.sub(PIECE, text) if "@" in text or "://" in text else text
    text = text.strip(" \t-–—|·•/(（【[")
    if cue := _BYLINE_CUE.match(text):
        text = text[cue.end() :]
    text = _BRACKETS.sub(PIECE, text)
    if (end := _END_OF_NAMES.search(text)) and end.start():
        text = text[: end.start()]
    elif end:
        return []
    # What follows the date, or "in", is the rest of the dateline: sections, tags and buttons.
    for dated in reversed(list(find_dates(text))):
        text = text[: dated.start] if letters(text[: dated.start]) else text[dated.end :]
    text = _FILED_UNDER.split(text, maxsplit=1)[0]
    joined = _JOINED_SURNAMES.fullmatch(text.strip())
    if joined and not (is_agency(joined[1]) or _has_given_name(joined[1])):
        return [joined[0]]
    parts = [part for part in map(str.strip, _SEPARATOR.split(text.replace(PIECE, " \t "))) if part]
    if len(parts) == 2 and all(map(_is_half_a_name, parts)):
        if f"{parts[0]}, {parts[1]}" in text:
            return [f"{parts[1]} {parts[0]}"]
        if f"{parts[0]}{PIECE}{parts[1]}" in text:
            return [" ".join(parts)]
    return parts


def _is_half_a_name(word: str) -> bool:
    return word.istitle() and " " not in word and not is_agency(word) and not _ROLE.search(word)


def _clean(part: str, *, is_first: bool) -> str | None:
    if cue := _BYLINE_CUE.match(f"{part} "):
        part = part[cue.end() :]
    name = _TAIL.sub("", part).strip(' :：-–—*"“”„«»()（）[]【】©')
    if (shorter := _ROLE_AFTER_NAME.sub("", name)) != name and _is_person(shorter):
        # After a name, "General Assignment Reporter" is all job.
        name = shorter if is_first or _has_given_name(shorter) else name
    if name.endswith(".") and name.rpartition(" ")[2][:-1].isalpha() and len(name.split()[-1]) > 3:
        name = name[:-1]
    digits = sum(map(str.isdigit, name))
    if not 2 <= len(name) <= 60 or name.count(" ") > 5 or 2 * digits >= len(name) or ":" in name:
        return None
    if name.islower() and digits and " " in name:  # a time or a count, in any language
        return None
    if _NOT_A_NAME.search(name) or _ROLE.fullmatch(name) or not letters(name):
        return None
    return name
