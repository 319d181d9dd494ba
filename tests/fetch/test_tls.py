"""Servers that browsers accept: with a certificate left out, or with older ciphers."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
)
from trustme import KeyType

from newscrawl.records import Reason
from tests.support.raw_servers import PAGE, answer, client, serve, tunnel


class Signed(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def der(self):
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def pem(self):
        return self.certificate.public_bytes(Encoding.PEM)


def sign(name, issuer=None, issuer_url=None, issuer_name=None):
    """A server's certificate for `localhost`, and an authority's for any other name."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    named = x509.Name.from_rfc4514_string(f"CN={issuer_name or name}")
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else named,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(1),
        now + timedelta(1),
    ).add_extension(x509.BasicConstraints(name != "localhost", None), critical=True)
    if name == "localhost":
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    if issuer_url:
        method = x509.AuthorityInformationAccessOID.CA_ISSUERS
        access = x509.AccessDescription(method, x509.UniformResourceIdentifier(issuer_url))
        builder = builder.add_extension(x509.AuthorityInformationAccess([access]), False)
    return Signed(builder.sign(issuer.key if issuer else key, SHA256()), key)


ROOT = sign("Root")
MIDDLE = sign("Middle", ROOT)


@pytest.fixture
def root_file(tmp_path):
    (tmp_path / "root.pem").write_bytes(ROOT.pem)
    return str(tmp_path / "root.pem")


@pytest.fixture
def sending(tmp_path):
    def context(leaf, *others):
        key = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (tmp_path / "leaf.pem").write_bytes(key + b"".join(c.pem for c in (leaf, *others)))
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(tmp_path / "leaf.pem")
        return tls

    return context


@pytest.fixture
def visit(root_file, sending):
    """Asks twice at once, and once more, of a server that sends these certificates."""

    async def responses(*sent):
        async with serve({"*": answer()}, tls=sending(*sent)) as server:
            start, site = f"https://localhost:{server.port}", {"cookies": {"member": "s3cret"}}
            async with client(start, site, ca_file=root_file) as crawler:
                got = await asyncio.gather(crawler.get(f"{start}/1"), crawler.get(f"{start}/2"))
                got.append(await crawler.get(f"{start}/3"))
        assert len({response.failure for response in got}) == 1
        assert len(server.heard) == (0 if got[0].failure else 3)
        return got[0]

    return responses


@pytest.mark.parametrize(
    "file",
    [
        MIDDLE.der,
        MIDDLE.pem,
        pkcs7.serialize_certificates([ROOT.certificate, MIDDLE.certificate], Encoding.DER),
    ],
    ids=["der", "pem", "pkcs7"],
)
async def test_a_missing_intermediate_is_fetched_once_and_without_secrets(visit, file):
    routes = {"/old": answer(b"", b"Location: /ca", status=301), "/ca": answer(file)}
    async with serve(routes) as authority:
        response = await visit(sign("localhost", MIDDLE, f"{authority.url}/old"))
    assert response.content == PAGE
    assert authority.targets == ["/old", "/ca"] and "s3cret" not in repr(authority.heard)


@pytest.mark.parametrize("sent", ["none", "lower", "unrelated"])
async def test_a_longer_chain_is_completed_from_where_it_ends(visit, sent):
    async with serve({"/upper": answer(MIDDLE.der)}) as authority:
        lower = sign("Lower", MIDDLE, f"{authority.url}/upper")
        authority.routes["/lower"] = answer(lower.der)
        others = {"none": [], "lower": [lower], "unrelated": [sign("Other", ROOT)]}[sent]
        response = await visit(sign("localhost", lower, f"{authority.url}/lower"), *others)
    assert response.content == PAGE
    assert authority.targets == (["/upper"] if sent == "lower" else ["/lower", "/upper"])


