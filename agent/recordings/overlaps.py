"""Rows that a file has twice, as where two exports were joined. They would look like a replay."""

from collections.abc import Iterable, Sequence

import numpy as np

from agent.scans import Flags, Floats, Integers


def first_copies(times: Sequence[Integers], values: Iterable[Floats]) -> list[Flags] | None:
    """Which rows of each piece to keep; or None, unless each row that is no later than one before
    it is an exact copy."""
    whole = np.concatenate(times)
    behind = whole[1:][whole[1:] <= np.maximum.accumulate(whole)[:-1]]
    seen: dict[int, int] = {}
    kept = [np.ones(len(piece), bool) for piece in times]
    for own_times, own_values, is_kept in zip(times, values, kept, strict=True):
        for row in np.flatnonzero(np.isin(own_times, behind)).tolist():
            time, digest = int(own_times[row]), hash(own_values[row].tobytes())
            is_kept[row] = time not in seen
            if seen.setdefault(time, digest) != digest:
                return None
    return kept if len(whole) - sum(map(np.count_nonzero, kept)) == len(behind) else None
