"""Certificates made at test time, and servers and clients that use them."""

import datetime
import ipaddress
import ssl
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM
_LOOPBACK = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]


class Identity(NamedTuple):
    certificate: Path
    key: Path


def _name(*common_names):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name) for name in common_names])


class Authority:
    """Signs certificates for loopback, good for servers and clients alike, into a folder.

    `file` is its own certificate; `server` and `client` are two that it has issued.
    """

    def __init__(self, folder, name="authority"):
        self._folder = Path(folder)
        self._name = _name(name)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file = self._sign(self._name, self._key, x509.BasicConstraints(True, None), days=2)
        self.server = self.issue("server")
        self.client = self.issue("client")

    def issue(self, *common_names, password=None, days=2, key=None):
        key = key or ec.generate_private_key(ec.SECP256R1())
        hosts = x509.SubjectAlternativeName(_LOOPBACK)
        certificate = self._sign(_name(*common_names), key, hosts, days)
        lock = serialization.NoEncryption()
        if password:
            lock = serialization.BestAvailableEncryption(password.encode())
        key_file = certificate.with_suffix(".key")
        key_file.write_bytes(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, lock))
        return Identity(certificate, key_file)

    def flags(self, identity=None):
        """For Keybell or a peer: all that TLS needs but a port."""
        certificate, key = identity or self.server
        files = {"cert": certificate, "key": key, "ca-cert": self.file}
        return [word for name, path in files.items() for word in (f"--tls-{name}-file", path)]

    def context(self, identity=None, anonymous=False):
        """For a client that trusts this authority: `Client(address, tls=context)`."""
        context = ssl.create_default_context(cafile=self.file)
        if not anonymous:
            context.load_cert_chain(*(identity or self.client))
        return context

    def _sign(self, subject, key, extension, days):
        now = datetime.datetime.now(datetime.timezone.utc)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=7))
            .not_valid_after(now + datetime.timedelta(days=days))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        path = self._folder / f"{certificate.serial_number:x}.crt"
        path.write_bytes(certificate.public_bytes(_PEM))
        return path