@pytest.mark.parametrize(
    "stranger",
    # OpenSSL ignores case in names, so it takes the second for self-signed too.
    [sign("Stranger"), sign("Stranger", issuer_name="STRANGER"), sign("Middle", sign("Root"))],
    ids=["root", "disguised root", "borrowed names"],
)
async def test_a_fetched_certificate_is_never_a_root(visit, stranger):
    async with serve({"*": answer(stranger.der)}) as authority:
        response = await visit(sign("localhost", stranger, f"{authority.url}/ca"))
    assert response.failure is Reason.BAD_CERTIFICATE and authority.targets == ["/ca"]


async def test_no_more_than_three_certificates_are_fetched(visit):
    async with serve({}) as authority:
        top = MIDDLE
        for number in range(5):
            authority.routes[f"/{number}"] = answer(top.der)
            top = sign(
                "localhost" if number == 4 else f"CA{number}", top, f"{authority.url}/{number}"
            )
        assert (await visit(top)).failure is Reason.BAD_CERTIFICATE
    assert authority.targets == ["/4", "/3", "/2"]


@pytest.mark.parametrize(
    ("reply", "reason", "cause"),
    [
        (None, Reason.BAD_CERTIFICATE, "no address is given for CN=Middle"),
        (answer(b"", status=404), Reason.BAD_CERTIFICATE, "HTTP 404"),
        (answer(b"", status=503), Reason.TLS_FAILED, "HTTP 503"),
        (answer(), Reason.BAD_CERTIFICATE, "no intermediate"),
        (answer(MIDDLE.pem * 999), Reason.BAD_CERTIFICATE, "larger than"),
        (answer(b"", b"Location: /ca", status=302), Reason.BAD_CERTIFICATE, "redirects"),
    ],
    ids=range(6),
)
async def test_where_that_fails_the_cause_and_the_remedy_are_named(visit, reply, reason, cause):
    async with serve({"*": reply}) as authority:
        response = await visit(sign("localhost", MIDDLE, reply and f"{authority.url}/ca"))
    assert response.failure is reason
    assert all(words in response.detail for words in ("intermediate", "fetch.ca_file", cause))


@pytest.mark.parametrize("redirected", [False, True])
async def test_a_certificate_cannot_lead_to_a_private_address(visit, redirected):
    async with serve({"*": answer(MIDDLE.der)}, host="127.0.0.2") as private:
        onward = answer(b"", f"Location: {private.url}/ca".encode(), status=302)
        async with serve({"*": onward}) as public:
            url = (public if redirected else private).url
            response = await visit(sign("localhost", MIDDLE, f"{url}/ca"))
    assert "private address" in response.detail and not private.tasks


async def test_behind_a_proxy_the_intermediate_comes_through_it_too(root_file, sending):
    tls = sending(sign("localhost", MIDDLE, "http://localhost:2/ca"))
    routes = {
        "localhost:1": tunnel(tls),
        "http://localhost:2/ca": answer(MIDDLE.der),
        "/": answer(),
    }
    async with (
        serve(routes) as proxy,
        client("https://localhost:1", {"proxy": proxy.url}, ca_file=root_file) as crawler,
    ):
        assert (await crawler.get("https://localhost:1/")).content == PAGE


@pytest.mark.parametrize(
    ("cipher", "accepted"),
    [
        ("AES128-GCM-SHA256", True),
        ("AES256-SHA", True),
        ("ECDHE-RSA-AES128-SHA", True),
        ("ADH-AES128-SHA:NULL-SHA:AECDH-AES128-SHA", False),
    ],
)
async def test_older_ciphers_that_browsers_accept(authority, ca_file, cipher, accepted):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers(f"{cipher}:@SECLEVEL=0")
    authority.issue_cert("127.0.0.1", key_type=KeyType.RSA).configure_cert(tls)
    async with (
        serve({"*": answer()}, tls=tls) as server,
        client(server.url, ca_file=ca_file) as crawler,
    ):
        assert (await crawler.get(f"{server.url}/")).content == (PAGE if accepted else b"")
