import random
from datetime import datetime

import numpy as np
import pytest

from agent.errors import UserError
from agent.recordings.options import Options
from agent.recordings.reader import read_csv
from agent.scans import LOST, number_text
from agent.times import format_duration, from_datetime, iso, parse_duration
from tests.helpers import block, saved

CLEAN = "time,level,pump\n2026-03-13 14:05:00,1.5,1\n2026-03-13 14:05:01,2.25,0\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "r.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_csv(path, Options(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n\n,,\n"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",off\n"),
        CLEAN.replace("2026-03-13", "13.03.2026"),
        CLEAN.replace("2026-03-13", "2026/03/13"),
        "time,level,pump\n3/13/26 2:05:00 PM,1.5,1\n3/13/26 2:05:01 PM,2.25,0\n",
        "time,level,pump\n2026-03-13T15:05:01+01:00,2.25,0\n2026-03-13T14:05:00Z,1.5,1\n",
        "level,Timestamp,pump\n1.5,1773410700,1\n2.25,1773410701.0,0\n",
        "Plant report,,\nExported:,2026-03-14,\n\n" + CLEAN.replace("pump\n", "pump\n,m,-\n"),
        CLEAN.replace(",1\n", ",1\n\ufefftime,level,pump\n"),
        CLEAN.replace(",1\n", ",1\n2026-03-13 14:05:00,1.5,1\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("2026-03-13", "13-Mar-26"),
        CLEAN.replace("2026-03-13 14:05:0", '"March 13, 2026 15:05:0')
        .replace(",1.5", ' +01:00",1.5')
        .replace(",2.25", ' +01:00",2.25'),
        CLEAN.replace("time", "Date,Time").replace("13 ", "13,"),
        CLEAN.replace(",1\n", ",Running\n").replace(",0\n", ",Stopped\n"),
        "t,level,pump\n1773410700000,1.5,1\n1773410701000,2.25,0\n",
    ],
)
def test_ways_of_saving_one_recording_read_the_same(read, text):
    clean, other = read(CLEAN), read(text)
    assert other.tags == ("level", "pump")
    assert other.times.tolist() == clean.times.tolist()
    assert other.values.tolist() == [[1.5, 1], [2.25, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + "soon,1,1\n", "line 4: cannot read 'soon'"),
        (CLEAN + "2026-03-13 14:05:02,1\n", "line 4: 2 cells"),
        (CLEAN.replace("pump", "level"), "more than one column is named level"),
        (CLEAN.replace("2026-03-13", "03/04/2026"), "--date-order"),
        (CLEAN.replace("1.5", '"1,500"').replace("2.25", "900"), "thousands separator"),
        ("time,a\n46043.5,1\n46043.75,1\n", "days as a spreadsheet does"),
        ("time,a\n5,1\n1,1\n7,1\n2,1\n8,1\n", "Sort the rows"),
        ("time,what,x\n1,a,1\n1,b,2\n2,a,1\n2,b,2\n", "Name its columns time, tag and value"),
        ("time;a;b\n1;1,25;1.500\n2;2,5;900\n", "line 2: in column 'b', '1.500' may have"),
        ('time,a\n1,"1,234.5"\n', "thousands separator"),
        ("time,a,note\n1,1.5,\n2,1,5,\n3,1.5,\n", "line 3: 4 cells, but the rows around it have 3"),
        ("time,a,b,\n1,1,2,\n2,2,\n3,2,\n4,1,2,\n", "line 3: 3 cells, but the rows around it"),
        ('time,a,b\n1,1,2\n2,"1,2\n3,1,2\n4,1,2\n', "line 3: a quote is out of place"),
        ('time,a,note\n1,1,\n2,1,"\n3,1,\n4,1,"\n', "line 3: .* the rows up to line 5"),
        ("time;a\n1;1,25\n2;1,75\n3;1.25\n", "line 4: in column 'a', '1.25'"),
        ("time,a\n" + "1" * 2**20, "a line of over"),
    ],
)
def test_a_file_that_cannot_be_read_surely_is_refused_with_the_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_boolean_may_at_times_be_spelt_out_but_a_measurement_may_not(read):
    scans = read("time,flow,pump\n1,2.5,1\n2,Off,OFF\n3,0,0\n4,1,1\n5,1,0\n")
    np.testing.assert_array_equal(scans.values.T, [[2.5, np.nan, 0, 1, 1], [1, 0, 0, 1, 0]])


