"""The abbreviations of time zones, as pages and feeds write them."""

from datetime import datetime, timedelta, tzinfo

from newscrawl.dates.moment import zone_named

_USUAL = {
    -600: "HST",
    -540: "AKST",
    -480: "PST AKDT",
    -420: "PDT MST",
    -360: "MDT",
    -300: "EST CDT",
    -240: "EDT",
    -180: "ADT BRT ART",
    0: "Z UT UTC GMT WET",
    60: "CET MEZ MET BST WEST WAT",
    120: "CEST MESZ MEST EET SAST CAT",
    180: "EEST MSK МСК EAT TRT IDT TSİ",
    300: "PKT",
    420: "WIB ICT",
    480: "HKT SGT MYT PHT WITA AWST",
    540: "JST KST WIT",
    570: "ACST",
    600: "AEST",
    630: "ACDT",
    660: "AEDT",
    720: "NZST",
    780: "NZDT",
}
_OFFSETS = {name: minutes for minutes, names in _USUAL.items() for name in names.split()}
# Everything that an abbreviation means somewhere. The site's own zone picks among these.
_MEANINGS = {
    "AST": (-240, 180),
    "BST": (60, 360),
    "CDT": (-300, -240),
    "CST": (-360, -300, 480, 570),
    "EDT": (-240, 660),
    "EST": (-300, 600),
    "IST": (60, 120, 330),
    "MST": (-420, 480),
    "PST": (-480, 300, 480),
}
_BY_LANGUAGE = {("CST", "en"): -360, ("CST", "es"): -360, ("CST", "zh"): 480, ("IST", "hi"): 330}
_BROKEN_HOURS = frozenset({-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825})
_SEASONAL = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}


def offset_named(
    name: str, wall: datetime, language: str | None = None, zone: tzinfo | None = None
) -> int | None:
    """Minutes east of UTC at a local time, or None. `zone` is the site's."""
    if zone and (own := _offset_in(zone, wall)) in _MEANINGS.get(name, ()):
        return own
    if seasonal := zone_named(_SEASONAL.get(name)):
        return _offset_in(seasonal, wall)
    return _OFFSETS.get(name, _BY_LANGUAGE.get((name, language or "")))


def is_offset(minutes: int) -> bool:
    """Whether some place's clocks are so far ahead of UTC."""
    return minutes in _BROKEN_HOURS or (minutes % 60 == 0 and -660 <= minutes <= 840)


def _offset_in(zone: tzinfo, wall: datetime) -> int:
    return (zone.utcoffset(wall) or timedelta()) // timedelta(minutes=1)
