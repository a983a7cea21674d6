"""What every output can do. Each call blocks, and raises OSError when it fails."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from agent.config.outputs import OutputConfig
from agent.errors import explain
from agent.status import Status
from agent.store.writing.records import Message


class Transport(Protocol):
    """Making one connects it."""

    def send(self, message: Message) -> None:
        """Returns only when the other side has it, as far as the protocol can tell."""

    def attend(self, status: Status) -> None:
        """Every few seconds, to notice a broken connection before an alert does."""

    def close(self, is_stop: bool) -> None: ...


def tls_context(config: OutputConfig) -> ssl.SSLContext:
    """Made for each connection, so that a renewed certificate needs no reload."""
    with _naming(f"{config.ca} as a PEM file of authorities"):
        context = ssl.create_default_context(cafile=config.ca)
    if config.certificate:
        with _naming(f"{config.certificate} with {config.private_key} as an unencrypted PEM key"):
            # With no password given, an encrypted key would prompt for one, and hang.
            context.load_cert_chain(config.certificate, config.private_key, password="")
    return context


@contextmanager
def _naming(files: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"cannot use {files}: {explain(error)}") from error