@pytest.mark.parametrize("order", [1, -1])
def test_exports_that_overlap_read_as_one_but_a_clock_set_back_loses_no_row(read, order):
    def joined(first, second):
        return read("time,a,b\n" + "".join([*first, *second][::order]))

    rows = [f"{n},{n / 7},{'0|1' if n % 50 == 0 else 0}\n" for n in range(400)]
    whole, overlapping = joined(rows, []), joined(rows[:260], rows[200:])
    np.testing.assert_equal(vars(overlapping), vars(whole))
    assert len(joined(rows[:260], (row.replace(",", ",1", 1) for row in rows[200:]))) == 460


def test_a_wincc_log_reads_as_scans(read):
    scans = read(
        '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"\n'
        '"level";"13.03.2026 14:05:00";1,5;1;0\n'
        '"pump";"13.03.2026 14:05:00";-1;1;0\n'
        '"level";"13.03.2026 14:05:01";0;2;0\n'
        '"pump";"13.03.2026 14:05:01";0;1;0\n'
        '"$RT_OFF$";"13.03.2026 14:05:02";0;2;0\n'
        '"$RT_COUNT$";6;;;;\n'
    )
    assert (scans.tags, scans.times.tolist()) == (("level", "pump"), read(CLEAN).times.tolist())
    np.testing.assert_array_equal(scans.values, [[1.5, -1], [np.nan, 0]])


def test_the_date_order_can_be_said(read):
    scans = read("time,a\n03/04/2026,1\n", date_order="mdy")
    assert iso(int(scans.times[0])) == "2026-03-04T00:00:00.000Z"


@pytest.mark.parametrize("cell", ["\u22121.5", "(1.5)", "1.5-", "-\uff11\uff0e\uff15", "'-1.5"])
def test_a_negative_number_may_be_written_as_spreadsheets_do(read, cell):
    assert read(f"time,a\n1,{cell}\n").values.tolist() == [[-1.5]]


def test_text_in_a_number_cell_is_bad_quality_and_not_zero(read):
    scans = read("time,a\n1,I/O Timeout\n2,\n3,inf\n4,0\n")
    assert scans.quality[:, 0].tolist() == [1, 1, 1, 0]
    assert np.isnan(scans.values[:3]).all()


def test_what_is_written_reads_back_and_stays_text_in_a_spreadsheet(tmp_path):
    entries = [(0, "log", "=a"), (0, "log", LOST), (1, "=cmd()", "-2"), (2, "log", "b,c")]
    scans = block({"=cmd()": [-1, 3, np.nan], "log": [0, 0, 0]}, entries, ["log"])
    path = saved(scans, tmp_path / "r.csv")
    assert path.read_text().splitlines() == [
        "time,'=cmd(),log",
        "1970-01-01T00:00:00.000Z,-1,'=a|?",
        "1970-01-01T00:00:01.000Z,'-2|3,",
        '1970-01-01T00:00:02.000Z,,"b,c"',
    ]
    again = read_csv(path, Options(["log"]))
    assert (again.tags, again.entries) == (scans.tags, scans.entries)
    np.testing.assert_array_equal(again.values, scans.values)


def test_numbers_keep_their_value_as_text():
    rng = random.Random(0)
    for _ in range(2_000):
        value = rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20)
        assert float(number_text(value)) == pytest.approx(value, rel=1e-14, abs=0)
        assert np.float32(number_text(float(np.float32(value)))) == np.float32(value)
    assert number_text(float(np.float32(0.1))) == "0.1"
    assert number_text(16048 * 0.1) == "1604.8"


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S.%f", "%m-%d-%y %I:%M:%S.%f %p"])
def test_any_dates_read_back(read, form):
    rng = random.Random(0)
    start = datetime(2025, 1, 1)
    moments = sorted(start + (datetime(2027, 1, 1) - start) * rng.random() for _ in range(300))
    scans = read("time,a\n" + "".join(f"{moment:{form}},1\n" for moment in moments), logs=["a"])
    assert scans.times.tolist() == list(map(from_datetime, moments))


def test_any_duration_reads_back():
    rng = random.Random(0)
    for _ in range(500):
        duration = rng.randint(1, 999) * rng.choice([1_000, 1_001, 10**6, 60 * 10**6, 36 * 10**8])
        assert parse_duration(format_duration(duration)) == duration
