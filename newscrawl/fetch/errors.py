"""Maps every HTTP status and every exception of the client to a Reason."""

import errno
import ssl

import aiohttp

from newscrawl.errors import redact
from newscrawl.records import Reason

# "No route" is not among them: a machine without IPv6 says that of any IPv6 address.
_LOCAL_ERRORS = frozenset({errno.ENETDOWN, errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM})
_STATUSES = {
    401: Reason.FORBIDDEN,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_FOUND,
    407: Reason.PROXY_FAILED,
    408: Reason.TIMEOUT,
    410: Reason.NOT_FOUND,
    421: Reason.SERVER_ERROR,  # this and the next ask for another try
    425: Reason.SERVER_ERROR,
    429: Reason.RATE_LIMITED,
    451: Reason.FORBIDDEN,
}


class FetchError(Exception):
    """A download went wrong in a known way. It leaves the package as a Response."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


def reason_for_status(status: int) -> Reason:
    """The outcome of a status that is neither a success nor a redirect."""
    if 400 <= status < 500:
        return _STATUSES.get(status, Reason.CLIENT_ERROR)
    return Reason.SERVER_ERROR if status >= 500 else Reason.BAD_RESPONSE


def one_line(text: str) -> str:
    """Text fit for a Response's detail: short, without passwords or control characters."""
    words = " ".join(redact(text).split())[:300]
    return "".join(c if c.isprintable() else "?" for c in words)


def explain(error: Exception, *, proxied: bool) -> tuple[Reason, str]:
    """Name what went wrong with a request."""
    reason, detail = _explain(error, proxied)
    return reason, one_line(detail or type(error).__name__)


def _explain(error: Exception, proxied: bool) -> tuple[Reason, str]:
    match error:
        case FetchError():
            return error.reason, error.detail
        case aiohttp.ClientConnectorCertificateError():
            cause = error.certificate_error
            return Reason.BAD_CERTIFICATE, str(getattr(cause, "verify_message", cause))
        case aiohttp.ClientSSLError():
            return Reason.TLS_FAILED, str(error.os_error)
        case OSError() if error.errno in _LOCAL_ERRORS and not isinstance(error, ssl.SSLError):
            return Reason.NETWORK_DOWN, str(error.strerror)
        case aiohttp.ClientProxyConnectionError():
            return Reason.PROXY_FAILED, f"cannot reach the proxy: {error.os_error}"
        case aiohttp.ClientHttpProxyError():
            return Reason.PROXY_FAILED, f"the proxy answered {error.status} {error.message}"
        case aiohttp.ClientConnectorError() if isinstance(error.os_error, ConnectionResetError):
            return Reason.CONNECTION_RESET, "the connection was reset while it was set up"
        case aiohttp.ClientConnectorError():
            return Reason.PROXY_FAILED if proxied else Reason.CONNECT_FAILED, str(error.os_error)
        case aiohttp.ClientPayloadError():
            return Reason.TRUNCATED, "the connection ended before the body did"
        case aiohttp.ClientResponseError():
            return Reason.BAD_RESPONSE, error.message
        case aiohttp.ClientConnectionError() | OSError():
            return Reason.CONNECTION_RESET, "the connection was dropped without an answer"
        case ValueError():
            return Reason.BAD_URL, str(error)
    return Reason.BAD_RESPONSE, str(error)
