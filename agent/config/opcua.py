import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from agent.config.sources import SourceConfig, TagConfig
from agent.config.toml import RelativePath

_NODE_ID = re.compile(r"(ns=\d{1,4};)?(i=\d{1,9}|[sb]=.+|g=[\da-fA-F-]{36})")


def _check_node_id(text: str) -> str:
    if not _NODE_ID.fullmatch(text):
        raise ValueError(f'{text!r} is no node id; write it like "ns=2;s=Level" or "ns=2;i=1001"')
    return text


NodeId = Annotated[str, AfterValidator(_check_node_id)]


class OpcuaTag(TagConfig):
    node: NodeId
    counter: NodeId | None = None  # of an event log that is a ring; without, it is subscribed to


class OpcuaConfig(SourceConfig):
    security: Literal["encrypt", "none"] = "encrypt"
    certificate: RelativePath | None = None
    private_key: RelativePath | None = None
    server_certificate: RelativePath | None = None
    tags: Annotated[list[OpcuaTag], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        files = (self.certificate, self.private_key, self.server_certificate)
        if self.security == "encrypt" and not all(files):
            raise ValueError(
                "an encrypted connection needs certificate, private_key and server_certificate. "
                'To connect without any protection, say security = "none"'
            )
        return self
