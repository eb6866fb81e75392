"""Who we are to an OPC UA server, and whether it is the server that was meant."""

import socket
from datetime import UTC, datetime
from pathlib import Path

from asyncua import Client, ua
from asyncua.crypto import cert_gen, security_policies, uacrypto
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import ExtendedKeyUsageOID

from softassay.errors import InputError
from softassay.files import replacing
from softassay.live.connectors.opcua.settings import OpcUaSettings

_POLICIES = (
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyBasic256Sha256,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
)
"""Strongest first. The two that rest on SHA-1 are withdrawn from the standard."""
_MODES = {
    "encrypt": ua.MessageSecurityMode.SignAndEncrypt,
    "sign": ua.MessageSecurityMode.Sign,
    "none": ua.MessageSecurityMode.None_,
}
# A new certificate must be trusted anew at the server, which nobody is there to do.
_OWN_DAYS = 20 * 365
# A controller allows few sessions, and keeps that of a killed client for this long.
_SESSION_MILLISECONDS = 60_000


class Credentials:
    """The folder has our certificate and key in `own`, and servers' in `trusted` and `rejected`."""

    def __init__(self, settings: OpcUaSettings, site: Path) -> None:
        self._settings, self._password = settings, settings.password()
        self._folder = site / settings.certificates
        self.certificate = self._folder / "own" / "softassay.der"
        self._key = self.certificate.with_name("softassay.key.pem")
        self._uri = f"urn:{socket.gethostname()}:softassay"
        if settings.security != "none":
            if not (self.certificate.exists() and self._key.exists()):
                make_certificate(self.certificate, self._key, self._uri)
            self._uri = self._own_uri()

    async def client(self) -> Client:
        """Ready to connect. Nothing secret has been sent yet."""
        settings, timeout = self._settings, self._settings.timeout.total_seconds()
        client = Client(settings.url, timeout, watchdog_intervall=timeout)
        client.name = client.description = "softassay"
        client.application_uri, client.session_timeout = self._uri, _SESSION_MILLISECONDS
        if settings.user:
            client.set_user(settings.user)
            client.set_password(self._password or "")
        endpoints = await client.connect_and_get_server_endpoints()
        offered = {
            (security, policy): endpoint
            for security, mode in _MODES.items()
            for policy in (*_POLICIES, security_policies.SecurityPolicyNone)
            for endpoint in endpoints
            if (endpoint.SecurityMode, endpoint.SecurityPolicyUri) == (mode, policy.URI)
        }
        policy = next((policy for security, policy in offered if security == settings.security), None)
        if not offered:
            raise InputError("connections.old_security")
        if policy is None:
            names = list(dict.fromkeys(f'"{security}"' for security, _ in offered))
            raise InputError("connections.other_security", wanted=settings.security, offered=names)
        if settings.security != "none":
            theirs = self._trusted(offered[settings.security, policy].ServerCertificate)
            own, key = _der(_read(self.certificate)), uacrypto.CertProperties(self._key, "pem")
            await client.set_security(policy, own, key, None, theirs, _MODES[settings.security])
        return client

    def _trusted(self, chain: bytes) -> bytes:
        # Its issuers may follow the certificate, whose length is in its third and fourth bytes.
        theirs = x509.load_der_x509_certificate(chain[: 4 + int.from_bytes(chain[2:4])])
        trusted = self._folder / "trusted"
        files = (
            path for path in trusted.glob("*") if path.suffix.lower() in (".der", ".pem", ".crt", ".cer")
        )
        if theirs not in map(_read, files):
            # SHA-1 only names it, as servers show it. Trust compares the whole certificate.
            thumbprint = theirs.fingerprint(hashes.SHA1()).hex().upper()
            rejected = self._folder / "rejected" / f"{thumbprint}.der"
            with replacing(rejected) as scratch:
                trusted.mkdir(exist_ok=True)
                scratch.write_bytes(_der(theirs))
            raise InputError(
                "connections.untrusted", thumbprint=thumbprint, file=str(rejected), folder=str(trusted)
            )
        if datetime.now(UTC) > theirs.not_valid_after_utc:
            raise InputError("connections.expired", day=f"{theirs.not_valid_after_utc:%Y-%m-%d}")
        return _der(theirs)

    def _own_uri(self) -> str:
        """Servers compare the one that a client gives with that in its certificate."""
        certificate = _read(self.certificate)
        try:
            key = serialization.load_pem_private_key(self._key.read_bytes(), None)
            names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            uris = names.get_values_for_type(x509.UniformResourceIdentifier)
            if uris and key.public_key() == certificate.public_key():
                return uris[0]
        except (OSError, ValueError, TypeError, x509.ExtensionNotFound):
            pass
        raise InputError("connections.bad_own", folder=str(self._key.parent))


def make_certificate(certificate: Path, key: Path, uri: str, days: int = _OWN_DAYS) -> None:
    private = cert_gen.generate_private_key()
    names = [x509.UniformResourceIdentifier(uri), x509.DNSName(socket.gethostname().encode("idna").decode())]
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    made = cert_gen.generate_self_signed_app_certificate(private, "softassay", {}, names, uses, days)
    with replacing(key) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(cert_gen.dump_private_key_as_pem(private))
    with replacing(certificate) as scratch:
        scratch.write_bytes(_der(made))


def _read(path: Path) -> x509.Certificate:
    try:
        content = path.read_bytes()
        is_pem = b"-----BEGIN" in content
        return (x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate)(content)
    except (OSError, ValueError):
        raise InputError("connections.bad_certificate", path=str(path)) from None


def _der(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.DER)
