"""The words and addresses that say what a date means."""

import re
from datetime import date

from newscrawl.dates.months import MONTHS

PUBLISHED, UPDATED, OTHER, BARE = "published", "updated", "other", "bare"

_CUES = re.compile(
    r"(?P<updated>updat|modif|edited|revised|reviewed|aktualis|geändert|änderung|bearbeitet"
    r"|\bstand\b|mise? à jour|\bmàj|\bmaj\b|actuali[zs]|atualiz|aggiorn|bijgewerkt|gewijzigd"
    r"|aktualiz|uppdat|opdat|oppdat|päivit|frissít|güncel|diperbarui|cập nhật|обновл|оновл|изменен"
    r"|更新|修改|수정|업데이트|تحديث|עודכן|अपडेट)"
    r"|(?P<other>effective|expires|deadline|until|retrieved|accessed|joined|member since|\bborn\b"
    r"|founded|established|copyright|©|\bphoto|\bfoto\b|abgerufen|\bbis\b|today is|heute ist"
    r"|\b(?:from|since|starts?|begins? on|ab dem|ab|seit|à partir du|desde el)\s*$"
    r"|今天是|截止|摄于)"
    r"|(?P<published>publi[scéek]|pubblic|posted|post (?:time|date)|submitted|gespeichert"
    r"|created|written|released|\bdate\b|veröffentl|erstellt"
    r"|erschienen|geschrieben|verfasst|\bdatum|mis en ligne|posté|\bfecha|postado|geplaatst|dodano"
    r"|julkaistu|yayın|giriş|diterbitkan|опублик|опублік|\bдата|发布|发表|发稿|时间|日期|發布|發佈"
    r"|發表|時間|公開|配信|掲載|投稿|입력|등록|승인|نشر|פורסם|प्रकाशित)",
    re.IGNORECASE,
)
_LONGEST_CUE = 32
_DAY_IN_URL = re.compile(
    r"(?<!\d)((?:19|20)\d\d)"
    r"(?:[/_-](\d\d?|[a-z]{3})[/_-](\d\d?)(?!\d)|/?(\d\d)[/-]?(\d\d)(?!\d{1,3}(?!\d)))"
    r"|/(1[3-9]|[23]\d)-(\d\d)-(20\d\d)(?![^/])"
)


def before_date(text: str) -> str:
    """What the last words of a text say of the date that follows them."""
    meaning = BARE
    for cue in _CUES.finditer(text, max(len(text) - _LONGEST_CUE, 0)):
        # In "Updated date" and 更新时间 the first word is the one that counts.
        if meaning == BARE or cue.lastgroup != PUBLISHED or cue[0].lower().startswith("publi"):
            meaning = cue.lastgroup or BARE
    return meaning


def day_in_url(url: str) -> date | None:
    """The day in /2024/05/03/, /2024/may/03/, /2024/0503/, /t20240503_1.html or /23-05-2024/."""
    own = max(url.rfind("://"), 0)  # an archive puts its own date before the page's address
    for found in _DAY_IN_URL.finditer(url, own, own + 2000):
        year, month, day = (part for part in found.groups() if part)
        if len(day) == 4:
            year, day = day, year
        try:
            return date(int(year), MONTHS.get(month) or int(month), int(day))
        except ValueError:
            continue
    return None
