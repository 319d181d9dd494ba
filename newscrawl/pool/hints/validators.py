"""When a listing is asked for conditionally, and the check that its 304s were true."""

import zlib
from email.utils import parsedate_tz

from newscrawl.pool.hints.trust import VALIDATORS
from newscrawl.pool.schema import Hub
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind, Outcome

# 304s in a row, after which a listing is asked for outright. That costs bytes, but no request.
_UNCHECKED = 1
_UNCHECKED_IF_HONEST = 3


def is_conditional(run: SiteRun, hub: Hub, url: str) -> bool:
    """A listing that has to be paged further back must come whole, or it has no next page."""
    if hub.validated != url or run.reaches_further or run.hints.is_refuted(VALIDATORS):
        return False
    modified = parsedate_tz(hub.last_modified or "")
    if modified and modified[:3] > run.tomorrow:
        return False
    return hub.unchanged < (_UNCHECKED_IF_HONEST if hub.honest else _UNCHECKED)


def keep_validators(run: SiteRun, hub: Hub, url: str, outcome: Outcome) -> bool:
    """Note a whole answer. Returns whether it shows that the site's validators lie."""
    wanted = sorted(link.url for link in outcome.links if link.kind is not Kind.HUB)
    digest = zlib.crc32("\n".join(wanted).encode(errors="replace")) or 1
    has_changed = hub.validated == url and hub.digest not in (0, digest)
    pairs = ((hub.etag, outcome.etag), (hub.last_modified, outcome.last_modified))
    moved = any(old and old != new for old, new in pairs)
    lied = has_changed and not moved and hub.unchanged > 0
    if lied:
        run.hints.refute(VALIDATORS)
    hub.honest = moved if has_changed else hub.honest
    hub.validated, hub.etag, hub.last_modified = url, outcome.etag, outcome.last_modified
    hub.digest, hub.unchanged = digest, 0
    return lied
