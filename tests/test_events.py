"""The event detector's checks, each on a plant that is trained on the spot or bundled."""

import random
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from agent.detection.events.forecast import Walker
from agent.detection.events.stream import CONTEXT
from agent.detection.verdicts import Detector, Kind
from agent.scans import join
from agent.times import SECOND
from benchmarks.simulated_plants import Site
from benchmarks.trials import alerts, missed
from benchmarks.truth import true_probabilities
from models.events.automaton import learn_automaton
from models.events.machines import find_machines
from models.layout import infer_layout
from models.tails import ceiling
from models.training import train
from simulators.plant import Plant
from simulators.scenario import load_scenario
from tests.helpers import alerts_of, block, changed, judge, log_block, simulated

VALVE, RUNNING, STOPPED, CLOSED = (1, 0), (1, 1), (1, 0), (0, 0)


def pump(cycles, seed, name="", running=(20, 26)):
    """A valve opens, a pump runs, and both rest."""
    rng, rows = random.Random(seed), []
    for _ in range(cycles):
        for state, scans in (
            (CLOSED, (10, 30)),
            (VALVE, (1, 3)),
            (RUNNING, running),
            (STOPPED, (1, 3)),
        ):
            rows += [state] * rng.randint(*scans)
    return dict(zip((f"valve{name}", f"pump{name}"), np.transpose(rows), strict=True))


def pumps(cycles, seed, count):
    columns = {k: v for n in range(count) for k, v in pump(cycles, seed + n, n).items()}
    scans = min(map(len, columns.values()))
    return block({tag: values[:scans] for tag, values in columns.items()})


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    """The network takes most of the time, and has tests of its own."""
    monkeypatch.setattr("models.events.fitting.MOST_STEPS", 100)


@pytest.fixture(scope="module")
def pump_model():
    return train([block(pump(100, 0))]).model


def event_alerts(model, scans, **settings):
    return [a for a in alerts_of(judge(model, scans, **settings)) if a.kind is Kind.EVENT]


def test_a_few_hundred_events_give_a_model_that_stays_quiet(pump_model):
    assert event_alerts(pump_model, block(pump(2_000, 1))) == []


def test_a_state_that_lasts_too_long_is_one_alert_that_opens_while_it_lasts(pump_model):
    before, stuck = pump(3, 1), pump(1, 2, running=(300, 300))
    scans = block({tag: [*before[tag], *stuck[tag], *pump(5, 3)[tag]] for tag in before})
    start = len(before["pump"]) + stuck["pump"].argmax()
    (alert,) = event_alerts(pump_model, scans)
    assert start + 26 < alert.started / SECOND < start + 45
    assert start + 300 < alert.ended / SECOND < start + 420
    assert alert.summary.startswith("pump=1 has lasted for over ")
    assert alert.summary.endswith("expected at most 26s")


def test_a_state_that_is_stuck_from_the_start_is_found_through_missed_scans(pump_model):
    times = np.cumsum(np.where(np.arange(200) % 15, 1, 3))
    (alert,) = event_alerts(pump_model, block({"valve": [1] * 200, "pump": [1] * 200}, times=times))
    assert alert.ended is None


def test_a_state_that_ends_too_soon_is_found(pump_model):
    (alert,) = event_alerts(pump_model, block(pump(1, 1, running=(5, 5))))
    assert alert.summary == "pump=0 came 5s after pump=1, expected at least 20s"


def test_the_sensitivity_moves_the_time_limits(pump_model):
    scans = block(pump(1, 1, running=(38, 38)))
    assert event_alerts(pump_model, scans)
    assert not event_alerts(pump_model, scans, sensitivity="low")


@pytest.mark.parametrize("seed", range(20))
def test_outages_and_clock_steps_raise_no_alert(pump_model, seed):
    rng, scans = random.Random(seed), block(pump(60, seed))
    for _ in range(10):
        start = rng.randrange(len(scans))
        rows = slice(start, start + rng.choice((1, 3, 15, 200)))
        for tag in rng.choice((["pump"], ["valve"], scans.tags)):
            scans = changed(scans, tag, rows, lambda values: values * np.nan)
    cuts = sorted(rng.sample(range(len(scans)), 12))
    parts = [scans.rows(a + rng.choice((0, 1, 4, 30)), b) for a, b in pairwise(cuts)]
    parts[-1] = replace(parts[-1], times=parts[-1].times + rng.choice((-1, 1)) * 3_600 * SECOND)
    assert event_alerts(pump_model, join([part for part in parts if len(part)])) == []


