from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest

from agent.errors import UserError
from agent.scans import join
from agent.times import SECOND, iso
from benchmarks.paper import TAMPERED
from simulators.plant import START, Plant
from simulators.scenario import load_scenario
from simulators.scorecard import mark
from simulators.simulation import Truth
from tests.helpers import simulated

PUMP = """
duration = "1m"
bits = { pump = false, flush = false }
events = { start = { pump = true }, stop = { pump = false }, flush = { flush = true } }
tank = [{ name = "tank", litres = 1000, level = 0 }]
flow = [{ name = "in", to = "tank", rate = 10, needs = ["pump"], lag = 0 }]
sensor = [{ name = "level", reads = { tank = 1 } }, { name = "flushing", reads = { flush = 1 } }]

[automaton]
initial = "off"
after = [5, 5]
states.off.start = { to = "on" }
states.on.stop = { to = "off" }
"""


@pytest.fixture
def play(tmp_path):
    def play(text, scans=30):
        (tmp_path / "s.toml").write_text(text)
        plant = Plant(load_scenario(str(tmp_path / "s.toml")), 0)
        run = join(list(islice(plant.scans(), scans)))
        return dict(zip(run.tags, run.values.T, strict=True)), plant.truth

    return play


def attack(kind, target, more=""):
    key = "tag" if target == "level" else "event"
    return f'[[attack]]\nkind = "{kind}"\n{key} = "{target}"\nat = "12s"\nlasts = "6s"\n{more}'


def test_a_tank_fills_by_exactly_what_flows_in(play):
    tags, _ = play(PUMP)
    assert tags["level"].tolist() == np.cumsum(tags["pump"]).tolist()
    assert tags["level"][-1] == 15


@pytest.mark.parametrize(
    ("kind", "event", "shown", "felt"),
    [
        ("actuator-enablement", "flush", "flush", "flushing"),
        ("sensor-insertion", "flush", "flush", None),
        ("actuator-disablement", "start", "pump", "level"),
        ("sensor-erasure", "start", "pump", None),
    ],
)
def test_actuator_attacks_reach_the_process_and_sensor_attacks_only_the_report(
    play, kind, event, shown, felt
):
    normal, _ = play(PUMP)
    tags, (truth,) = play(PUMP + attack(kind, event))
    assert {tag for tag in tags if (tags[tag] != normal[tag]).any()} == {shown, felt} - {None}
    differing = np.flatnonzero(tags[shown] != normal[shown])
    assert truth.start == START + differing[0] * SECOND
    assert truth.end >= START + differing[-1] * SECOND


