"""Columns that are read straight as numbers give what their text would."""

import random
from functools import partial

import numpy as np
import pytest

from agent.errors import UserError
from agent.recordings import reader
from agent.recordings.table import read_tables

CELLS = ["", " ", "ON", "nan", "1e999", " 2.5 ", '"3.5"', '"1,500"', "1_0", "0x1", "#4", '"a\nb"']
LINES = ["", "  ", ",,,", "time,a,b,state", "9,1", "{},", "{},9", '{},"']


def messy(rng):
    end = rng.choice(["", ","])
    rows = [[n, f"{rng.random():.4f}", f"{rng.uniform(1, 9):.3f}", n % 2] for n in range(400)]
    for _ in range(rng.randrange(3)):
        rng.choice(rows)[rng.randrange(4)] = rng.choice(CELLS)
    lines = [",".join(map(str, row)) + end for row in [("time", "a", "b", "state"), *rows]]
    if rng.random() < 0.6:
        at = rng.randrange(100, 400)
        lines.insert(at, rng.choice(LINES).format(lines[at].rstrip(",")))
    return rng.choice(["\n", "\r\n", "\r"]).join(lines)


def outcome(path, monkeypatch, read):
    monkeypatch.setattr(reader, "read_tables", read)
    try:
        scans = reader.read_csv(path)
    except UserError as error:
        return str(error)
    return scans.tags, scans.times, scans.values, scans.entries


@pytest.mark.parametrize("seed", range(4))
def test_a_messy_file_gives_the_same_scans_or_the_same_message(seed, tmp_path, monkeypatch):
    rng, path, quick = random.Random(seed), tmp_path / "r.csv", []
    in_pieces = partial(read_tables, cells=1)

    def noting(path, plain):
        for table in in_pieces(path, plain=plain):
            quick.append(bool(table.numbers))
            yield table

    for _ in range(60):
        path.write_text(messy(rng), newline="")
        as_text = outcome(path, monkeypatch, lambda path, plain: in_pieces(path))
        np.testing.assert_equal(outcome(path, monkeypatch, noting), as_text)
    assert 0.3 < np.mean(quick) < 0.9
