import asyncio
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from agent.cli.normal import read_normal
from agent.detection.alerts import Alert
from agent.detection.verdicts import Finding, Kind
from agent.handling import actions
from agent.handling.account import account
from agent.handling.grouping import lines
from agent.recordings.options import Options
from agent.recordings.periods import Selection
from agent.store.alerts import Filter, find_alerts
from agent.store.database import reading, stamp
from agent.store.shelves import shelf_for
from agent.times import END_OF_TIME, SECOND, parse_iso
from tests.agents import opened, rows, stored
from tests.helpers import AGENT, ROOT, csv_output, json_output, output, refusal, run
from tests.peers.receivers import web_server
from tests.records import HOSTILE, eventually, scan
from tests.rig import running, until

DAY = 86_400


@pytest.fixture
def replay(replayed, database):
    return shutil.copy(replayed[0], database)


def raised(second, kind="sensor", tags=("a",), area="x"):
    finding = Finding("s", tuple(tags), f"{tags[0]} is odd", {})
    return Alert(Kind(kind), area or "plc", area, second * SECOND, None, (finding,))


def fill(database, *spans):
    """Each is an alert, and the second at which it ends."""
    changes = [(alert.started, alert) for alert, _ in spans]
    changes += [(end * SECOND, alert.ending(end * SECOND)) for alert, end in spans if end]
    with opened(database) as store:
        store.put(scan(0, area="x", a=1, b=1))
        store.put(scan(0, area="y", c=1))
        for _, alert in sorted(changes, key=lambda change: change[0]):
            store.put(alert)
    return stored(database, "x")[1]


