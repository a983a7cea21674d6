"""What is worked out for many scans at once, against its rule applied to one value at a time."""

import numpy as np
import pytest

from agent.detection.sensors.evidence import MOST_REMEMBERED, WEIGHTS, Evidence
from agent.detection.sensors.repeats import MEMORY, Repeats


def in_random_blocks(rng, rows):
    return np.split(np.arange(rows), np.unique(rng.integers(1, rows, rng.integers(1, 40))))


def averaged(residuals, limits, echoes):
    gains = np.array(WEIGHTS)[:, None] / limits
    kept = 1 - np.array(WEIGHTS)[:, None]
    state = earlier = np.zeros_like(gains)
    for row, residual in enumerate(residuals):
        earlier = kept * earlier if row in echoes else state
        average = kept * earlier + gains * residual
        if np.abs(average[0]).max() > 1:
            average[1] = kept[1] * earlier[1]
        state = average.clip(-MOST_REMEMBERED, MOST_REMEMBERED)
        yield average


@pytest.mark.parametrize("seed", range(10))
def test_evidence_keeps_to_its_bounds_and_forgets_glitches_in_blocks_of_any_size(seed):
    rng = np.random.default_rng(seed)
    residuals, limits = rng.normal(size=(600, 4)), np.array([[1.5] * 4, [0.5] * 4])
    for start, column in zip(rng.integers(600, size=4), range(4), strict=True):
        residuals[start : start + rng.integers(1, 90), column] += rng.choice([-9, 1, 3])
    echoes, evidence = set(rng.integers(1, 600, 12).tolist()), Evidence(limits)
    found = [
        evidence.feed(residuals[rows], [row - rows[0] for row in rows if row in echoes])
        for rows in in_random_blocks(rng, 600)
    ]
    expected = np.array(list(averaged(residuals, limits, echoes)))
    assert np.abs(expected).max() > MOST_REMEMBERED
    np.testing.assert_allclose(np.concatenate(found)[:, :2], expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_runs_are_true_and_the_same_in_blocks_of_any_size(seed):
    rng, rows = np.random.default_rng(seed), MEMORY + 900
    values, lag = rng.normal(size=(rows, 4)), int(rng.integers(300, 700))
    values[-300:, 0] = values[-300 - lag : -lag, 0].copy()
    values[500:560, 1] = 7
    values[:, 2] = values[:, 2].round()
    values[rng.random(rows) < 0.01, 3] = np.nan
    singly, blockwise = Repeats(4), Repeats(4)
    runs = np.concatenate([singly.feed(row[None]) for row in values], axis=1)
    cut = [blockwise.feed(values[block]) for block in in_random_blocks(rng, rows)]
    np.testing.assert_array_equal(np.concatenate(cut, axis=1), runs)
    still, replayed, lags = runs
    assert (still[559, 1], still[560, 1], lags[-1, 0]) == (59, 0, lag)
    assert 290 < replayed[-1, 0] <= 297
    row, column = np.nonzero(replayed[MEMORY:] > 1)
    row += MEMORY
    np.testing.assert_array_equal(values[row, column], values[row - lags[row, column], column])


def test_a_replay_is_still_found_when_the_count_of_scans_wraps():
    values = np.random.default_rng(0).normal(size=(2**15 + 500, 2))
    values[2**15 - 20 :, 0] = values[2**15 - 620 : -600, 0]
    runs = Repeats(2).feed(values)
    assert (runs.lag[-1, 0], runs.replayed[:, 1].max()) == (600, 0)
    assert 480 < runs.replayed[-1, 0] < MEMORY
