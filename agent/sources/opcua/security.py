"""Signing and encryption, against one pinned server certificate."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from agent.config.opcua import OpcuaConfig
from agent.errors import UserError

Loaded = TypeVar("Loaded")


class Credentials:
    """Read at start, so that a bad file is a config error and not an endless retry."""

    def __init__(self, config: OpcuaConfig) -> None:
        assert config.certificate and config.private_key and config.server_certificate
        self._certificate = _load(config.certificate, "certificate", _certificate)
        self._server = _load(config.server_certificate, "certificate", _certificate)
        self._key = _load(config.private_key, "PEM private key without a password", _key)
        self._uri = _load(config.certificate, "certificate with an application URI", _uri)
        public_key = serialization.load_der_private_key(self._key, None).public_key()
        if public_key != x509.load_der_x509_certificate(self._certificate).public_key():
            raise UserError(f"{config.private_key} is not the key of {config.certificate}")

    async def apply(self, client: Client) -> None:
        client.application_uri = self._uri
        await client.set_security(
            SecurityPolicyBasic256Sha256,
            self._certificate,
            self._key,
            server_certificate=self._server,
            mode=ua.MessageSecurityMode.SignAndEncrypt,
        )


def _load(path: Path, what: str, parse: Callable[[bytes], Loaded]) -> Loaded:
    try:
        return parse(path.read_bytes())
    except (ValueError, TypeError, IndexError, x509.ExtensionNotFound) as error:
        raise UserError(f"{path} is not a {what}") from error


def _certificate(data: bytes) -> bytes:
    pem = b"-----BEGIN" in data
    certificate = (x509.load_pem_x509_certificate if pem else x509.load_der_x509_certificate)(data)
    return certificate.public_bytes(serialization.Encoding.DER)


def _key(data: bytes) -> bytes:
    return serialization.load_pem_private_key(data, None).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _uri(data: bytes) -> str:
    extensions = x509.load_der_x509_certificate(_certificate(data)).extensions
    names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return names.get_values_for_type(x509.UniformResourceIdentifier)[0]
