"""A throwaway certificate authority for servers and clients on loopback."""

import hashlib
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LIFETIME = timedelta(days=3650)


class KeyPair(NamedTuple):
    cert_file: Path
    key_file: Path


class Authority:
    """Keeps its files in folder, and reuses the authority that is there."""

    def __init__(self, folder):
        self._folder = Path(folder).resolve()
        self.ca_file = self._folder / "ca.crt"
        own = KeyPair(self.ca_file, self._folder / "ca.key")
        if not self.ca_file.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            _write(own, *_self_signed())
        self._certificate = x509.load_pem_x509_certificate(own.cert_file.read_bytes())
        self._key = serialization.load_pem_private_key(own.key_file.read_bytes(), None)

    def server(self, name="server"):
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
        purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return self._issue(name, _subject(name), [purpose, x509.SubjectAlternativeName(hosts)])

    def client(self, name, tenant, roles):
        subject = _subject(name, tenant, roles)
        # One name can be issued for several tenants and roles, and need not suit a file.
        stem = f"client-{hashlib.sha256(subject.public_bytes()).hexdigest()[:12]}"
        purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._issue(stem, subject, [purpose])

    def _issue(self, stem, subject, extensions):
        key = ec.generate_private_key(ec.SECP256R1())
        draft = _draft(subject, key, is_authority=False).issuer_name(self._certificate.subject)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in [issuer, *extensions]:
            draft = draft.add_extension(extension, critical=False)
        pair = KeyPair(self._folder / f"{stem}.crt", self._folder / f"{stem}.key")
        _write(pair, draft.sign(self._key, hashes.SHA256()), key)
        return pair


def _self_signed():
    key = ec.generate_private_key(ec.SECP256R1())
    subject = _subject("Villus test authority")
    draft = _draft(subject, key, is_authority=True).issuer_name(subject)
    return draft.sign(key, hashes.SHA256()), key


def _subject(name, tenant=None, roles=()):
    fields = [(NameOID.COMMON_NAME, name)]
    if tenant is not None:
        fields.append((NameOID.ORGANIZATION_NAME, tenant))
    fields += [(NameOID.ORGANIZATIONAL_UNIT_NAME, role) for role in roles]
    return x509.Name([x509.NameAttribute(*field) for field in fields])


def _draft(subject, key, is_authority):
    """Has the extensions that strict X.509 checks ask for."""
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.BasicConstraints(is_authority, path_length=None), critical=True)
        .add_extension(_key_usage(is_authority), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _key_usage(is_authority):
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        encipher_only=False,
        decipher_only=False,
    )


def _write(pair, certificate, key):
    pem = serialization.Encoding.PEM
    pair.key_file.touch(mode=0o600)
    pair.key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    pair.cert_file.write_bytes(certificate.public_bytes(pem))
