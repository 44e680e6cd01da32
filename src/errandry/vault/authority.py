"""The certificate authority that lets the proxy read a cell's TLS. Only cells trust it."""

import contextlib
import datetime as dt
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from errandry import durable

_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Errandry proxy")])
_MAY_SIGN = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


def certificate(folder: Path) -> bytes:
    return _load(folder)[1].public_bytes(pem.Encoding.PEM)


def certify(folder: Path, host: str) -> bytes:
    """A key and a certificate chain for one host, as PEM."""
    signer, authority = _load(folder)
    key = ec.generate_private_key(ec.SECP256R1())
    name: x509.GeneralName = x509.DNSName(host)
    with contextlib.suppress(ValueError):
        name = x509.IPAddress(ipaddress.ip_address(host))
    leaf = (
        _draft(key, days=90)
        .subject_name(x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Errandry")]))
        .add_extension(x509.SubjectAlternativeName([name]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
        )
        .sign(signer, hashes.SHA256())
    )
    return _bundle(key, leaf, authority)


def _load(folder: Path) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate]:
    path = folder / "authority.pem"
    if not path.exists():
        new = ec.generate_private_key(ec.SECP256R1())
        authority = (
            _draft(new, days=365 * 30)
            .subject_name(_NAME)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_MAY_SIGN, critical=True)
            .sign(new, hashes.SHA256())
        )
        durable.write(path, _bundle(new, authority))
    key = pem.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key, x509.load_pem_x509_certificate(path.read_bytes())


def _draft(key: ec.EllipticCurvePrivateKey, days: int) -> x509.CertificateBuilder:
    now = dt.datetime.now(dt.UTC)
    return (
        x509.CertificateBuilder()
        .issuer_name(_NAME)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - dt.timedelta(days=1))
        .not_valid_after(now + dt.timedelta(days=days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _bundle(key: ec.EllipticCurvePrivateKey, *chain: x509.Certificate) -> bytes:
    secret = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    return secret + b"".join(link.public_bytes(pem.Encoding.PEM) for link in chain)
