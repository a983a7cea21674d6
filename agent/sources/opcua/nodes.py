"""Reading nodes by the ids that a config gives them."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import quote, unquote

from asyncua import ua
from asyncua.common.utils import Buffer

from agent.sources.opcua.chunks import Chunks
from agent.sources.opcua.encoded import bare_results, encode, read_request, read_results
from agent.sources.opcua.session import Session
from agent.sources.opcua.values import Result

T = TypeVar("T")

NAMESPACES = "i=2255"
MAX_NODES_PER_READ, MAX_ITEMS_PER_CALL = "i=11705", "i=11714"


class Nodes:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._namespaces: list[str] = []
        self._requests: dict[str, bytes] = {}
        self.reads, self.monitors = Chunks(), Chunks()

    async def survey(self) -> None:
        """In each connection, as a new program may have moved the namespaces."""
        about = await self.read([NAMESPACES, MAX_NODES_PER_READ, MAX_ITEMS_PER_CALL])
        namespaces, per_read, per_call = (result.Value and result.Value.Value for result in about)
        self._namespaces = namespaces if isinstance(namespaces, list) else []
        self._requests.clear()
        self.reads.limit(per_read)
        self.monitors.limit(per_call)

    def node_id(self, text: str) -> ua.NodeId:
        """The null node where the namespace is not there, which the server reports as unknown."""
        if text.startswith("nsu="):
            uri, _, identifier = text.removeprefix("nsu=").partition(";")
            known = [form for form in (uri, unquote(uri)) if form in self._namespaces]
            if not known:
                return ua.NodeId()
            text = f"ns={self._namespaces.index(known[0])};{identifier}"
        return ua.NodeId.from_string(text)

    def text(self, node: ua.NodeId) -> str:
        """By its namespace's URI, which lasts where the index does not."""
        text = ua.NodeId(node.Identifier, node.NamespaceIndex).to_string()
        if not 0 < node.NamespaceIndex < len(self._namespaces):
            return text
        uri = self._namespaces[node.NamespaceIndex].replace("%", quote("%")).replace(";", "%3B")
        return f"nsu={uri};{text.partition(';')[2]}"

    async def read(self, texts: Sequence[str]) -> list[ua.DataValue]:
        return await self._read(texts, read_results)

    async def poll(self, texts: Sequence[str]) -> list[Result]:
        return await self._read(texts, bare_results)

    async def _read(self, texts: Sequence[str], decode: Callable[[Buffer], list[T]]) -> list[T]:
        async def call(chunk: list[bytes]) -> list[T]:
            session = self._session.client.uaclient.session
            return decode(await session._send_request(read_request(chunk)))

        for text in texts:
            if text not in self._requests:
                self._requests[text] = encode(self.node_id(text))
        return await self.reads.map(call, [self._requests[text] for text in texts])
