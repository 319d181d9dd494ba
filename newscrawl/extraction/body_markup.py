"""What an element's tag, class and other attributes suggest that it is for."""

import re
from functools import lru_cache, reduce
from operator import or_

from newscrawl.extraction.document import Element

# A stem of five letters or more is found at either end of a word: "comment" in "commentlist".
_WORDS = {
    "story": "article story post entry news detail artikel beitrag art arti noticia",
    "text": "content body text txt prose rich richtext paragraph copy markdown editor zoom con cont"
    " bodytext artibody",
    "lead": "lead lede standfirst intro summary abstract dek deck subtitle subhead chapo vorspann"
    " subline perex ingress bajada entradilla",
    "comments": "comment kommentar disqus reply replies respond discussion cmt pinglun comentario"
    " feedback",
    "menu": "nav navbar navigation subnav topnav menu submenu crumb breadcrumb masthead topbar"
    " toolbar skip tab tabs dropdown search",
    "header": "head header headline heading hero title kicker",
    "footer": "foot footer bottom colophon contentinfo",
    "sidebar": "sidebar side aside rail complementary right secondary",
    "widget": "widget module box infobox panel callout",
    "related": "relat recomm recirc more readmore popular trending hot latest similar also next"
    " prev previous outbrain taboola suggest rank tuijian xiangguan most rel recent",
    "teaser": "teaser card cards excerpt item tile thumb feed list preview",
    "share": "share sharing social follow like likes addthis print tool tools action rating vote"
    " qrcode weixin ewm bookmark",
    "promo": "promo newsletter subscri signup cta donat support member paywall offer regist login"
    " abo piano form button btn",
    "advert": "ad ads adv advert sponsor banner dfp gpt anzeige werbung pub affiliate adsby",
    "caption": "caption credit cutline legend bildunter attribution",
    "media": "image img photo pic picture figure galler media video player slide carousel swiper"
    " audio",
    "byline": "author byline bio autor auteur writer contributor profile vcard about avatar",
    "meta": "meta metadata postmetadata date dateline pubdate time timestamp publish info source"
    " posted edit origin bianji",
    "tags": "tag tags taglist keyword topic categor label taxonom",
    "legal": "copyright disclaim statement legal notice disclosure shengming declar license"
    " licence tip tips note notes",
    "overlay": "cookie consent gdpr modal popup dialog overlay privacy cmp onetrust ot tooltip"
    " alert",
    "pager": "pagina pager paging pages fenye toc pagelink pagenav",
    "quote": "quote tweet twitter instagram embed",
    "unseen": "hidden hide sr visually invisible nocontent noprint",
}
_TAGS = {
    "article": "article_tag",
    "main": "main_tag",
    "aside": "aside_tag",
    "nav": "menu",
    "header": "header_tag",
    "footer": "footer_tag",
    "figure": "figure_tag",
    "figcaption": "caption",
    "blockquote": "quote_tag",
    "form": "form_tag",
    "button": "form_tag",
    "label": "form_tag",
    "dialog": "overlay",
    "table": "table_tag",
    "ul": "list_tag",
    "ol": "list_tag",
    "dl": "list_tag",
    "noscript": "unseen",
    "time": "meta",
    "address": "byline",
    "a": "link_tag",
    "em": "italic_tag",
    "i": "italic_tag",
    "small": "italic_tag",
    "cite": "italic_tag",
    "b": "bold_tag",
    "strong": "bold_tag",
}
MARKS = (*dict.fromkeys([*_WORDS, *_TAGS.values()]), "story_text", "centred")
MARK = {name: 1 << bit for bit, name in enumerate(MARKS)}

TAG_MARKS = {tag: MARK[name] for tag, name in _TAGS.items()}
_WORD_MARKS = {word: MARK[name] for name, words in _WORDS.items() for word in words.split()}
_WORD_MARKS |= dict.fromkeys(("commentary", "commentaries", "editorial"), MARK["story"])
_STEM_LENGTHS = (5, 6, 7, 8, 9)
_WORD = re.compile(r"[A-Z]?[a-z]{2,24}|[A-Z]{2,24}")
# Classes that name a post's subjects, a state or a style, and not the element's job.
_INCIDENTAL = re.compile(
    r" (?:(?:tag|category|has|with|no|is|text|bg|border|font|justify|elementor)-|[^ :\[]*+[:\[])\S*"
)
_STORY_TEXT = MARK["story"] | MARK["text"]
_NAMING_ATTRIBUTES = ("id", "itemprop", "role", "data-testid", "data-component")
_LONGEST_NAME = 120


def marks_of(element: Element) -> int:
    """The element's own marks, as bits."""
    marks = TAG_MARKS.get(element.tag, 0)
    if attrs := element.attrs:
        if classes := attrs.get("class"):
            marks |= _marks_of_names(classes[:_LONGEST_NAME])
            if len(attrs) == 1:
                return marks
        for key in _NAMING_ATTRIBUTES:
            if key in attrs:
                marks |= _marks_of_names((attrs[key] or "")[:_LONGEST_NAME])
        if "center" in (attrs.get("style") or attrs.get("align") or ""):
            marks |= MARK["centred"]
    return marks


@lru_cache(maxsize=16_384)
def _marks_of_names(names: str) -> int:
    if "-" in names:
        names = _INCIDENTAL.sub("", f" {names}")
    marks = reduce(or_, map(_marks_of_word, _WORD.findall(names)), 0)
    return marks | MARK["story_text"] if marks & _STORY_TEXT == _STORY_TEXT else marks


@lru_cache(maxsize=16_384)
def _marks_of_word(word: str) -> int:
    word = word.lower()
    marks = _WORD_MARKS.get(word, 0)
    if not marks:
        for length in _STEM_LENGTHS[: max(len(word) - 5, 0)]:
            marks |= _WORD_MARKS.get(word[:length], 0) | _WORD_MARKS.get(word[-length:], 0)
    return marks