def test_an_inserted_event_never_cancels_a_true_one_within_a_scan(play):
    # The first chance to insert `stop` would be the very scan in which the pump starts.
    plant = PUMP.replace("states.on.stop", 'states.on.flush = { to = "late" }\nstates.late.stop')
    tags, (truth,) = play(plant + attack("sensor-insertion", "stop").replace("12s", "1s"))
    row = (truth.start - START) // SECOND
    assert tags["pump"][row - 1 : row + 1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("kind", "more", "added"),
    [
        ("bias", "by = 3", [3] * 6),
        ("drift", "by = 6", [0, 1, 2, 3, 4, 5]),
        ("freeze", "", [0, 0, -1, -2, -3, -4]),
    ],
)
def test_value_attacks_falsify_one_sensor_for_their_time(play, kind, more, added):
    difference = play(PUMP + attack(kind, "level", more))[0]["level"] - play(PUMP)[0]["level"]
    assert difference.tolist() == [0] * 12 + added + [0] * 12


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PUMP.replace('to = "on"', 'to = "on", p = 0.5'), "state 'off' sum to 0.5"),
        (PUMP.replace('to = "on"', 'to = "onn"'), "no state is named onn"),
        (PUMP.replace('["pump"]', '["pomp"]'), "no bit is named pomp"),
        (PUMP + attack("sensor-erasure", "halt"), "no observable event is named halt"),
        (PUMP + attack("bias", "level"), "needs `by`"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(play, text, message):
    with pytest.raises(UserError, match=message):
        play(text)


def test_events_follow_their_probabilities_and_unobservable_ones_stay_unseen():
    events = [entry.value for entry in simulated("paper", 20_000).entries]
    assert set(events) == set("abcdeg")
    assert "ba" not in "".join(events)
    water = simulated("water", 20_000)
    starts = Counter(
        tag for tag in ("P201A", "P201B") for a, b in pairwise(water.columns([tag])) if b > a
    )
    assert starts["P201A"] / starts.total() == pytest.approx(0.6, abs=0.08)


def test_a_seed_gives_one_run():
    first, again, other = (simulated("water", 300, seed).values for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def can_produce(automaton, events):
    states = {automaton.initial}
    for event in events:
        for _ in automaton.states:
            states |= {automaton.states[s]["f"].to for s in states if "f" in automaton.states[s]}
        states = {automaton.states[s][event].to for s in states if event in automaton.states[s]}
    return bool(states)


@pytest.mark.parametrize("prefix", TAMPERED)
def test_the_reconstruction_is_first_tampered_where_the_paper_says(prefix):
    scenario = load_scenario("paper")
    assert can_produce(scenario.attacker, prefix)
    assert can_produce(scenario.automaton, prefix[:-1])
    assert not can_produce(scenario.automaton, prefix)


def test_the_scorecard_credits_only_alerts_that_open_during_an_attack_or_as_it_settles():
    spans = [(5, 12), (31, 33), (41, 42), (50, 52)]
    alerts = [
        {"id": n, "kind": "sensor", "started": iso(a * SECOND), "ended": iso(b * SECOND)}
        for n, (a, b) in enumerate(spans)
    ]
    truth = [Truth("missed", 10 * SECOND, 19 * SECOND), Truth("found", 30 * SECOND, 39 * SECOND)]
    card = mark(truth, alerts, np.arange(100) * SECOND, settle=3 * SECOND)
    assert [marked.delay for marked in card.attacks] == [None, SECOND]
    assert [alert["id"] for alert in card.false_alarms] == [0, 3]
    assert card.normal_in_alarm == 8 / 80


@pytest.mark.parametrize(
    ("kind", "more", "running"),
    [("delay", "", 13), ("hasten", "", 1), ("setpoint", "by = -3", 5), ("setpoint", "by = 2", 9)],
)
def test_logic_attacks_move_an_event_in_time(play, kind, more, running):
    plant = PUMP.replace('{ to = "off" }', '{ to = "off", above = { tank = 6.5 } }')
    assert play(plant)[0]["pump"].tolist().index(0, 4) - 4 == 7
    tags, (truth,) = play(plant + attack(kind, "stop", more).replace("12s", "1s"))
    assert tags["pump"].tolist().index(0, 4) - 4 == running
    assert truth.start == START + (4 + min(running, 7)) * SECOND


def test_a_replay_repeats_the_values_from_just_before_it(play):
    true, false = play(PUMP)[0]["level"], play(PUMP + attack("replay", "level"))[0]["level"]
    assert false.tolist() == [*true[:12], *true[6:12], *true[18:]]


def test_a_forced_bit_holds_against_the_controller(play):
    tags, _ = play(PUMP + attack("force", "pump").replace("event", "tag"))
    assert tags["pump"][11:20].tolist() == [0, 1, 1, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("kind", "added"), [("spike", [2, 0]), ("lag", [-1, -1]), ("dropout", [np.nan] * 2)]
)
def test_disturbances_come_again_and_again_and_are_no_attack(play, kind, added):
    text = f'[[disturbance]]\nkind = "{kind}"\ntag = "level"\nevery = "15s"\nlasts = "2s"\nby = 2'
    tags, truth = play(PUMP + text, 50)
    difference = tags["level"] - play(PUMP, 50)[0]["level"]
    np.testing.assert_equal(difference[:30], [0] * 15 + added + [0] * 13)
    np.testing.assert_equal(difference[45:47], added)
    assert truth == []


def test_a_random_plant_is_named_by_its_size_and_variant():
    first, again, other = (
        load_scenario(name) for name in ("random-30", "random-30-0", "random-30-1")
    )
    assert len(first.automaton.states) == 30
    assert first == again != other
    with pytest.raises(UserError, match="2 to 5000 states"):
        load_scenario("random-999999999")
