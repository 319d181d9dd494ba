"""Fetches the intermediate certificates that a server leaves out, as browsers do (RFC 5280)."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

from cachetools import LRUCache
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from newscrawl.fetch.errors import FetchError
from newscrawl.records import Reason, Response
from newscrawl.sites.site import Site
from newscrawl.urls.clean import clean_url

MAX_MISSING = 3  # certificates of one chain

_MAX_ADDRESSES = 2  # of one certificate
_MAX_CACHED = 256
_KEPT_SECONDS, _FAILURE_KEPT_SECONDS = 3600, 10
_TRANSIENT = frozenset(
    {
        Reason.TIMEOUT,
        Reason.CONNECTION_RESET,
        Reason.TRUNCATED,
        Reason.DNS_FAILED,
        Reason.SERVER_ERROR,
        Reason.RATE_LIMITED,
    }
)
_UNREADABLE = (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension)
_READERS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda content: [x509.load_der_x509_certificate(content)],
    pkcs7.load_der_pkcs7_certificates,
    x509.load_pem_x509_certificates,
)


class Intermediates:
    def __init__(self, download: Callable[[str, Site], Awaitable[Response]]) -> None:
        self._download = download
        self._downloads: LRUCache[str, tuple[float, asyncio.Future[Response]]] = LRUCache(
            _MAX_CACHED
        )

    async def missing_from(self, sent: Sequence[str], count: int, site: Site) -> tuple[bytes, ...]:
        """The next `count` certificates above those that were sent, in DER.

        They are not trusted: the handshake must still find a root for them. Raises FetchError.
        """
        if count > MAX_MISSING:
            raise _failure(f"{MAX_MISSING} more certificates did not complete it")
        found: list[x509.Certificate] = []
        try:
            top, *others = x509.load_pem_x509_certificates("".join(sent).encode())
            while issuers := _issuers_of(top, others):
                others.remove(top := issuers[0])
            for _ in range(count):
                found += await self._fetch_issuers(top, site)
                top = found[-1]
        except _UNREADABLE as error:
            raise _failure(f"a certificate is malformed: {error}") from None
        return tuple(certificate.public_bytes(Encoding.DER) for certificate in found)

    def close(self) -> None:
        for _, download in self._downloads.values():
            download.cancel()

    async def _fetch_issuers(self, top: x509.Certificate, site: Site) -> list[x509.Certificate]:
        failure = _failure(f"no address is given for {top.issuer.rfc4514_string()}")
        for url in _issuer_urls(top)[:_MAX_ADDRESSES]:
            response = await self._cached(url, site)
            if issuers := _issuers_of(top, _certificates_in(response.content)):
                return issuers
            cause = response.detail or "it holds no intermediate for this chain"
            failure = _failure(f"{url}: {cause}", transient=response.failure in _TRANSIENT)
        raise failure

    async def _cached(self, url: str, site: Site) -> Response:
        """Many hosts share an issuer, and those that ask at once share one download."""
        started, download = self._downloads.get(url, (0.0, None))
        failed = download and download.done() and download.result().failure
        now = time.monotonic()
        if not download or now - started > (_FAILURE_KEPT_SECONDS if failed else _KEPT_SECONDS):
            started, download = now, asyncio.ensure_future(self._download(url, site))
        self._downloads[url] = started, download
        return await asyncio.shield(download)


def _failure(cause: str, *, transient: bool = False) -> FetchError:
    return FetchError(
        Reason.TLS_FAILED if transient else Reason.BAD_CERTIFICATE,
        "the server omits an intermediate certificate, or its authority is unknown; "
        f"fetch.ca_file can supply either ({cause})",
    )


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    try:
        access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess)
    except x509.ExtensionNotFound:
        return []
    return [
        url
        for entry in access.value
        if entry.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(entry.access_location, x509.UniformResourceIdentifier)
        and (url := clean_url(entry.access_location.value))
    ]


def _certificates_in(content: bytes) -> list[x509.Certificate]:
    for read in _READERS:
        with suppress(*_UNREADABLE):
            return read(content)
    return []


def _issuers_of(
    certificate: x509.Certificate, candidates: Iterable[x509.Certificate]
) -> list[x509.Certificate]:
    """Those that have signed it, roots apart."""
    issuers = []
    for candidate in candidates:
        if candidate.subject != candidate.issuer:
            with suppress(InvalidSignature, TypeError, *_UNREADABLE):
                certificate.verify_directly_issued_by(candidate)
                issuers.append(candidate)
    return issuers
