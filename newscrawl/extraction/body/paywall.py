"""Whether a paywall cut a story short. One that is for subscribers but came whole is not cut."""

import re
from typing import TYPE_CHECKING

from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.metadata import Metadata

if TYPE_CHECKING:  # the body, in turn, leaves prompts out
    from newscrawl.extraction.body.selection import Body

_LONGEST_OPENING = 2500  # what a publisher gives away at most
_SHORT_OPENING = 900
_BLOCKS_AFTER = 6
_LONGEST_PROMPT = 300

_PROMPT = re.compile(
    r"(?:subscri|sign in|log ?in|regist|member|unlock|upgrade)[^.]{0,50}"
    r"(?:(?:continue|keep|finish) reading|to continue|read (?:on\b|the (?:full|rest|whole)|this))"
    r"|(?:continue|keep) reading[^.]{0,50}(?:subscri|sign in|log ?in|regist|member|trial)"
    r"|to read (?:on\b|the (?:full|rest|whole))[^.]{0,50}(?:subscri|sign in|log ?in|regist|member)"
    r"|(?:article|story|content|post) is (?:only )?(?:for|available|reserved|exclusive)"
    r"[^.]{0,24}(?:subscriber|member)|already a (?:paid )?subscriber|"
    r"(?:subscriber|member)s?[- ]only|unlock (?:this|the full)|reached your[^.]{0,24}limit"
    r"|weiter(?:zu)?lesen[^.]{0,40}(?:abo|plus|\+|anmeld)|(?:abo|anmeld)[^.]{0,40}weiter(?:zu)?lesen"
    r"|(?:nur|exklusiv) für abonnent|bereits (?:ein )?abonnent|réservée? aux abonnés|déjà abonné"
    r"|il vous reste \d|abonnez-vous pour (?:lire|continuer)|exclusivo para (?:suscript|assinant)"
    r"|suscr[ií]b[^.]{0,30}(?:seguir|continuar) leyendo|(?:seguir|continuar) leyendo[^.]{0,30}suscr"
    r"|assine para (?:ler|continuar)|riservato agli abbonati|abbonati per (?:continuare|leggere)"
    r"|alleen voor abonnees|только (?:для )?подписчик|чтобы (?:дочитать|продолжить чтение)"
    r"|(?:订阅|訂閱|付费|付費|登录|登入|会员|會員).{0,10}(?:继续阅读|繼續閱讀|[阅閱][读讀]全文|查看全文)"
    r"|有料(?:会員|記事)|会員限定|残り\d+文字|유료 ?(?:회원|기사)"
)
_WALL = re.compile(r"paywall|regwall|pay-wall|subscriber-only|premium-(?:gate|wall)")


def is_cut_short(document: Document, metadata: Metadata, body: "Body") -> bool:
    size = body.size
    if size > _LONGEST_OPENING:
        return False
    last = body.blocks[-1] if body.blocks else metadata.headline or 0
    shown = bool(body.blocks) or not body.paragraphs
    following = document.blocks[last : last + _BLOCKS_AFTER + 1] if shown else []
    following = [block for block in following if not block.holder.hidden]
    if any(is_prompt(block.text) for block in following):
        return True
    trails_off = not body.paragraphs or body.paragraphs[-1].endswith(("…", "...", "…]"))
    if _is_locked(document, metadata):
        stated = _stated_words(metadata)
        is_all_there = 0 < stated <= 1.1 * sum(len(text.split()) for text in body.paragraphs)
        return trails_off or stated > size / 3 or (size < _SHORT_OPENING and not is_all_there)
    walls = (block.element for block in following[1:])
    return (trails_off or size < _SHORT_OPENING) and any(
        _WALL.search(element.names) and element.start > last
        for wall in walls
        for element in (wall, wall.parent or wall)
    )


def is_prompt(text: str) -> bool:
    """Whether a text asks the reader to pay or sign in for the rest."""
    return len(text) <= _LONGEST_PROMPT and bool(_PROMPT.search(text.lower()))


def _is_locked(document: Document, metadata: Metadata) -> bool:
    flags = (str(item.get("isAccessibleForFree")).lower() for item in metadata.objects)
    return any(flag.endswith("false") for flag in flags) or any(
        meta.get("property") == "article:content_tier" and meta.get("content") == "locked"
        for meta in document.metas
    )


def _stated_words(metadata: Metadata) -> int:
    counts = (str(item.get("wordCount")) for item in metadata.objects)
    return max((int(count[:9]) for count in counts if count.isdecimal()), default=0)