@pytest.mark.parametrize(
    ("valve", "said"), [(0, "pump=1 with valve=0 is a state"), (7, "valve=7 is a state")]
)
def test_a_state_never_seen_is_found_with_no_event_to_show_it(pump_model, valve, said):
    (alert,) = event_alerts(pump_model, block({"valve": [valve] * 8, "pump": [1] * 8}))
    assert alert.summary == f"{said} never seen in training"


def test_independent_machines_are_told_apart_and_each_is_watched():
    model = train([pumps(80, 0, 4)]).model
    assert [machine.tags for machine in model.events.limits.machines] == [
        (f"valve{n}", f"pump{n}") for n in range(4)
    ]
    later = pumps(400, 10, 4)
    assert event_alerts(model, later) == []
    row = int(np.flatnonzero(np.diff(later.columns(["valve2"])[:, 0]) > 0)[3]) - 4
    (alert,) = event_alerts(model, changed(later, "pump2", row, lambda _: 1))
    assert (alert.started, alert.tags[0]) == (later.times[row], "pump2")


def test_machines_that_stop_for_the_night_together_are_still_apart():
    days = [pumps(20, 10 * day, 2) for day in range(10)]
    night = np.zeros((3_000, 4))
    values = np.vstack([part for day in days for part in (day.values, night)])
    scans = block(dict(zip(days[0].tags, values.T, strict=True)))
    assert len(find_machines(infer_layout([scans])[0], [scans])) == 2


def test_a_strictly_periodic_machine_is_one():
    phase = np.arange(2_000) % 20
    scans = block({"a": phase < 10, "b": (phase > 4) & (phase < 15)})
    assert find_machines(infer_layout([scans])[0], [scans]) == [("a", "b")]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_log_of_interleaved_machines_does_not_flood(seed):
    def log(events, rng):
        cycles = [iter("abc" * events), iter("wxyz" * events)]
        return log_block([next(rng.choice(cycles)) for _ in range(events)])

    rng = random.Random(seed)
    assert len(event_alerts(train([log(400, rng)]).model, log(2_000, rng))) <= 2


