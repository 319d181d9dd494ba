"""Times such as "3 hours ago" and "昨天 18:05", resolved against the time of the fetch."""

import re
from datetime import timedelta, tzinfo

from newscrawl.dates.clocks import clock_after, clock_before
from newscrawl.dates.partial import PartialTime, time_at
from newscrawl.times import DAY

# Months and years are left out: "2 months ago" names no day.
_UNITS = {
    1: r"sec|sek|seg|сек|秒|초|saniye|detik|giây",
    60: r"min|m\b|мин|хвил|分|분|dakika|menit|phút|دق|मिनट",
    3600: r"hour|hr|h\b|stunde|std|heure|hora|or[ae]\b|uur|godz|hodin|tim|час|годин|小时|小時"
    r"|時間|시간|saat|jam|giờ|ساع|घंट",
    DAY: r"day|d\b|tag|jour|d[ií]a|giorn|dag|dni|dzień|дн|день"
    r"|天|日|일|gün|hari|ngày|يوم|أيام|दिन",
    7 * DAY: r"week|woche|semaine|semana|settiman|недел|周|週|주|hafta|minggu|tuần",
}
_UNIT = "|".join(f"(?P<s{seconds}>{words})" for seconds, words in _UNITS.items())
_ONE = r"an?|one|eine[rm]|une?|un[ao]|uma?|een"
_AMOUNT = re.compile(
    r"(?P<before>\b(?:vor|il y a|hace|há|för|for|před|منذ|قبل)\s)?"
    rf"(?:(?<!\d)(?P<count>\d{{1,3}})\s?个?|\b(?:{_ONE})\s|(?P<half>半)个?)(?:{_UNIT})"
    r"(?P<after>[^\s\d]{0,8}?\s?(?:前|전|पहले|(?:ago|fa|geleden|temu|sedan|siden|atrás|назад|тому"
    r"|önce|yang lalu|lalu|trước)\b))?",
    re.IGNORECASE,
)
_NAMED_DAY = re.compile(
    r"(?P<d2>前天|一昨日|\b(?:vorgestern|avant-hier|anteayer|anteontem|позавчера)\b)"
    r"|(?P<d1>昨天|昨日|어제|أمس|\b(?:yesterday|gestern|hier(?=,? à| \d|$)|ayer|ontem|ieri|gisteren"
    r"|wczoraj|včera|i ?går|вчера|вчора|dün|kemarin|hôm qua)\b)"
    r"|(?P<d0>今天|今日|오늘|اليوم|\b(?:today|heute|aujourd['’]hui|hoy|hoje|oggi|vandaag|dzisiaj|dziś"
    r"|dnes|i ?dag|сегодня|сьогодні|bugün|hôm nay)\b)",
    re.IGNORECASE,
)
_CUE_OR_NOTHING = re.compile(r"(?:^|[:：|·•]|published|posted|publié|发布于|发表于)\s?$", re.I)


def find_relative(text: str, fetched: float, zone: tzinfo | None) -> PartialTime | None:
    """The first relative time in a short text. Days count in `zone`, else in UTC."""
    for found in _AMOUNT.finditer(text):
        if found["before"] or found["after"]:
            unit = next(seconds for seconds in _UNITS if found[f"s{seconds}"])
            count = 0.5 if found["half"] else int(found["count"] or 1)
            when = time_at(fetched - count * unit, zone)
            return PartialTime(when.day) if unit >= DAY else when
    if named := _NAMED_DAY.search(text):
        day = time_at(fetched, zone).day - timedelta(2 if named["d2"] else 1 if named["d1"] else 0)
        clock = clock_after(text, named.end(), day, None, zone)
        if clock := clock or clock_before(text, 0, named.start(), day, None, zone):
            return PartialTime(day, clock.time, clock.offset)
        # Without a time, the word is a date only where it stands alone: not in "Today's paper".
        alone = text[named.end() : named.end() + 1] in ("", " ", "|", "·")
        if alone and not named["d0"] and _CUE_OR_NOTHING.search(text, 0, named.start()):
            return PartialTime(day)
    return None
