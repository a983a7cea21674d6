from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli import options

if TYPE_CHECKING:
    from agent.config.schema import Config


def check(
    config: Annotated[Path, typer.Option(help="The config file.")] = options.USUAL_CONFIG,
    offline: Annotated[bool, typer.Option("--offline", help="Contact nothing.")] = False,
) -> None:
    """Report every mistake in a config, show the load on each link, and try one read.

    Example: agent check --config agent.toml
    """
    import asyncio

    from agent.commissioning.load import plan_warnings, read_plan
    from agent.commissioning.review import coverage, review
    from agent.commissioning.storage import storage_plan, storage_warnings
    from agent.service.logs import configure_logs

    configure_logs()
    checked = review(config).require(config)
    print(
        *read_plan(checked.sources), *coverage(checked), storage_plan(checked), sep="\n", flush=True
    )
    warnings = [*plan_warnings(checked.sources), *storage_warnings(checked)]
    if not offline:
        warnings += asyncio.run(_try_each_source(checked))
        warnings += _try_each_output(checked) + _try_metrics(checked)
    for warning in warnings:
        print(f"Warning: {warning}")
    print(f"{config} has no errors" + (", but see the warnings." if warnings else "."))


async def _try_each_source(config: "Config") -> list[str]:
    from agent.commissioning.sample import Sample, sampling

    warnings = []
    async with sampling() as take_sample:
        for settings in config.sources:
            sample = await take_sample(settings)
            if isinstance(sample, Sample):
                warnings += [*sample.bad_tags(), *sample.order_warnings()]
                good = len(settings.tags) - len(sample.bad_tags())
                print(f"Read {settings.name}: {good} of {len(settings.tags)} tags are good")
            else:
                warnings += [f"{settings.name} ({settings.url}) was not read: {sample}"]
    return warnings


def _try_each_output(config: "Config") -> list[str]:
    from agent.errors import UserError
    from agent.outputs.forwarder import connect, explain_failure

    warnings = []
    for output in config.outputs:
        try:
            connect(output, None).close(is_stop=True)
        except (OSError, UserError) as error:
            cause = explain_failure(output, error)
            warnings += [f"output {output.name} ({output.address}) fails: {cause}"]
        else:
            is_udp = output.url.startswith("syslog-udp")
            print(
                f"Output {output.name}: "
                + ("UDP cannot be tried" if is_udp else "connected; nothing was sent")
            )
    return warnings


def _try_metrics(config: "Config") -> list[str]:
    """A running agent holds the port itself, and may have rights that this user lacks."""
    import os
    import socket

    from agent.store.lock import is_locked

    if config.metrics:
        host, port = config.metrics.listen
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            with suppress(PermissionError):
                if not is_locked(config.store.path):
                    socket.create_server((host, port), family=family).close()
        except OSError as error:
            return [
                f"the metrics cannot be served on {host}:{port}: {os.strerror(error.errno or 0)}"
            ]
    return []
