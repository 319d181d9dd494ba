"""What an element's tag, class and other attributes suggest that it is for."""

import re
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
_MARKED_TAGS = {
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
MARKS = (*dict.fromkeys([*_WORDS, *_MARKED_TAGS.values()]), "story_text", "centred")
MARK = {name: 1 << bit for bit, name in enumerate(MARKS)}

TAG_MARKS = {tag: MARK[name] for tag, name in _MARKED_TAGS.items()}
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


# Words that give away the clutter inside a story: credits, appeals, pointers and notices.


# Whole words of scripts with spaces, then strings to look for in Chinese, Japanese and Korean.
_CUES = {
    "picture": (
        "photo photos photograph foto fotos image images getty bild credit credits picture "
        "illustration screenshot shutterstock imago istock imagen crédit crédito фото afp dpa "
        "reuters pictured caption unsplash symbolbild "
        "abbildung beitragsbild titelbild bildquelle figure video vídeo видео",
        "图片来源|圖片來源|资料图|資料照|供图|摄$|攝$|摄[）)]|图[/：:为源]|圖[/／：為]|视觉中国|截图|写真|사진",
    ),
    "appeal": (
        "subscribe signing subscription subscriber subscribers newsletter newsletters inbox sign "
        "signup donate donation membership abonnieren abo abonnez abonnés "
        "suscríbete suscribirse assine "
        "iscriviti подписывайтесь подпишитесь anmelden registrieren login download click klicken "
        "cliquez clic clique spenden unterstützen patreon app podcast",
        "订阅|訂閱|扫码|扫描|二维码|扫一扫|关注我们|公众号|下载|下載|客户端|点击|點擊|登录|注册|会員|購読|구독",
    ),
    "social": (
        "share follow facebook twitter instagram whatsapp telegram linkedin pinterest youtube "
        "tweet teilen folgen partager suivez compartir síguenos compartilhe condividi поделиться "
        "email mail print drucken tiktok",
        "分享|微信|微博|收藏|点赞|打印|字号|字体|举报|シェア|공유",
    ),
    "pointer": (
        "read related weitere hier here "
        "also more recommended next previous lesen auch mehr weiterlesen thema lire "
        "aussi lee también leer leia também leggi anche читайте также baca juga lees czytaj "
        "watch see trending tags",
        "相关|相關|推荐|推薦|延伸|更多|上一[篇页頁]|下一[篇页頁]|返回|阅读|閱讀|関連|관련",
    ),
    "legal": (
        "copyright © rights reserved rechte vorbehalten droits réservés derechos reservados "
        "disclaimer affiliate commission permission republished redistributed terms disclosure",
        "声明|聲明|版权|版權|转载|轉載|不代表|仅供参考|僅供參考|投资建议|未经|侵权|立场|無断|무단|저작권",
    ),
    "cookies": (
        "cookies cookie privacy consent datenschutz datenschutzerklärung einwilligung javascript "
        "browser privatsphäre drittanbieter externe externen inhalte zustimmung consentement",
        "浏览器|瀏覽器|隐私|隱私",
    ),
    "staff": (
        "editing reporting contributed editor writer reporter correspondent author autor autorin "
        "redaktion redakteur contact kontakt reached source quelle fuente fonte источник",
        "编辑|編輯|责编|責編|作者|来源|來源|校对|审核|选稿|监制|撰文|执笔|原标题|原標題|기자",
    ),
    "dateline": (
        "published updated posted modified veröffentlicht aktualisiert publié publicado "
        "actualizado pubblicato опубликовано min minutes minuten uhr ago comments comment "
        "kommentare kommentar views reply",
        "发布|發布|时间[：:]|時間[：:]|日期[：:]|浏览|评论|更新|입력|수정",
    ),
    "advert": (
        "advertisement advertising ad ads sponsored anzeige werbung publicité publicidad "
        "publicidade pubblicità реклама advertentie reklama annons annonse continues",
        "广告|廣告|広告|광고",
    ),
    "reader": (
        "you your our us we du dein deine unser unsere unseren uns ihre vous votre notre nos tu "
        "nuestro nuestra",
        "您|本网|本站|本文|本平台",
    ),
}
_SHAPES = ("symbol_first", "labelled", "address", "data", "in_description", "names_author")
WORDING = (*_SHAPES, *_CUES, *(f"opens_{name}" for name in _CUES))
_FLAG = {name: 1 << bit for bit, name in enumerate(WORDING)}

_OPENS_LIKE_CLUTTER = sum(_FLAG[f"opens_{name}"] for name in _CUES if name != "reader")

_WORD_CUES = {word: _FLAG[name] for name, (words, _) in _CUES.items() for word in words.split()}
_EASTERN_CUES = [(re.compile(pattern), _FLAG[name]) for name, (_, pattern) in _CUES.items()]
_ANY_EASTERN_CUE = re.compile("|".join(pattern for _, pattern in _CUES.values()))
_EASTERN = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
_TOPIC_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}|[^\W\u3040-\u9fff]{4,}")
_DIGITS = re.compile(r"\d+")
_OPENING = 160


