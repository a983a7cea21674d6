from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
from asyncua import Client, ua

from agent.config.opcua import OpcuaConfig
from agent.sources.opcua.logs import RingLog, SubscribedLog
from agent.sources.opcua.security import Credentials
from agent.sources.opcua.values import UnusableError, number
from agent.sources.source import LinkError, Reading
from agent.times import MILLISECOND, SECOND, format_duration

DEFAULT_PORT = 4840
SESSION_TIMEOUT_MS = 30_000  # short, because a controller has few sessions to spare
KEEP_ALIVE_SECONDS = 10


class OpcuaSource:
    def __init__(self, config: OpcuaConfig) -> None:
        self._config = config
        url = urlsplit(config.url)
        self._url = (
            url if url.port else url._replace(netloc=f"{url.netloc}:{DEFAULT_PORT}")
        ).geturl()
        self._credentials = Credentials(config) if config.security == "encrypt" else None
        self._logs = {
            tag.name: RingLog(tag) if tag.counter else SubscribedLog(tag)
            for tag in config.tags
            if tag.is_log
        }
        nodes = [
            self._logs[tag.name].polled if tag.is_log else ua.NodeId.from_string(tag.node)
            for tag in config.tags
        ]
        self._request = ua.ReadParameters(
            TimestampsToReturn=ua.TimestampsToReturn.Neither,
            NodesToRead=[ua.ReadValueId(node, ua.AttributeIds.Value) for node in nodes],
        )
        self._discrete = np.array([tag.kind == "discrete" for tag in config.tags])
        self._client: Client | None = None

    async def connect(self) -> None:
        client = Client(self._url, self._config.timeout / SECOND, KEEP_ALIVE_SECONDS)
        client.name = client.description = "plc-edge-agent"
        client.session_timeout = max(SESSION_TIMEOUT_MS, 3 * self._config.timeout // MILLISECOND)
        self._client = client
        with self._link_errors("cannot connect"):
            if self._credentials:
                await self._credentials.apply(client)
            await client.connect()

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.disconnect()

    async def read(self) -> Reading:
        assert self._client
        values = np.full(len(self._config.tags), np.nan)
        problems = {}
        with self._link_errors("cannot read"):
            results = await self._client.uaclient.read(self._request)
            for column, (tag, result) in enumerate(zip(self._config.tags, results, strict=True)):
                try:
                    if tag.is_log:
                        await self._logs[tag.name].fetch(self._client, result)
                        values[column] = 0
                    else:
                        value = number(result)
                        values[column] = value * tag.scale
                        if isinstance(value, bool):
                            self._discrete[column] = True
                except UnusableError as error:
                    problems[tag.name] = str(error)
        # Cursors move only once nothing can fail, or a broken read would drop events unseen.
        events = {name: log.take() for name, log in self._logs.items()}
        return Reading(values, self._discrete, events, problems)

    @contextmanager
    def _link_errors(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # asyncua raises bare Exception too, around the real cause
            cause = error if isinstance(error, TimeoutError) else error.__cause__ or error
            if isinstance(cause, TimeoutError):
                why = f"no answer within {format_duration(self._config.timeout)}"
                if self._credentials:
                    why += ", which a wrong server_certificate can cause too"
            elif "No matching endpoints" in str(cause):
                why = f'the server does not offer security = "{self._config.security}"'
            else:
                why = str(cause) or type(cause).__name__
            raise LinkError(f"{doing}: {why}") from error
