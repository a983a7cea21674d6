"""What `probe` prints."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agent.cli.tables import print_table
from agent.commissioning.decodings import ORDERS, as_hex
from agent.commissioning.neighbours import marked, read_neighbours
from agent.commissioning.sample import Sample, sampling
from agent.config.modbus import ModbusConfig, ModbusTag
from agent.config.opcua import OpcuaConfig
from agent.config.patterns import matches
from agent.config.schema import Config
from agent.errors import UserError, listing
from agent.sources.modbus.source import ModbusSource

if TYPE_CHECKING:
    from agent.sources.opcua.browse import Variable

MOST_DETAILED = 10  # tags of a source; for more, neighbours are read only on request
LONGEST_VALUE = 40


def chosen_tags(config: Config, patterns: list[str] | None) -> list[ModbusConfig | OpcuaConfig]:
    if not patterns:
        return config.sources
    if unused := [p for p in patterns if not any(matches(tag.name, p) for tag in config.tags)]:
        raise UserError(f"--tag: no tag matches {listing(unused)}")
    narrowed = (
        source.model_copy(
            update={"tags": [t for t in source.tags if any(matches(t.name, p) for p in patterns)]}
        )
        for source in config.sources
    )
    return [source for source in narrowed if source.tags]


async def show_samples(configs: Sequence[ModbusConfig | OpcuaConfig], detailed: bool) -> bool:
    """Whether every source could be read."""
    all_read = True
    async with sampling() as take_sample:
        for config in configs:
            sample = await take_sample(config)
            if not isinstance(sample, Sample):
                print(f"agent: {config.name} ({config.url}): {sample}", file=sys.stderr)
                all_read = False
                continue
            print(f"{config.name} ({config.url}), read in {1_000 * sample.seconds:.0f} ms\n")
            if isinstance(config, ModbusConfig) and isinstance(sample.source, ModbusSource):
                await _show_registers(sample, config, sample.source, detailed)
            elif isinstance(config, OpcuaConfig):
                rows = ((t.name, *_state(sample, c), t.node) for c, t in enumerate(config.tags))
                print_table(("Tag", "Value", "Quality", "Node"), rows, wrapped=0)
            print()
            for warning in (*sample.bad_tags(), *sample.order_warnings()):
                print(f"Warning: {warning}")
    return all_read


def show_variables(variables: Sequence["Variable"]) -> None:
    from agent.sources.opcua.values import UnusableError, good

    rows = []
    for variable in variables:
        try:
            value, quality = good(variable.result), "good"
        except UnusableError as error:
            value, quality = "", f"bad: {error}"
        text = f"{value:.7g}" if isinstance(value, float) else str(value)
        text = text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
        kind = variable.result.Value.VariantType.name if variable.result.Value else ""
        shown = f"{text} {variable.units or ''}"
        rows.append(("/".join(variable.path), shown, kind, quality, variable.node))
    print_table(("Variable", "Value", "Type", "Quality", "Node"), rows, wrapped=0)


async def _show_registers(
    sample: Sample, config: ModbusConfig, source: ModbusSource, detailed: bool
) -> None:
    rows = [_register_row(sample, config, column) for column in range(len(config.tags))]
    headers = "Tag", "Value", "Quality", "Reference", "Offset", "Words", "In other orders"
    print_table(headers, map(tuple, rows), wrapped=0)
    numbers = [tag for tag in config.tags if tag.type != "bool" and not tag.is_log]
    if detailed or len(numbers) <= MOST_DETAILED:
        for tag in numbers:
            await _show_neighbours(source, tag)
    if numbers:
        print("\n* marks a plausible raw value. Compare with the device's own display.")
    if not detailed and len(numbers) > MOST_DETAILED:
        print("To see whether an address is off by one, probe it alone, or add --tag NAME.")


def _register_row(sample: Sample, config: ModbusConfig, column: int) -> Iterator[str]:
    tag = config.tags[column]
    bit = "" if tag.bit is None else f".{tag.bit}"
    yield from (tag.name, *_state(sample, column), tag.span.reference + bit, str(tag.span.offset))
    yield as_hex(sample.words(column) or b"")
    others = sample.decodings(column)
    own = others.pop(config.order_of(tag), None)
    if tag.span.size == 1:  # where only the order of the bytes can differ
        others = {order: v for order, v in others.items() if order in ORDERS[::2] and v != own}
    yield "  ".join(f"{order} {marked(value, tag.type)}" for order, value in others.items())


async def _show_neighbours(source: ModbusSource, tag: ModbusTag) -> None:
    print(f"\n{tag.name} as {tag.type}, before scaling:")
    rows = [
        (f"{each.shift:+}", each.span.reference, str(each.span.offset), *each.cells(tag.type))
        for each in await read_neighbours(source, tag)
    ]
    print_table(("Shift", "Reference", "Offset", "Words", *ORDERS), rows, wrapped=0)


def _state(sample: Sample, column: int) -> tuple[str, str]:
    """The value and its quality."""
    tag = sample.config.tags[column]
    if sample.problem(column):
        return "", "bad"
    return "an event log" if tag.is_log else tag.label.show(
        float(sample.reading.values[column])
    ), "good"