def test_wrong_waits_are_found_in_a_log_with_a_row_for_each_event():
    def log(waits):
        return replace(log_block("abc" * (len(waits) // 3)), times=np.cumsum(waits) * SECOND)

    model = train([log([1, 2, 9] * 200)]).model
    assert event_alerts(model, log([1, 2, 9] * 5)) == []
    (alert,) = event_alerts(model, log([1, 2, 9] * 2 + [1, 60, 9]))
    assert alert.summary.startswith("nothing has followed log=a for over ")
    (alert,) = event_alerts(model, log([1, 2, 9] * 2 + [1, 2, 1]))
    assert alert.summary == "log=c came 1s after log=b, expected at least 9s"


def test_a_discrete_tag_is_watched_even_if_it_seldom_changes():
    model = train([block({"mode": [1] * 200 + [2] * 200})]).model
    assert event_alerts(model, block({"mode": [1] * 900 + [2] * 900})) == []
    (alert,) = event_alerts(model, block({"mode": [1] * 9 + [3] * 200}))
    assert (alert.summary, alert.ended) == ("mode=3 came (never seen in training)", None)


@pytest.fixture(scope="module")
def blended(blender_model):
    """For each attack on the blender, what its alerts found. There are disturbances too."""
    scans, attacks = Site("blender").attacked(1)
    opened = alerts(blender_model, [scans])
    found = {a.name: [x for x in opened if a.start <= x.started <= a.end] for a in attacks}
    assert sum(map(len, found.values())) == len(opened)
    return {
        name: " | ".join(f.text for x in each for f in x.findings) for name, each in found.items()
    }


@pytest.mark.parametrize(
    ("attack", "said"),
    [
        ("logic delay: stop_agitator", "M301=1 has lasted for over"),
        ("logic hasten: stop_agitator", "M301=0 came 1s after M301=1, expected at least 12s"),
        ("logic setpoint: stop_feed +18", "P301=0 came with LT301 at 9"),
        ("forced bit: XV303", "XV303=1"),
        ("sensor replay: LT301", "LT301 repeats its own values of 120 scans earlier"),
        ("sensor bias: PT301 +0.1", "PT301 read"),
        ("logic skew: open_rinse", "XV303=1 followed P302=0"),
    ],
)
def test_each_attack_on_the_blender_is_explained(blended, attack, said):
    assert said in blended[attack]


def test_wrong_frequencies_are_one_alert_that_clears(paper_model):
    scenario = load_scenario("paper")
    skew = {"kind": "skew", "event": "a", "at": "10m", "lasts": "20m"}
    fields = scenario.model_dump(include={"automaton", "log"}, mode="json")
    plant = Plant(type(scenario).model_validate(fields | {"duration": "1h", "attack": [skew]}), 1)
    outcome = judge(paper_model, join(list(islice(plant.scans(), 3_600))))
    (alert,), (truth,) = alerts_of(outcome), plant.truth
    assert alert.summary.startswith("log=a followed ")
    assert truth.start < alert.started < truth.end < alert.ended < truth.end + 600 * SECOND
    assert {v.detector for v in outcome.verdicts if v.anomalous} == {Detector.RULE}


@pytest.mark.parametrize("name", ["random-10-1", "random-40-2", "random-40-3"])
def test_a_random_automaton_is_learnt_to_within_three_percent(name):
    events = [entry.value for entry in simulated(name, 50_000).entries]
    numbers = np.array([int(event[1:]) + 1 for event in events])
    walker = Walker(learn_automaton(np.append(numbers[:-1_000], 0), 1), numbers.max())
    learnt = [
        walker.probability(walker.walk(numbers[end - CONTEXT : end].tolist()), numbers[end], 0.1)
        for end in range(len(numbers) - 1_000, len(numbers))
    ]
    true = list(true_probabilities(load_scenario(name).automaton, events))[-1_000:]
    assert 0.97 < np.log(learnt).sum() / np.log(true).sum() < 1.03


def test_attacks_on_a_random_plant_are_found():
    site = Site("random-20")
    site.training_scans = 10_000
    model, trial = train([site.normal()]).model, site.attacked(1)
    assert len(trial.attacks) > 6
    assert missed(model, [trial]) == []
    assert alerts(model, site.quiet(10_000)) == []


@pytest.mark.parametrize("size", [12, 300])
def test_a_ceiling_is_passed_as_rarely_as_it_says(size):
    rng = np.random.default_rng(0)
    samples = rng.exponential(size=(4_000, size))
    beyond_the_largest = samples.max(axis=1) + rng.exponential(size=len(samples))
    passed = np.mean(beyond_the_largest > [ceiling(row, 10) for row in samples])
    assert passed == pytest.approx(0.1, abs=0.02)


def test_a_return_to_the_state_that_training_began_in_is_no_attack():
    model = train([block({"mode": [1] * 200 + [2] * 200})]).model
    assert event_alerts(model, block({"mode": [2] * 9 + [1] * 9})) == []


def test_a_log_in_which_new_kinds_keep_coming_does_not_flood():
    def log(seed):
        kinds = np.random.default_rng(seed).zipf(1.5, 600)
        return block(
            {"log": [0] * 600}, [(row, "log", str(k)) for row, k in enumerate(kinds)], ["log"]
        )

    model = train([log(0)]).model
    assert any("new kinds of event kept coming" in line for line in model.report)
    assert event_alerts(model, log(1)) == []


def test_an_event_that_is_rare_only_for_want_of_context_is_no_attack():
    rng = random.Random(0)
    cycles = ["xyza" + "ba" * 150 + "c" if rng.random() < 0.2 else "xyzab" for _ in range(100)]
    model = train([log_block("".join(cycles).replace("bac", "bqac"))]).model
    verdict = judge(model, log_block("ac"), event_threshold=0.02).verdicts[1]
    assert verdict.score < 0.02
    assert not verdict.anomalous


def test_a_fault_in_every_cycle_is_one_alert_however_busy_the_other_machines_are():
    model, others = train([pumps(120, 0, 6)]).model, pumps(20, 10, 6)
    columns = dict(zip(others.tags, others.values.T, strict=True)) | pump(40, 1, 2, running=(5, 5))
    later = block({tag: values[: len(others)] for tag, values in columns.items()})
    assert len(event_alerts(model, later)) == 1


def test_a_frequency_alert_clears_where_normal_running_seldom_meets_its_choice():
    def parts(count, rng, rejected):
        cycles, was_bad = [], False
        for _ in range(count):
            was_bad = rng.random() < (rejected if was_bad or rejected > 0.5 else 0.03)
            cycles.append("abR" if was_bad else "abc")
        return "".join(cycles)

    rng = random.Random(0)
    model = train([log_block(parts(6_000, rng, 0.3))]).model
    (alert,) = event_alerts(model, log_block(parts(100, rng, 1) + "abc" * 100))
    assert 300 < alert.ended / SECOND < 360


def test_a_rare_branch_of_changes_that_come_together_is_not_found_too_frequent():
    def conveyor(parts, seed):
        rng, rows = random.Random(seed), []
        for _ in range(parts):
            bad = rng.random() < 0.08
            rows += [(10, 1, 1, 0), (40 + 10 * bad, 0, 0, bad), (0, 0, 0, 0)]
        return block(
            dict(zip(("step", "clamp", "drill", "reject"), np.transpose(rows), strict=True))
        )

    model = train([conveyor(1_200, 0)]).model
    assert event_alerts(model, conveyor(8_000, 1)) == []
