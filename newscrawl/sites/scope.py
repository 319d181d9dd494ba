"""Decides whether a cleaned address belongs to a site."""

import hashlib
import re
from collections.abc import Collection, Iterable

from newscrawl.records import Kind, Reason
from newscrawl.sites.site import Site
from newscrawl.urls.attachments import attachment_type, may_be_slug
from newscrawl.urls.clean import domain_of, host_of, hostname_of, identity, is_address, path_of

# Services that carry the feeds of many unrelated outlets.
_SHARED_FEED_DOMAINS = frozenset(
    {
        "feedburner.com",
        "feedblitz.com",
        "feedpress.me",
        "feedsportal.com",
        "feed43.com",
        "feedity.com",
        "feedx.net",
        "fetchrss.com",
        "politepol.com",
        "rss.app",
        "rsshub.app",
    }
)
_LISTINGS = (Kind.FEED, Kind.SITEMAP, Kind.ROBOTS)
_WWW = re.compile(r"^www\d?\.")


def is_shared_feed_host(host: str) -> bool:
    return ".".join(hostname_of(host).split(".")[-2:]) in _SHARED_FEED_DOMAINS


def in_channel(url: str, channel: str) -> bool:
    """A channel is a host and a path prefix, or a path prefix on any host."""
    host, slash, prefix = channel.partition("/")
    own = host_of(url).removeprefix("www.")
    if host and host.removeprefix("www.") not in (own, hostname_of(own)):
        return False
    path = path_of(url)
    return path.startswith(slash + prefix) or f"{path.partition('?')[0]}/" == slash + prefix


class Scope:
    """A site's whitelists. `widened` are the domains that its start URLs led to."""

    def __init__(self, site: Site, widened: Collection[str] = ()) -> None:
        self.site = site
        self._starts = frozenset(identity(url) for url in site.start)
        self._excludes = [re.compile(pattern) for pattern in site.exclude]
        hosts = {host_of(url) for url in site.start}
        hosts = {host for host in hosts if not is_shared_feed_host(host)}
        self.domains = frozenset(site.domains or [*map(domain_of, hosts), *widened])
        self._own_hosts = self.domains if site.domains else self.domains | hosts
        self._endings = tuple(f".{domain}" for domain in self.domains)
        self._subdomains = {} if site.domains or site.channels else _confinement(hosts, widened)
        rules = (sorted(self.domains), sorted(self._subdomains.items()), sorted(self._starts))
        described = ascii((rules, sorted(site.channels), sorted(site.exclude)))
        self.fingerprint = hashlib.blake2b(described.encode(), digest_size=8).hexdigest()

    def refusal(self, url: str, kind: Kind) -> Reason | None:
        """The rule that keeps the address out, if any. A start URL is never refused."""
        reason = self._refusal(url, kind)
        return None if reason is None or identity(url) in self._starts else reason

    def explain(self, url: str, kind: Kind) -> str:
        """The very rule that decides on the address, as a sentence for the user."""
        host, name = host_of(url), self.site.name
        match self.refusal(url, kind):
            case Reason.WHITELIST if self.covers(host):
                explored = ", ".join(self._subdomains[domain_of(host)])
                return f"{name} explores only {explored}, and takes only articles from {host}"
            case Reason.WHITELIST:
                domains = ", ".join(sorted(self.domains)) or "none yet"
                return f"{host} is outside the domains of {name} ({domains})"
            case Reason.CHANNEL:
                return f"it is outside the channels of {name} ({', '.join(self.site.channels)})"
            case Reason.EXCLUDED:
                return f"it matches the exclude pattern {self._exclusion(url)} of {name}"
            case Reason.ATTACHMENT:
                return f"it is a .{attachment_type(url)} file, and attachments are never requested"
            case _:
                return f"it is within the scope of {name}"

    def covers(self, host: str) -> bool:
        """Whether the host is on the site whitelist."""
        if host in self._own_hosts:
            return True
        if not f".{hostname_of(host)}".rstrip(".").endswith(self._endings):
            return False
        # A hosting service's customers have domains of their own beneath the service's.
        return bool(self.site.domains) or domain_of(host) in self.domains

    def takes_all(self, host: str) -> bool:
        """Whether nothing on this host is refused but attachments."""
        has_rules = self.site.channels or self._excludes
        return not has_rules and self.covers(host) and self._explores(host)

    def _refusal(self, url: str, kind: Kind) -> Reason | None:
        host = host_of(url)
        if not self.covers(host):
            return Reason.WHITELIST
        if kind not in _LISTINGS:
            if self._subdomains and kind is not Kind.ARTICLE and not self._explores(host):
                return Reason.WHITELIST
            if attachment_type(url) and not (kind is Kind.ARTICLE and may_be_slug(url)):
                return Reason.ATTACHMENT
            channels = self.site.channels
            if channels and not any(in_channel(url, channel) for channel in channels):
                return Reason.CHANNEL
        if self._excludes and kind is not Kind.ROBOTS and self._exclusion(url) is not None:
            return Reason.EXCLUDED
        return None

    def _explores(self, host: str) -> bool:
        subdomains = self._subdomains.get(domain_of(host))
        return subdomains is None or _is_under(host, subdomains)

    def _exclusion(self, url: str) -> str | None:
        return next((pattern.pattern for pattern in self._excludes if pattern.search(url)), None)


def _confinement(start_hosts: Iterable[str], widened: Collection[str]) -> dict[str, list[str]]:
    """By domain, the subdomains that a site keeps to because it starts nowhere else."""
    names: dict[str, list[str]] = {}
    for host in sorted(start_hosts):
        if not is_address(host):
            names.setdefault(domain_of(host), []).append(_WWW.sub("", hostname_of(host)))
    return {
        domain: subdomains
        for domain, subdomains in names.items()
        if domain not in widened and not any(_is_under(domain, [name]) for name in subdomains)
    }


def _is_under(host: str, parents: Iterable[str]) -> bool:
    name = "." + hostname_of(host).rstrip(".")
    return any(name.endswith(f".{parent.rstrip('.')}") for parent in parents)