def test_an_acknowledgement_is_kept_with_its_name_and_can_be_amended(replay):
    output("ack", 2, "--db", replay)
    note = f"=1+1 \x1b[2J[red]{HOSTILE}"
    output("ack", 2, "4-5", "--outcome", "incident", "--note", note, "--by", "Ann", "--db", replay)
    alerts = json_output("alerts", "--state", "acknowledged", "--db", replay)
    assert [(a["id"], a["outcome"], a["note"], "Ann" in a["acknowledged_by"]) for a in alerts] == [
        (number, "incident", note, number != 2) for number in (2, 4, 5)
    ]
    assert [action["alert"] for action in json_output("audit", "--db", replay)] == [2, 2, 4, 5]
    assert csv_output("alerts", "--csv", "--db", replay)[1]["note"].startswith("'=")
    for text in (output("audit", "--db", replay), output("show", 2, "--db", replay)):
        assert ("[red]" in text, "\x1b" in text) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ack 1 99", "there is no alert 99"),
        ("ack 5-1", "is no alert's id"),
        ("ack 1-999999999999", "at most 1000"),
        (f"ack 1 --note {'x' * 3000}", "at most 2000 characters"),
        (f"show {2**70}", "there is no alert"),
        ("shelve --tag FT101", "give a reason"),
        ("shelve --reason noisy", "say what to shelve"),
        ("shelve --tag FT999 --reason noisy", "no tag matches 'FT999'"),
        ("shelve --area tank --reason noisy", "there is no area 'tank'"),
        ("shelve --kind event --for 100d --reason noisy", "at most 90d"),
        ("unshelve 1", "no shelf 1 is in force"),
        ("alerts --tag FT999", "there is no tag 'FT999'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_and_changes_nothing(replay, arguments, message):
    assert message in refusal(*arguments.split(), "--db", replay)
    done = "SELECT 1 FROM audit UNION SELECT 1 FROM shelves UNION SELECT acknowledged FROM alerts"
    assert rows(replay, done) == [(None,)]


def test_only_a_benign_alerts_time_becomes_usable_for_training(replay):
    def kept():
        return {row["time"] for row in csv_output("export", "--without-alerts", "--db", replay)}

    started = [alert["started"] for alert in stored(replay)[1]]
    assert kept().isdisjoint(started)
    output("ack", 1, "--outcome", "incident", "--db", replay)
    told = output("ack", 2, 6, "--outcome", "benign", "--db", replay)
    assert "left as they were: 7" in told
    assert kept() & {*started} == {started[1]}


def test_since_gets_past_damaged_scans_when_alerts_are_left_out_too(replay):
    (latest,) = rows(replay, "SELECT latest FROM blocks WHERE id = 1")[0]
    since = parse_iso(latest) + SECOND
    export = "export", "--without-alerts", "--db", replay
    before = output(*export, "--since", stamp(since))
    with closing(sqlite3.connect(replay)) as db, db:
        db.execute("UPDATE blocks SET arrays = x'00' WHERE id = 1")
    assert "Leave them out with --since" in refusal(*export)
    assert output(*export, "--since", stamp(since)) == before
    normal = read_normal([replay], None, Options(), Selection((since, END_OF_TIME)), False)
    assert sum(map(len, normal.runs)) == len(before.splitlines()) - 1


def test_overlapping_alerts_of_an_area_are_one_line_of_high_priority(database):
    alerts = fill(
        database,
        (raised(10, "event"), 50),
        (raised(15, area="y"), 30),
        (raised(20), 25),
        (raised(21, "source"), 22),
        (raised(40), 60),
        (raised(55, "event"), 58),
        (raised(70), 80),
    )
    assert [([a["id"] for a in line.alerts], line.priority) for line in lines(alerts)] == [
        ([1, 3, 5, 6], "high"),
        ([2], "medium"),
        ([4], "low"),
        ([7], "medium"),
    ]


def test_a_flood_is_one_line_that_hides_no_open_alert(database):
    calm = [(raised(second), second + 1) for second in (100, 200, 9000)]
    flood = [
        (raised(second, tags="ab"[second % 60 == 50]), second + 1)
        for second in range(2000, 2900, 30)
    ]
    fill(database, *calm, *flood, (raised(2500, tags="c", area="y"), None))
    text = output("alerts", "--db", database)
    assert "A flood of 30 attack alerts: a (15), b (15)" in text
    assert (text.count("is odd"), text.count("c is odd")) == (4, 1)
    assert output("alerts", "--each", "--db", database).count("is odd") == 34
    assert len(json_output("alerts", "--db", database)) == 34
    assert "the newest 5" in output("alerts", "--limit", 5, "--db", database)


def test_a_flood_of_outages_hides_no_attack_and_a_range_undoes_no_decision(database):
    outages = [(raised(second, "source"), second + 1) for second in range(10, 300, 10)]
    fill(database, *outages, (raised(105, tags="b"), 106))
    assert "b is odd" in output("alerts", "--db", database)
    assert "Choose with --kind" in refusal("ack", "1-30", "--db", database)
    output("ack", 3, "--outcome", "incident", "--db", database)
    told = output("ack", "1-30", "--kind", "source", "--outcome", "benign", "--db", database)
    assert "named alone: 3." in told
    others = "SELECT id, outcome FROM alerts WHERE outcome IS NOT 'benign'"
    assert rows(database, others) == [(3, "incident"), (11, None)]
    output("ack", 3, "--outcome", "benign", "--by", "Bob", "--db", database)
    assert rows(database, "SELECT id FROM alerts WHERE acknowledged_by LIKE 'Bob%'") == [(3,)]


@pytest.mark.parametrize("width", [80, 100, 140])
def test_the_list_fits_a_terminal_and_loses_no_word(replay, width):
    text = output(
        "alerts", "--until", "2026-01-01", "--db", replay, env=os.environ | {"COLUMNS": str(width)}
    )
    assert max(map(len, text.splitlines())) <= width
    assert len(text.splitlines()) < 30
    assert {word for alert in stored(replay)[1] for word in alert["summary"].split()} <= {
        *text.split()
    }


def test_the_advice_names_the_device_that_was_attacked(replay):
    attacked = {1: "XV202", 2: "FT101", 3: "P102", 4: "PT201", 5: "LSH101", 6: "LT101", 8: "LSH101"}
    with reading(replay) as db:
        assert [n for n, tag in attacked.items() if tag not in account(db, n).advice] == []


def test_every_filter_finds_exactly_its_alerts(database):
    rng, many = random.Random(0), ["a", *(f"t{n}" for n in range(60))]
    spans = []
    for second in range(10, 3000, 10):
        kind, tags = rng.choice(list(Kind)), rng.choice([["a"], ["b", "a"], ["c"], many])
        area = rng.choice(["x", "y", None] if kind == "source" else ["x", "y"])
        alert = replace(raised(second, kind, tags, area), origin=str(second))
        spans.append((alert, rng.choice([None, second + 5, second + 500])))
    fill(database, *spans)
    with reading(database, "rw") as db:
        actions.acknowledge(db, rng.sample(range(1, 300), 90), "ann", None, None)
        actions.shelve(db, "ann", "why", 60 * SECOND, tag="b")
        everything = find_alerts(db)
        for _ in range(400):
            choices = {
                "since": [rng.randrange(3000) * SECOND],
                "until": [rng.randrange(3000) * SECOND],
                "area": "xy",
                "kind": list(Kind),
                "tag": ["a", "b", "t7"],
                "state": ["open", "closed", "acknowledged", "unacknowledged", "shelved"],
                "before": [rng.randrange(300)],
            }
            asked = {key: rng.choice(each) for key, each in choices.items() if rng.random() < 0.3}
            expected = [a for a in everything if all(fits(a, *pair) for pair in asked.items())]
            most = rng.choice([None, 3, 120])
            assert find_alerts(db, Filter(**asked), most) == expected[-most if most else 0 :], asked


def fits(alert, key, value):
    if key in ("since", "until"):
        ended = alert["ended"] or "9999"
        return ended >= stamp(value) if key == "since" else alert["started"] <= stamp(value)
    if key == "area" and not alert["area"]:
        return bool({*alert["tags"]} & {*{"x": "ab", "y": "c"}[value]})
    states = {
        "open": not alert["ended"],
        "closed": alert["ended"],
        "acknowledged": alert["acknowledged"],
        "shelved": alert["shelf"],
        "unacknowledged": not (alert["acknowledged"] or alert["shelf"]),
    }
    match key:
        case "state":
            return states[value]
        case "tag":
            return value in alert["tags"]
        case "before":
            return alert["id"] < value
    return alert[key] == value


def test_the_work_of_a_list_does_not_grow_with_the_log(tmp_path):
    def steps(count, wanted):
        with reading(tmp_path / f"{count}.db") as db:
            taken = []
            db.conn.set_progress_handler(lambda: taken.append(1), 50)
            find_alerts(db, wanted, 100)
        return len(taken)

    for count in (250, 2500):
        fill(tmp_path / f"{count}.db", *((raised(10 * n), 10 * n + 1) for n in range(1, count)))
    common = [{}, {"tag": "a"}, {"area": "x"}, {"state": "unacknowledged"}, {"kind": "sensor"}]
    rare = [{"tag": "b"}, {"area": "y"}, {"kind": "event"}, {"since": DAY * SECOND}, {"until": 0}]
    rare += [{"state": "unacknowledged", "kind": "source"}]
    for asked in [*common, *rare, *({"state": s} for s in ("open", "shelved", "acknowledged"))]:
        assert steps(2500, Filter(**asked)) <= 1.2 * steps(250, Filter(**asked)) + 2, asked


def test_the_summary_counts_days_and_tags(database):
    seconds = {10: "a", 20 * DAY: "a", 21 * DAY: "b", 21 * DAY + 9: "b"}
    fill(database, *((raised(second, tags=tag), second + 1) for second, tag in seconds.items()))
    output("ack", 4, "--outcome", "benign", "--db", database)
    counts = json_output("alerts", "--summary", "--db", database)
    assert [(day["day"], day["sensor"]) for day in counts["days"]] == [
        ("1970-01-21", 1),
        ("1970-01-22", 2),
    ]
    assert [list(tag.values()) for tag in counts["noisiest_tags"]] == [
        ["b", 2, 1, 0],
        ["a", 1, 0, 0],
    ]
    assert "1970-01-01" in output("alerts", "--summary", "--since", "1970-01-01", "--db", database)


def test_the_manuals_queries_run(replay):
    output("ack", 1, "--outcome", "benign", "--db", replay)
    (script,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/alerts.md").read_text(), re.DOTALL)
    queries = script.strip().split(";")[:-1]
    assert len(queries) >= 4
    assert all(rows(replay, query) for query in queries)


def test_show_gives_the_tag_its_expected_values_the_events_and_the_threshold(replay):
    with reading(replay) as db:
        bias, early = account(db, 2), account(db, 1)
    observed, difference, *_, score = bias.surroundings.trends
    inside = bias.surroundings.alert_rows
    assert (observed.title, score.limits) == ("FT101", (1,))
    assert abs(difference.observed[: inside.start - 15].mean()) < 0.05
    assert 0.15 < difference.observed[inside.start : inside.stop - 8].mean() < 0.45
    assert score.observed[inside.start] > 1
    before, odd = early.surroundings.steps[7:9]
    assert (before.is_anomalous, odd.is_anomalous, odd.event) == (False, True, "XV202=1")
    assert "expected LSL101=1" in odd.remark
    for number in range(1, 9):
        assert all(
            each in output("show", number, "--db", replay) for each in ("●", "━", "water.model")
        )
    assert json_output("show", 6, "--db", replay)["overlapping"] == [7]


def test_show_says_what_it_can_when_the_model_or_the_scans_are_gone(replay):
    with closing(sqlite3.connect(replay, isolation_level=None)) as db:
        db.execute("UPDATE setups SET model_sha256 = 'of another'")
        text = output("show", 2, "--db", replay)
        assert ("┄ expected" in text, "○" in text) == (True, False)
        db.execute("DELETE FROM blocks")
    assert "no longer in the database" in output("show", 2, "--db", replay)


def test_follow_prints_each_opening_and_closing_once(database):
    command = [*AGENT, "alerts", "--follow", "--json", "--area", "x", "--db", database]
    fill(database, (raised(1), 2))
    with opened(database) as store, subprocess.Popen(command, stdout=subprocess.PIPE) as follower:

        def news():
            alert = json.loads(follower.stdout.readline())
            return alert["id"], bool(alert["ended"])

        try:
            assert news() == (1, True)
            store.put(raised(3, area="y"))
            store.put(raised(4))
            assert news() == (3, False)
            store.put(raised(4).ending(5 * SECOND))
            assert news() == (3, True)
            for _ in range(2):  # the second replaces the first
                output("shelve", "--kind", "event", "--reason", "noisy", "--db", database)
            store.put(raised(6, "event"))
            assert news() == (4, False)
            output("unshelve", 2, "--db", database)
            assert news() == (4, False)
        finally:
            follower.kill()


@pytest.mark.parametrize(("origin", "shelf"), [("plc", None), ("tags of plc", 1)])
def test_a_tags_shelf_holds_its_bad_values_but_no_outage(origin, shelf):
    alert = {"area": "x", "kind": "source", "origin": origin, "tags": ["a"]}
    assert shelf_for([{"id": 1, "area": None, "kind": None, "tag": "a"}], alert) == shelf


def test_a_shelved_alert_is_announced_once_it_blames_another_tag(database):
    told = []
    fill(database)
    with opened(database, lambda notice, written: told.append(written.is_shelved)) as store:
        output("shelve", "--tag", "a", "--reason", "noisy", "--db", database)
        store.put(raised(1, "source", area="y"))
        store.put(raised(1, tags="ab"))
        eventually(lambda: told == [False, True])
        store.put(raised(1, tags="ba"))
        eventually(lambda: told == [False, True, False])
    assert [alert["shelf"] for alert in stored(database, "x")[1]] == [None, None]


async def test_shelving_and_acknowledging_work_while_the_agent_runs(tmp_path, database, tank):
    async def agent_(*arguments):
        return await asyncio.to_thread(run, *arguments, cwd=tmp_path)

    async def exits_with(code):
        async with asyncio.timeout(30):
            while (await agent_("status")).returncode != code:
                pass

    with web_server() as hook:
        async with running(tmp_path, tank, tank.config(output=[{"url": hook.url}])) as agent:
            await agent.says("connected")
            await until(lambda: rows(database, "SELECT 1 FROM layouts"))
            await agent_("shelve", "--tag", "lev*", "--reason", "being calibrated")
            assert "being calibrated" in (await agent_("shelve")).stdout
            tank.bias = 300
            await agent.says("shelved alert id=")
            tank.bias = 0
            await agent.says("shelved alert ended")
            tank.bias = 300
            await until(lambda: agent.log.count("shelved alert id=") == 2)
            await exits_with(0)
            await agent_("shelve", "--area", "tank", "--for", "4s", "--reason", "and a bit more")
            assert hook.posts == []
            await agent_("unshelve", 1)
            (uid,) = await until(lambda: agent.announced(kind="sensor"))
            await exits_with(2)
            await agent_("ack", hook.posts[0][3]["alert"])
            await exits_with(1)
            await agent_("shelve", "--kind", "sensor", "--reason", "once more")
            await agent.calm(uid)
            await until(lambda: len(hook.posts) >= 2)
    assert [body["id"] for *_, body in hook.posts] == [f"{uid}-opened", f"{uid}-closed"]
    assert rows(database, "SELECT shelf FROM alerts WHERE kind = 'sensor'")[0] == (1,)
    done = [action for (action,) in rows(database, "SELECT action FROM audit")]
    assert done == ["shelve", "shelve", "unshelve", "ack", "shelve"]
    assert "cannot write" not in agent.log
