"""Chooses a request's proxy: the site's, else `fetch.proxy`, else that of the proxy variables."""

from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.request import getproxies_environment

from newscrawl.errors import UsageError
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.guard import literal_address
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings
from newscrawl.sites.site import Site
from newscrawl.sites.values import PROXY_FORM, check_proxy, is_usable_proxy
from newscrawl.urls.clean import host_of, hostname_of


class Proxies:
    def __init__(self, settings: FetchSettings) -> None:
        self._configured = settings.proxy
        self._variables = getproxies_environment()
        self._exempt = self._variables.get("no", "").lower().replace(",", " ").split()
        self._exempt_networks: list[IPv4Network | IPv6Network] = []
        for entry in self._exempt:
            with suppress(ValueError):
                self._exempt_networks.append(ip_network(entry, strict=False))

    def choose(self, url: str, site: Site) -> str | None:
        """None for a direct connection. Raises FetchError where the variable is unusable."""
        if proxy := site.proxy or self._configured:
            return proxy
        scheme = url.partition(":")[0]
        proxy = self._variables.get(scheme, "").strip()
        if not proxy or self._is_exempt(host_of(url)):
            return None
        if "://" not in proxy:
            proxy = f"http://{proxy}"
        if not is_usable_proxy(proxy):
            name = f"{scheme}_proxy"
            raise FetchError(Reason.PROXY_FAILED, f"{name.upper()} or {name}: {PROXY_FORM}")
        return proxy

    def check(self, site: Site) -> None:
        """Raise UsageError where the site would need a proxy that is unusable."""
        if site.proxy:
            check_proxy(site.proxy, f"site {site.name}: proxy")
        try:
            for url in site.start:
                self.choose(url, site)
        except FetchError as error:
            raise UsageError(error.detail) from None

    def _is_exempt(self, host: str) -> bool:
        address = literal_address(hostname_of(host))
        if address and any(address in network for network in self._exempt_networks):
            return True
        endings = tuple("." + entry.lstrip("*.") for entry in self._exempt)
        named = any(f".{name}".endswith(endings) for name in (host, hostname_of(host)))
        return named or "*" in self._exempt
