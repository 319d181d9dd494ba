"""Tells the query parameters that track a visit from those that may name a story."""

import re

from newscrawl.scope.words import words

_ALWAYS = re.compile(
    r"""
    # Campaign tags of analytics suites
      (?:utm|itm|mtm|piwik|matomo|hsa|oly|vero|sfmc|bsft|gad|fb_action|_branch|__cf_chl|guce|_zbs
        |pd_rd|pf_rd|_bta|ml_subscriber)_.*
    | (?:pk|at|ns|ga|stm|trk|sc|int)_
        (?:source|medium|campaign|content|term|kwd|keyword|cid|m?channel|format|fee|link.*|custom.*)
    | at_(?:ptr_name|bbc_team|creation|variant|recipient_.*|email_type|send_date)
    | utm | utm-.* | wt\..* | wt_(?:mc|zmc|ref|rid) | wtmc | mc_[cet]id | _hsenc | _hsmi
    | __hs(?:tc|sc|fp) | hsctatracking | ml_subscriber | _ga | _gl | _gac | _ke | _kx | __s
    | mkt_tok | elqtrack(?:id)? | elq(?:aid|at|campaignid)? | s_cid | s_kwcid | ef_id | xtor
    | xtref | xtcr | xtmc | _openstat | hm(?:sr|pl|cu|kw|ci) | adobe_mc(?:_ref)? | ck_subscriber_id
    | _bhlid | trkcampaign | dgcid
    # Click ids of advertising and social networks
    | (?:fb|g|d|y|ys|ym|tw|tt)clid | msclkid | gclsrc | gbraid | wbraid | srsltid | igshid | igsh
    | mibextid | epik | li_fat_id | rdt_cid | sccid | (?:ir|rb_)?click_?id | cjevent | wickedid
    | zanpid | awc | tblci | dicbo | ob_?origurl | bd_vid | fb_(?:ref|source|comment_id) | __tn__
    | __cft__.* | __twitter_impression | ref_src | ref_url | sfnsn | xmt | guccounter | soc_src
    | soc_trk | echobox | sr_share
    # Publishers' own names for the same thing
    | cmpid | cmp | ncid | ocid | icid | intcmp | intcid | smid | smtyp | mbid | ito | ftag | ftcamp
    | taid | tpcc | cndid | emc | ecid | referr?er | rss_?source | rssfeed | sara_ecid | maca
    # Chinese portals and apps
    | spm | spm_id_from | scm | pvid | tt_from | wfr | isappinstalled | wxshare_count | vd_source
    | share_(?:token|source|medium|from|plat|tag|session_id) | from_source | from_spmid | sharer_.*
    | clicktime | enterid | _trans_ | sudaref | nsukey | log_from
    # Sessions
    | jsessionid | phpsessid | aspsessionid[a-z]* | asp\.net_sessionid | sessionid | sess_?id
    | cfid | cftoken | oscsid | zenid
    """,
    re.VERBOSE,
)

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
    r"\d{5}|(?:-[^-/]+){3}|/(?:19|20)\d\d/\d\d?/.*[a-z]|\d(?:\.s?html?|/)?$"
)
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|do|action)$")
_WORDS = re.compile(r"(?:[a-zA-Z_.:+-]\d?)*")
_SESSION = re.compile(r"(?i:sid|session|sess)=(?!\d{1,12}$).+|s=[0-9a-f]{32}")
_NUMERIC_ID = re.compile(r"(?:[at]?id|p|t|f)=\d+")


def without_tracking(query: str, path: str) -> str:
    """The query without tracking, empty and repeated parameters. The rest keep order and bytes."""
    named = _NAMES_A_STORY.search(path) is not None and not _SCRIPT.search(path)
    pairs = query.replace("?utm_", "&utm_").split("&")  # careless templates add a second "?"
    kept = [pair for pair in dict.fromkeys(pairs) if pair and not _tracks(pair, named)]
    # `sid` is a session in some systems and the story in others.
    if named or any(map(_NUMERIC_ID.fullmatch, kept)):
        kept = [pair for pair in kept if not _SESSION.fullmatch(pair)]
    return "&".join(kept)


def _tracks(pair: str, path_names_story: bool) -> bool:
    name, _, value = pair.partition("=")
    name = name.removeprefix("amp;").lower()
    if ";" in value and "=" in value:  # an old-style separator may hide an id behind this value
        return False
    if name in _SOMETIMES:
        if path_names_story and _WORDS.fullmatch(value):
            return True
        return name not in ("feed", "mod", "cid") and _PLACEMENT.fullmatch(value) is not None
    if name in ("session_id", "campaign_id", "campaignid"):  # parliaments number their sessions
        return path_names_story or not value.isdigit()
    return _ALWAYS.fullmatch(name) is not None
