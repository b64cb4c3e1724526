"""The certificate by which clients know an OPC UA server, and with which they encrypt."""

import logging
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from weftscan.errors import InputError, refusing
from weftscan.files import MOST_BYTES, write_atomically

CERTIFICATE_FILE, KEY_FILE = "opcua.der", "opcua.pem"
VALID_DAYS = 20 * 365  # every client has to trust a new one by hand, so it should outlast the machine
PEM_MARK = b"-----BEGIN"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: RSAPrivateKey
    uri: str  # clients compare it with the one in the certificate

    @classmethod
    def load(cls, certificate_file: Path, key_file: Path) -> Self:
        """From PEM or DER."""
        content, key_content = _read(certificate_file), _read(key_file)
        try:
            load = x509.load_pem_x509_certificate if PEM_MARK in content else x509.load_der_x509_certificate
            certificate = load(content)
        except ValueError:
            raise InputError(f"{certificate_file}: not a certificate in PEM or DER") from None
        try:
            pem = PEM_MARK in key_content
            key = (serialization.load_pem_private_key if pem else serialization.load_der_private_key)(key_content, None)
        except ValueError, TypeError:
            raise InputError(f"{key_file}: not a private key in PEM or DER with no password") from None
        if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
            raise InputError(f"{key_file}: not the RSA key of {certificate_file}")
        names = (each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName))
        uris = [uri for name in names for uri in name.get_values_for_type(x509.UniformResourceIdentifier)]
        if not uris:
            raise InputError(f"{certificate_file}: OPC UA needs a URI among its subject's alternative names")
        return cls(certificate, key, uris[0])

    @classmethod
    def kept_in(cls, folder: Path) -> Self:
        """The self-signed one in this folder, which is made at first use."""
        if (folder / CERTIFICATE_FILE).exists():
            return cls.load(folder / CERTIFICATE_FILE, folder / KEY_FILE)
        host = platform.node().encode("ascii", "ignore").decode() or "localhost"
        uri, key = f"urn:{host}:weftscan", cert_gen.generate_private_key()
        names = [x509.UniformResourceIdentifier(uri), x509.DNSName(host)]
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        certificate = cert_gen.generate_self_signed_app_certificate(key, "weftscan", {}, names, uses, VALID_DAYS)
        try:
            write_atomically(folder / KEY_FILE, cert_gen.dump_private_key_as_pem(key), mode=0o600)
            write_atomically(folder / CERTIFICATE_FILE, certificate.public_bytes(serialization.Encoding.DER))
        except OSError as error:  # a full disk does not stop a start
            log.error("%s cannot be written, so the next start makes another: %s", CERTIFICATE_FILE, error.strerror)
        return cls(certificate, key, uri)


def _read(path: Path) -> bytes:
    with refusing(path), path.open("rb") as file:
        return file.read(MOST_BYTES)
