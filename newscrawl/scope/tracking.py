"""Tells the query parameters that track a visit from those that may name a story."""

import re

_ALWAYS = re.compile(
    r"""
    # Campaign tags of analytics suites
      (?:utm|itm|mtm|pk|piwik|matomo|hsa|_hs|__hs|mc|ml_subscriber|oly|vero|ns|at|stm|sfmc
        |bsft|gad|ga|fb_action|_branch|__cf_chl|guce|_zbs|wt|pd_rd|pf_rd|dgcid|ceneo|trk)_.*
    | utm | utm-.* | wt\..* | wtmc | wtrid | _hsenc | _hsmi | __hs(?:tc|sc|fp) | hsctatracking
    | ml_subscriber | _ga | _gl | _gac | _ke | _kx | __s | mkt_tok | elqtrack(?:id)? | elq(?:aid|at)?
    | elqcampaignid | s_cid | s_kwcid | sc_cid | sc_campaign | sc_channel | ef_id | xtor | xtref
    | xtcr | xtmc | _openstat | hmsr | hmpl | hmcu | hmkw | hmci | campaign_?id | adobe_mc(?:_ref)?
    | ck_subscriber_id | _bhlid | _bta_[ct](?:id)? | rb_clickid | trkcampaign
    # Click ids of advertising and social networks
    | (?:fb|g|d|ms|y|ys|tw|tt|sc|ir|z|wicked|rdt_|li_fat_|ob|tbl)clid | msclkid | gclsrc | gbraid
    | wbraid | srsltid | igshid | igsh | mibextid | epik | li_fat_id | rdt_cid | sccid | irclickid
    | click_?id | cjevent | wickedid | zanpid | awc | tblci | dicbo | ob_?origurl | bd_vid | ymclid
    | fb_(?:ref|source|comment_id) | __tn__ | __cft__.* | __twitter_impression | ref_src | ref_url
    | sfnsn | xmt | guccounter | soc_src | soc_trk | echobox | mr:.* | sr_share
    # Publishers' own names for the same thing
    | cmpid | cmp | ncid | ocid | icid | intcmp | intcid | int_(?:source|medium|campaign|content)
    | smid | smtyp | mbid | ito | ftag | ftcamp | taid | tpcc | cndid | emc | ecid | ictid | nr_email_referer
    | referrer | referer | rss_?source | sara_ecid | dc_data | maca | ns_?campaign
    # Chinese portals and apps
    | spm | spm_id_from | scm | pvid | tt_from | wfr | isappinstalled | wxshare_count | vd_source
    | share_(?:token|source|medium|from|plat|tag|session_id) | from_source | from_spmid | sharer_.*
    | clicktime | enterid | _trans_ | sudaref | _f_ | nsukey
    # Sessions
    | jsessionid | phpsessid | aspsessionid[a-z]* | asp\.net_sessionid | session_?id | sess_?id
    | cfid | cftoken | oscsid | zenid
    """,
    re.VERBOSE | re.IGNORECASE,
)

# Names that say where a click came from on most sites, and which story is meant on a few.
_SOMETIMES = frozenset(
    "ref from source src via cid mod share shared feature partner origin fr rss feed "  # noqa: SIM905
    "campaign medium trk track tracking xid iid ico cmpgn sh".split()
)
_PLACEMENT = re.compile(
    r"""(?:rss|atom|feeds?|home(?:page)?|hp|front(?:page)?|nav(?:bar|igation)?|menu|header|footer
    |sidebar|related|most[-_]?(?:read|popular)|newsletter|e?mail|social|share|twitter|tw|facebook|fb
    |linkedin|whatsapp|telegram|reddit|google(?:news)?|baidu|weibo|weixin|wechat|timeline
    |singlemessage|groupmessage|push)(?:[-_.][a-z_.-]*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_A_STORY = re.compile(r"\d{5}|(?:-[^-/]+){3}|/(?:19|20)\d\d/\d\d?/.*[a-z]")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|cfm|do|action)$")
_WORDS = re.compile(r"(?:[a-zA-Z_.:+-]\d?)*")
_SESSION_KEY = re.compile(r"[0-9a-f]{32}")


def without_tracking(query: str, path: str) -> str:
    """The query without tracking, empty and repeated parameters. The rest keep order and bytes."""
    pairs = [pair for pair in dict.fromkeys(query.split("&")) if pair]
    named = _NAMES_A_STORY.search(path) is not None and not _SCRIPT.search(path)
    kept = [pair for pair in pairs if not _tracks(pair, named)]
    if named or any(_is_numeric_id(pair) for pair in kept):
        kept = [pair for pair in kept if not _is_short_named_session(pair)]
    return "&".join(kept)


def _tracks(pair: str, path_names_story: bool) -> bool:
    name, _, value = pair.partition("=")
    name = name.removeprefix("amp;").lower()
    if ";" in value and "=" in value:  # an old-style separator may hide an id behind this value
        return False
    if name in _SOMETIMES:
        if path_names_story:
            return _WORDS.fullmatch(value) is not None
        return name not in ("feed", "mod", "cid") and _PLACEMENT.fullmatch(value) is not None
    return _ALWAYS.fullmatch(name) is not None


def _is_numeric_id(pair: str) -> bool:
    name, _, value = pair.partition("=")
    return value.isdigit() and name in ("id", "p", "t", "f", "aid", "tid")


def _is_short_named_session(pair: str) -> bool:
    """`sid` is a session in some systems and the story in others."""
    name, _, value = pair.partition("=")
    return name.lower() == "sid" and _SESSION_KEY.fullmatch(value) is not None
