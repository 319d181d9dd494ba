"""TLS contexts that accept what browsers accept, and no more."""

import os
import ssl
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from newscrawl.errors import UsageError

# Python's own list lacks the last two rows. Like browsers, offer no DHE: an old server that
# prefers it would answer with a key too short for OpenSSL.
_CIPHERS = (
    "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA384:ECDHE+AES+SHA256:"
    "ECDHE+AES+SHA1:"
    "kRSA+AESGCM:kRSA+AES+SHA1:!aNULL"
)
_LEGACY_SERVER_CONNECT = 0x4  # which `ssl` names from Python 3.12 on
_ISSUER_MISSING = frozenset({2, 20, 21})  # OpenSSL's X509_V_ERR_UNABLE_TO_…


class IncompleteChainError(ssl.SSLCertVerificationError):
    """The certificates that the server sent end short of a trusted root."""

    sent: Sequence[str]  # in PEM, the server's own first


class _Handshake(ssl.SSLObject):
    """Both chains are public only from Python 3.13 on, so they are read from `_sslobj`."""

    context: "_Context"

    def do_handshake(self) -> None:
        connection = self._sslobj  # type: ignore[attr-defined]
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            sent = connection.get_unverified_chain()
            if error.verify_code not in _ISSUER_MISSING or not sent:
                raise
            incomplete = IncompleteChainError(*error.args)
            incomplete.verify_message = error.verify_message
            incomplete.sent = [certificate.public_bytes() for certificate in sent]
            raise incomplete from None
        # `ssl` can add a certificate only to the trusted ones, where it might pass for a root.
        if intermediates := self.context.intermediates:
            root = connection.get_verified_chain()[-1].public_bytes()
            if ssl.PEM_cert_to_DER_cert(root) in intermediates:
                untrusted = ssl.SSLCertVerificationError()
                untrusted.verify_message = "the certificate's issuer is not a trusted authority"
                raise untrusted


class _Context(ssl.SSLContext):
    sslobject_class = _Handshake
    intermediates: tuple[bytes, ...]


def tls_context(ca_file: str, intermediates: tuple[bytes, ...] = ()) -> ssl.SSLContext:
    """Trusts the system's authorities (or those of SSL_CERT_FILE), and those in `ca_file`.

    `intermediates`, in DER, may complete a chain to one of these, and are never its root.
    """
    return _tls_context(ca_file, os.environ.get("SSL_CERT_FILE"), intermediates)


@lru_cache(maxsize=64)
def _tls_context(
    ca_file: str, _system_file: str | None, intermediates: tuple[bytes, ...]
) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 on it refuses certificates that browsers take.
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    context.set_alpn_protocols(["http/1.1"])
    context.set_ciphers(_CIPHERS)
    context.options |= _LEGACY_SERVER_CONNECT
    if ca_file:
        try:
            context.load_verify_locations(Path(ca_file).expanduser())
        except (OSError, ValueError) as error:
            raise UsageError(f"fetch.ca_file: cannot load {ca_file}: {error}") from None
    context.intermediates = intermediates
    if intermediates:
        context.load_verify_locations(cadata=b"".join(intermediates))
    else:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # `ca_file` may hold no root
    return context
