"""Each path beside its baseline, in the same run. The machine must be otherwise idle."""

from collections.abc import Iterator

from benchmarks.table import Setup, Table


def tables(setup: Setup) -> Iterator[Table]:
    # Imported here, as the baselines' scripts are of this package and must not pay for them.
    from benchmarks.speed import commands, service, verdicts, waiting

    for table in (
        service.against_stock,
        service.scaling,
        service.latency,
        waiting.table,
        verdicts.table,
        commands.scoring,
        commands.start_up,
        commands.others,
    ):
        yield table(setup.work)
