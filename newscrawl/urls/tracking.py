"""Tells the query parameters that track a visit from those that may name a story."""

import re
from collections.abc import Container

from newscrawl.urls.words import words

# Names that belong to one analytics suite, network or server, and to nothing else.
_ALWAYS = re.compile(
    r"""
    # Campaign tags of analytics suites
      (?:utm|itm|mtm|piwik|matomo|hsa|oly|vero|sfmc|bsft|gad|fb_action|_branch|__cf_chl|guce|_zbs
        |pd_rd|pf_rd|_bta|ml_subscriber)_.*
    | (?:pk|at|ns|ga|stm|trk|sc|int)_
        (?:source|medium|campaign|term|kwd|keyword|m?channel|format|fee|link.*|custom.*)
    | at_(?:ptr_name|bbc_team|creation|variant|recipient_.*|email_type|send_date)
    | utm | utm-.* | wt\..* | wt_(?:mc|zmc|ref|rid) | wtmc | mc_[cet]id | _hsenc | _hsmi
    | __hs(?:tc|sc|fp) | hsctatracking | ml_subscriber | _ga | _gl | _gac | _ke | _kx | __s
    | mkt_tok | elqtrack(?:id)? | elq(?:aid|at|campaignid)? | s_kwcid | xtor
    | xtref | xtcr | xtmc | _openstat | hm(?:sr|pl|cu|kw|ci) | adobe_mc(?:_ref)? | ck_subscriber_id
    | _bhlid | trkcampaign
    # Click ids of advertising and social networks
    | (?:fb|g|d|y|ys|ym|tw|tt)clid | msclkid | gclsrc | gbraid | wbraid | srsltid | igshid | igsh
    | mibextid | li_fat_id | rdt_cid | (?:ir|rb_)click_?id | cjevent | wickedid
    | zanpid | tblci | dicbo | ob_?origurl | bd_vid | fb_(?:ref|source|comment_id) | __tn__
    | __cft__.* | __twitter_impression | ref_src | ref_url | sfnsn | guccounter | soc_src
    | soc_trk | echobox | sr_share
    # Chinese portals and apps
    | spm | spm_id_from | tt_from | wfr | isappinstalled | wxshare_count | vd_source
    | share_(?:token|source|medium|from|plat|tag|session_id) | from_source | from_spmid | sharer_.*
    | clicktime | _trans_ | sudaref | nsukey | log_from
    # Sessions
    | jsessionid | phpsessid | aspsessionid[a-z]* | asp\.net_sessionid | cftoken | oscsid | zenid
    """,
    re.VERBOSE,
)

# Names that track wherever they are known, but which another site may have chosen for its ids.
_USUALLY = re.compile(
    r"""cmpid | cmp | ncid | ocid | icid | intcmp | intcid | smid | smtyp | mbid | ito | ftag
    | ftcamp | taid | tpcc | cndid | emc | ecid | referr?er | rss_?source | rssfeed | sara_ecid
    | maca | (?:pk|at|ns|ga|stm|trk|sc|int)_(?:content|cid) | s_cid | ef_id | dgcid | epik | sccid
    | click_?id | awc | xmt | scm | pvid | enterid | campaign_?id""",
    re.VERBOSE,
)
_SESSION = re.compile(r"sid|sess(?:ion)?(?:_?id)?")

# Names that say where a click came from on most sites, and which story is meant on a few.
_SOMETIMES = words("""
    ref from source src via cid mod share shared feature partner origin fr rss feed campaign medium
    trk track tracking xid iid ico iref sh
""")
_PLACEMENT = re.compile(
    r"""(?:rss|atom|feeds?|home(?:page)?|hp|front(?:page)?|nav(?:bar|igation)?|menu|header|footer
    |sidebar|related|most[-_]?(?:read|popular)|newsletter|e?mail|social|share|twitter|tw|facebook|fb
    |linkedin|whatsapp|telegram|reddit|google(?:news)?|baidu|weibo|weixin|wechat|timeline
    |singlemessage|groupmessage|push)(?:[-_.][a-z_.-]*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_A_STORY = re.compile(
    r"(?:\d{5}|(?:-[^-/]+){3})[^/]*+/?$|/(?:19|20)\d\d/\d\d?/(?:\d\d?/)?(?!index)[a-z%]"
)
_MAY_NAME_A_STORY = re.compile(r"\d{5}|(?:-[^-/]+){3}|\d(?:\.s?html?|/)?$")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|do|action)$")
_WORDS = re.compile(r"(?:[a-zA-Z_.:+-]\d?)*")
_LABEL = re.compile(r"[a-z]*(?:[-_.:][a-z]+)?")
_ADDRESS = re.compile(r"https?(?::|%3[aA])")
_LONG_NUMBER = re.compile(r"\d{5,12}")
_RANDOM = re.compile(r"[\w%.-]{16,}")
_HASH = re.compile(r"[0-9a-f]{32}")
_NUMERIC_ID = re.compile(r"(?:[at]?id|p|t|f)=\d+")


def without_tracking(query: str, path: str, keep: Container[str] = ()) -> str:
    """The query without tracking, empty and repeated parameters. The rest keep order and bytes."""
    pairs = query.replace("?utm_", "&utm_").split("&")  # careless templates add a second "?"
    address = _Address(path, pairs)
    return "&".join(
        pair
        for pair in dict.fromkeys(pairs)
        if pair and (pair.partition("=")[0] in keep or not address.does_without(pair))
    )


class _Address:
    """A parameter goes only if it cannot be what chooses the page."""

    def __init__(self, path: str, pairs: list[str]) -> None:
        self._path = path
        self._pairs = pairs

    def does_without(self, pair: str) -> bool:
        name, _, value = pair.partition("=")
        name = name.removeprefix("amp;").lower()
        if ";" in value and "=" in value:  # an old-style separator may hide an id behind this value
            return False
        if name in _SOMETIMES:
            if _WORDS.fullmatch(value) and self._path_is(_NAMES_A_STORY, _MAY_NAME_A_STORY):
                return True
            return name not in ("feed", "mod", "cid") and _PLACEMENT.fullmatch(value) is not None
        if _USUALLY.fullmatch(name):
            return self._is_campaign(value)
        if _SESSION.fullmatch(name) or (name == "s" and _HASH.fullmatch(value)):
            return self._is_session(name, value)
        if name == "cfid":
            return any(other.lower().startswith("cftoken=") for other in self._pairs)
        return _ALWAYS.fullmatch(name) is not None

    def _is_campaign(self, value: str) -> bool:
        if not value or _PLACEMENT.fullmatch(value) or _ADDRESS.match(value):
            return True
        if _LABEL.fullmatch(value):
            return not _SCRIPT.search(self._path) or self._has_id()
        return self._path_is(_NAMES_A_STORY) and not _LONG_NUMBER.fullmatch(value)

    def _is_session(self, name: str, value: str) -> bool:
        """`sid` is the story in some systems, and parliaments number their sessions."""
        if not _RANDOM.fullmatch(value):
            return not value.isdigit() and self._path_is(_NAMES_A_STORY)
        is_plain = name.endswith("id") and name != "sid"
        return is_plain or self._has_id() or self._path_is(_NAMES_A_STORY, _MAY_NAME_A_STORY)

    def _path_is(self, *patterns: re.Pattern[str]) -> bool:
        path = self._path
        return not _SCRIPT.search(path) and any(pattern.search(path) for pattern in patterns)

    def _has_id(self) -> bool:
        return any(map(_NUMERIC_ID.fullmatch, self._pairs))
