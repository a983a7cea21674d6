"""Syslog over UDP, TCP or TLS. It has no receipts, so this makes the most of TCP's own."""

import fcntl
import socket
import ssl
import termios
import time
from contextlib import ExitStack, suppress

from agent.config.outputs import SyslogConfig
from agent.outputs.syslog_format import syslog_line
from agent.outputs.transport import tls_context
from agent.status import Status
from agent.store.writing.records import Message
from agent.times import SECOND

# How long a refusal may take: of a datagram or a message, and of our certificate.
REFUSAL_SECONDS, HANDSHAKE_REFUSAL_SECONDS = 0.02, 0.5


class Syslog:
    def __init__(self, config: SyslogConfig) -> None:
        self._config, self._timeout = config, config.timeout / SECOND
        self._is_udp = config.parts.scheme == "syslog-udp"
        with ExitStack() as made:
            if self._is_udp:
                self._socket = made.enter_context(_datagram_socket(config))
            else:
                connection = socket.create_connection(config.endpoint, self._timeout)
                self._socket = made.enter_context(connection)
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if config.is_tls:
                secured = tls_context(config).wrap_socket(
                    self._socket, server_hostname=config.endpoint[0]
                )
                self._socket = made.enter_context(secured)
                self._require_open(HANDSHAKE_REFUSAL_SECONDS)
            made.pop_all()

    def send(self, message: Message) -> None:
        line = syslog_line(self._config, message)
        if self._config.is_tls:
            line = b"%d %s" % (len(line), line)  # RFC 5425
        elif not self._is_udp:
            line += b"\n"
        self._socket.settimeout(self._timeout)
        self._socket.sendall(line)
        deadline = time.monotonic() + self._timeout
        self._require_open(REFUSAL_SECONDS)
        while any(fcntl.ioctl(self._socket, termios.TIOCOUTQ, bytes(4))):  # unacknowledged bytes
            if time.monotonic() > deadline:
                raise TimeoutError("the server does not take the message")
            self._require_open(REFUSAL_SECONDS)

    def attend(self, status: Status) -> None:
        self._require_open(0)

    def close(self, is_stop: bool) -> None:
        self._socket.close()

    def _require_open(self, seconds: float) -> None:
        self._socket.settimeout(seconds)
        with suppress(TimeoutError, BlockingIOError, ssl.SSLWantReadError):
            if not self._socket.recv(4096) and not self._is_udp:
                raise ConnectionError("the server closed the connection")


def _datagram_socket(config: SyslogConfig) -> socket.socket:
    """IPv4 first, as with UDP there is no telling which of a name's addresses is listened on."""
    family, kind, _, _, address = min(socket.getaddrinfo(*config.endpoint, type=socket.SOCK_DGRAM))
    with socket.socket(family, kind) as unconnected:
        unconnected.connect(address)
        return unconnected.dup()
