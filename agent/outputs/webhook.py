"""A POST for each message. It follows no redirect and uses no proxy, as the config names none."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from agent.config.outputs import WebhookConfig
from agent.errors import UserError
from agent.outputs.transport import tls_context
from agent.status import Status
from agent.store.writing.records import Message
from agent.times import SECOND


class Webhook:
    def __init__(self, config: WebhookConfig) -> None:
        self._config = config
        self._headers()
        with closing(self._connection()) as connection:
            connection.connect()

    def send(self, message: Message) -> None:
        target = self._config.parts._replace(scheme="", netloc="", fragment="").geturl()
        headers = self._headers() | {"Idempotency-Key": message["id"]}
        with closing(self._connection()) as connection:
            try:
                connection.request(
                    "POST", "/" + target.removeprefix("/"), json.dumps(message), headers
                )
                with connection.getresponse() as response:
                    status, reason = response.status, response.reason
            except HTTPException as error:
                raise ConnectionError(f"the answer is not HTTP: {error!r}") from error
        if status // 100 != 2:
            raise ConnectionError(f"the server answered {status} {reason}")

    def attend(self, status: Status) -> None:
        """No connection is kept."""

    def close(self, is_stop: bool) -> None: ...

    def _headers(self) -> dict[str, str]:
        """The token is read each time, so that it can be renewed."""
        headers = {"Content-Type": "application/json", "User-Agent": "plc-edge-agent"}
        if secret := self._config.token:
            token = secret.read().strip().decode("latin-1")
            if not (token.isascii() and token.isprintable()):
                raise UserError(f"the token in {secret} is not one line of ASCII text")
            headers["Authorization"] = f"Bearer {token}"
        return headers

    def _connection(self) -> HTTPConnection:
        (host, port), timeout = self._config.endpoint, self._config.timeout / SECOND
        if self._config.is_tls:
            return HTTPSConnection(host, port, timeout=timeout, context=tls_context(self._config))
        return HTTPConnection(host, port, timeout=timeout)
