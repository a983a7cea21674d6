import json
import random
import zipfile

import pytest

from agent.errors import UserError
from agent.model_file import load_model, save_model
from tests.helpers import WATER_MODEL


def rewritten(path, member, change):
    with zipfile.ZipFile(WATER_MODEL) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return path


def test_a_model_saves_as_it_loaded(water_model, tmp_path):
    save_model(water_model, tmp_path / "m")
    again = load_model(tmp_path / "m")
    assert (again.layout, again.events.limits) == (water_model.layout, water_model.events.limits)
    assert (again.sensors.baseline.precision == water_model.sensors.baseline.precision).all()


def test_any_damage_is_refused_or_harmless(water_model, tmp_path):
    rng, whole, refused = random.Random(0), WATER_MODEL.read_bytes(), 0
    for _ in range(400):
        data = bytearray(whole)
        # The zip's own directory is at the end, and is a small target otherwise.
        place = rng.choice([rng.randrange(len(data)), -rng.randrange(1, 300)])
        data[place] ^= 1 << rng.randrange(8)
        (tmp_path / "m").write_bytes(data[: rng.choice([None, None, place])])
        try:
            model = load_model(tmp_path / "m")
        except UserError as error:
            refused += "damaged" in str(error)
        else:
            assert (model.layout, model.events.graph) == (
                water_model.layout,
                water_model.events.graph,
            )
            assert model.sensors.graph == water_model.sensors.graph
    assert refused > 200


def test_a_swapped_graph_fails_its_checksum(tmp_path):
    with pytest.raises(UserError, match=r"events\.onnx does not match its checksum"):
        load_model(rewritten(tmp_path / "m", "events.onnx", lambda data: data + b" "))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = rewritten(tmp_path / "m", "manifest.json", lambda _: json.dumps({"format": 99}))
    with pytest.raises(UserError, match="Upgrade the agent"):
        load_model(path)