class Claims(NamedTuple):
    """What the page's metadata says of its story."""

    title: str
    description: str
    authors: list[str]
    body: str


class Wording(NamedTuple):
    numbers: dict[str, NDArray[np.int64]]
    flags: NDArray[np.int64]  # bits, as named in WORDING


def wording_of(texts: list[str], claims: Claims) -> Wording:
    """Read the opening of each text."""
    stems = sorted(_TOPIC_WORD.findall(claims.title[:200].lower()), key=len, reverse=True)
    topic = [stem[:6] for stem in stems[:6]]
    rows: list[int] = []
    for text in texts:
        opening = text[:_OPENING].lower()
        flags, cues = _cues_in(opening)
        digits = len(_DIGITS.findall(opening)) if len(text) < _OPENING else -1
        on_topic = sum(map(opening.__contains__, topic))
        rows += flags | _shape_of(text, claims), cues, digits, on_topic
    all_flags, *counts = np.array(rows).reshape(-1, 4).T
    numbers = dict(zip(("cues", "digits", "on_topic"), counts, strict=True))
    numbers["cookies"] = all_flags & _FLAG["cookies"]
    numbers["opens_like_clutter"] = np.sign(all_flags & _OPENS_LIKE_CLUTTER)
    return Wording(numbers, all_flags)


def has_cue(text: str) -> bool:
    """Whether a text opens like clutter, or has several of its words."""
    flags, count = _cues_in(text[:_OPENING].lower())
    return count > 1 or bool(flags & _OPENS_LIKE_CLUTTER) or "©" in text


def _cues_in(opening: str) -> tuple[int, int]:
    """Give the flags of the cues in a text, and their number."""
    flags = count = 0
    if not opening.isascii() and _EASTERN.search(opening):
        for found in _ANY_EASTERN_CUE.finditer(opening):
            flag = next(bit for cue, bit in _EASTERN_CUES if cue.match(opening, found.start()))
            flags |= flag | flag << len(_CUES) if found.start() < 5 else flag
            count += 1
    words = (
        opening.replace(":", " ")
        .replace(".", " ")
        .replace("(", " ")
        .replace(",", " ")
        .replace("?", " ")
        .split()
    )
    for word in _WORD_CUES.keys() & words:
        flag = _WORD_CUES[word]
        flags |= flag | flag << len(_CUES) if word in words[:2] else flag
        count += 1
    return flags, count


def _shape_of(text: str, claims: Claims) -> int:
    flags = 0
    if not text[0].isalnum():
        flags |= _FLAG["data"] if text[:2] in ('{"', "[{") else _FLAG["symbol_first"]
    if ":" in text[:24] or "：" in text[:12]:
        flags |= _FLAG["labelled"]
    if "@" in text or "http" in text:
        flags |= _FLAG["address"]
    if claims.description and claims.description[:30] in text[:_OPENING]:
        flags |= _FLAG["in_description"]
    if claims.authors and claims.authors[0] in text[:_OPENING]:
        flags |= _FLAG["names_author"]
    return flags
