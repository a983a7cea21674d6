from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from agent.config.sources import SourceConfig, TagConfig

Table = Literal["coil", "discrete", "input", "holding"]
ValueType = Literal[
    "bool", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"
]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]
Offset = Annotated[StrictInt, Field(ge=0, le=0xFFFF)]

BIT_TABLES = ("coil", "discrete")
MOST_REGISTERS = 125  # in one request

_TABLE_OF_DIGIT: dict[int, Table] = {0: "coil", 1: "discrete", 3: "input", 4: "holding"}


class ModbusTag(TagConfig):
    table: Table | None = None
    offset: Offset | None = None
    reference: Annotated[StrictInt, Field(ge=1)] | None = None
    type: ValueType
    order: Order = "ABCD"
    counter: Offset | None = None  # an event log's, in the same table
    length: Annotated[StrictInt, Field(ge=2, le=MOST_REGISTERS)] | None = None  # of its ring

    @model_validator(mode="after")
    def _check(self) -> Self:
        table, offset = self.address
        if (self.type == "bool") != (table in BIT_TABLES):
            raise ValueError(f"the {table} table cannot hold a {self.type}")
        if self.is_log and (self.type != "uint16" or None in (self.counter, self.length)):
            raise ValueError('an event log needs type = "uint16", a counter and a length')
        if offset + self.size > 0x10000:
            raise ValueError(f"a value at offset {offset} would end past the table's end")
        return self

    @property
    def address(self) -> tuple[Table, int]:
        """The table, and the offset that goes on the wire."""
        if self.reference is None and self.table and self.offset is not None:
            return self.table, self.offset
        if self.reference is None or self.table or self.offset is not None:
            raise ValueError("give either a table and an offset (from 0), or a reference (40001)")
        digit, number = divmod(self.reference, 100_000 if self.reference >= 100_000 else 10_000)
        if digit not in _TABLE_OF_DIGIT or not 1 <= number <= 0x10000:
            raise ValueError(
                f"{self.reference} is no reference: they start at 1, 10001, 30001 and 40001"
            )
        return _TABLE_OF_DIGIT[digit], number - 1

    @property
    def size(self) -> int:
        """In registers, or in bits."""
        return self.length or max(np.dtype(self.type).itemsize // 2, 1)


class ModbusConfig(SourceConfig):
    unit: Annotated[StrictInt, Field(ge=0, le=255)] = 1
    tags: Annotated[list[ModbusTag], Field(min_length=1)]
