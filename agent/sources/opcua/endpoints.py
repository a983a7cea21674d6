"""What a server offers, and which of it the agent takes."""

from typing import NamedTuple
from urllib.parse import urlsplit

from asyncua import Client, ua
from asyncua.crypto import security_policies as policies
from cryptography import x509

from agent.config.opcua import OpcuaConfig
from agent.sources.source import LinkError
from agent.times import SECOND

MODES = {
    "encrypt": ua.MessageSecurityMode.SignAndEncrypt,
    "sign": ua.MessageSecurityMode.Sign,
    "none": ua.MessageSecurityMode.None_,
}
# The best first. Basic256 and Basic128Rsa15 are broken, and withdrawn from the standard.
POLICIES = (
    policies.SecurityPolicyAes256Sha256RsaPss,
    policies.SecurityPolicyAes128Sha256RsaOaep,
    policies.SecurityPolicyBasic256Sha256,
)


class Endpoint(NamedTuple):
    policy: type[policies.SecurityPolicy]
    certificate: x509.Certificate


def new_client(config: OpcuaConfig) -> Client:
    """For the configured address. The one that a server gives for itself is never used."""
    url = urlsplit(config.url)
    netloc = url.netloc if url.port else f"{url.netloc.rstrip(':')}:{config.address.port}"
    return Client(url._replace(netloc=netloc).geturl(), config.timeout / SECOND)


async def secure_endpoint(config: OpcuaConfig) -> Endpoint:
    offers = await new_client(config).connect_and_get_server_endpoints()
    for policy in POLICIES:
        for offer in offers:
            if (offer.SecurityMode, offer.SecurityPolicyUri) == (
                MODES[config.security],
                policy.URI,
            ):
                return Endpoint(policy, certificate_of(offer))
    usable = {policy.URI for policy in (*POLICIES, policies.SecurityPolicyNone)}
    offered = {offer.SecurityMode for offer in offers if offer.SecurityPolicyUri in usable}
    others = " or ".join(f'"{name}"' for name, mode in MODES.items() if mode in offered)
    raise LinkError(
        f'the server does not offer security = "{config.security}" with a current policy. '
        "Enable Basic256Sha256 on it"
        + (f", or set security = {others} (--security)" if others else "")
    )


def certificate_of(offer: ua.EndpointDescription) -> x509.Certificate:
    """The first of what may be a chain, by the length in its DER header."""
    chain = offer.ServerCertificate or b""
    return x509.load_der_x509_certificate(chain[: 4 + int.from_bytes(chain[2:4])])
