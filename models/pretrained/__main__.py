from itertools import islice

from agent.model_file import save_model
from agent.scans import join
from models.training import train
from simulators.plant import Plant
from simulators.scenario import bundled_names, load_scenario

SEED = 1_000_000  # far from any seed that a replay is likely to use
SCANS = 40_000

for name in bundled_names():
    scenario = load_scenario(name)
    assert scenario.model
    normal = join(list(islice(Plant(scenario, SEED, attacked=False).scans(), SCANS)))
    model = train([normal]).model
    save_model(model, scenario.model)
    print(scenario.model.resolve(), *model.report, sep="\n  ")
