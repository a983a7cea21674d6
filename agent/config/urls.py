"""The address of a controller, of an output, or to listen on."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, NamedTuple
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator

TCP, RTU, RTU_OVER_TCP, OPCUA = "modbus-tcp", "modbus-rtu", "modbus-rtu-tcp", "opc.tcp"

USUAL_PORTS = {TCP: 502, RTU_OVER_TCP: 502, OPCUA: 4840}
UNKNOWN_SCHEME = (
    "needs a url that starts with modbus-tcp://, modbus-rtu://, modbus-rtu-tcp:// or opc.tcp://"
)


class Address(NamedTuple):
    """Sources with equal addresses share a link."""

    scheme: str
    host: str  # or the path of a serial port
    port: int


def parse_url(url: str) -> Address:
    parts = urlsplit(url)
    if parts.scheme == RTU:
        if parts.netloc or not parts.path.startswith("/") or "://" in parts.path or parts.query:
            raise ValueError("needs a serial port's path alone, like modbus-rtu:///dev/ttyUSB0")
        return Address(RTU, parts.path, 0)
    if parts.scheme not in USUAL_PORTS:
        raise ValueError(UNKNOWN_SCHEME)
    split_url(url, "modbus-tcp://192.0.2.1:502")
    if parts.scheme != OPCUA and (parts.path.strip("/") or parts.query):
        raise ValueError("takes nothing after the port; the unit is a key of its own")
    return Address(parts.scheme, str(parts.hostname), parts.port or USUAL_PORTS[parts.scheme])


def split_url(url: str, example: str) -> SplitResult:
    """One that names a host on the network."""
    parts = urlsplit(url)
    if "@" in (parts.netloc if parts.scheme.startswith("http") else url.partition("?")[0]):
        raise ValueError("leave the user name and password out of the url")
    if not parts.hostname or parts.port == 0:
        raise ValueError(f"needs a host and a port, like {example}")
    parts.hostname.encode("idna")  # as the resolver will, which raises for "10.0..1"
    return parts


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def parse_listen(text: object) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.netloc == text and parts.port:
            host = "127.0.0.1" if parts.hostname == "localhost" else str(parts.hostname)
            return str(ip_address(host)), parts.port
    raise ValueError(f'write {text!r} as an IP address and a port, like "127.0.0.1:9464"')


def _check_url(url: str) -> str:
    parse_url(url)
    return url


Url = Annotated[str, AfterValidator(_check_url)]
Listen = Annotated[tuple[str, int], BeforeValidator(parse_listen)]
