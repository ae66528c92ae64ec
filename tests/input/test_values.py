"""Ids, times and durations, however they are written."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.input.plain import at, save, text_of
from tiewise import InputError
from tiewise.input import file_source

MOMENTS = [datetime(2006, 6, 1, 0, 8, tzinfo=UTC), datetime(2006, 6, 13, 17, 0, tzinfo=UTC)]
SECONDS = [moment.timestamp() for moment in MOMENTS]


def with_times(folder, times, name="time", file="calls.csv"):
    return save(folder, text_of([["from", "to", name], *(["a", "b", t] for t in times)], ";"), file)


def with_durations(folder, durations, separator=","):
    rows = (["a", "b", t, f'"{duration}"'] for t, duration in enumerate(durations))
    return save(folder, text_of([["from", "to", "t", "duration"], *rows], separator))


def parquet(folder, **columns):
    columns = {"source": ["a", "a"], "target": ["b", "b"], "time": [1, 2]} | columns
    pq.write_table(pa.table(columns), folder / "calls.parquet")
    return folder / "calls.parquet"


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+00", "%Y-%m-%d %H:%M"),
        *("%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M:%S.000000000", "%Y/%m/%d %H:%M"),
        *("%Y%m%d %H%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M", "%Y%m%dT%H%M%SZ"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%d-%m-%Y %H:%M"),
        *("%d %b %Y %H:%M", "%b %d, %Y %H:%M", "%a, %d %b %Y %H:%M:%S +0000"),
    ],
)
def test_spellings_of_one_instant(reader, tmp_path, pattern):
    assert reader(with_times(tmp_path, [m.strftime(pattern) for m in MOMENTS])).times == SECONDS


@pytest.mark.parametrize("digits", ["", ".0", "000", "000000", "000000000"])
def test_unix_units(reader, tmp_path, digits):
    read = reader(
        with_times(tmp_path, [f"{s:.0f}{digits}" for s in SECONDS]), timezone="Asia/Tokyo"
    )
    assert read.times == SECONDS
    assert read.report.dated


@pytest.mark.parametrize(
    ("written", "settings", "expected"),
    [
        (["1149120480.25", "1149120481,5"], {}, [1149120480.25, 1149120481.5]),
        (["1.149.120.480", "1.149.120.481"], {}, [1149120480, 1149120481]),
        (["1,149,120,480,500", "1,149,120,481,000"], {}, [1149120480.5, 1149120481]),
        (["13.06.2019", "1.7.2019"], {}, ["2019-06-13", "2019-07-01"]),
        (["20190613", "20190701"], {}, ["2019-06-13", "2019-07-01"]),
        (["20190613", "20190701"], {"time_unit": "s"}, [20190613, 20190701]),
        (["0", "1500"], {"time_unit": "ms"}, [0, 1.5]),
        (
            ["0", "60"],
            {"time_origin": "2019-06-13 08:00", "timezone": "Europe/Madrid"},
            ["2019-06-13 06:00", "2019-06-13 06:01"],
        ),
        (
            ["43629.25", "43630.333333333"],
            {"time_unit": "spreadsheet"},
            ["2019-06-13 06:00", "2019-06-14 08:00"],
        ),
        (
            ["01/02/2019 10:00", "01/03/2019"],
            {"time_format": "%m/%d/%Y %H:%M"},
            ["2019-01-02 10:00", "2019-01-03"],
        ),
        (
            ["01/02/19 10:00:01.5", "01/03/19 10:00:00"],
            {"time_format": "dd/MM/yy HH:mm:ss.SSS"},
            ["2019-02-01 10:00:01.5", "2019-03-01 10:00"],
        ),
        (
            ["2019-06-13T05:00+05:30", "2019-06-13 05:00", "2019-06-13T05:00:00.25-0700"],
            {"timezone": "Europe/Madrid"},
            ["2019-06-12 23:30", "2019-06-13 03:00", "2019-06-13 12:00:00.25"],
        ),
        (
            ["6/13/2019 12:05 AM", "6/13/2019 12:05 pm"],
            {},
            ["2019-06-13 00:05", "2019-06-13 12:05"],
        ),
        (["1660-01-01", "1669-05-31"], {}, ["1660-01-01", "1669-05-31"]),
    ],
)
def test_times(reader, tmp_path, written, settings, expected):
    seconds = [at(time) if isinstance(time, str) else time for time in expected]
    assert reader(with_times(tmp_path, written), **settings).times == seconds


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"])
@pytest.mark.parametrize("zone", ["Europe/Madrid", "Australia/Lord_Howe"])
def test_daylight_saving_agrees_with_zoneinfo(reader, tmp_path, zone, pattern):
    days = [datetime(2019, *day) for day in ((3, 31), (4, 7), (10, 6), (10, 27))]
    walls = [day + timedelta(minutes=15 * step) for day in days for step in range(20)]
    read = reader(with_times(tmp_path, [wall.strftime(pattern) for wall in walls]), timezone=zone)
    assert read.times == sorted(wall.replace(tzinfo=ZoneInfo(zone)).timestamp() for wall in walls)


def test_name_that_says_utc_or_a_unit(reader, tmp_path):
    utc = with_times(tmp_path, ["2006-06-01 00:08", "2006-06-13 17:00"], "Timestamp (UTC)")
    assert reader(utc, timezone="Asia/Tokyo").times == SECONDS
    assert reader(with_times(tmp_path, [0, 1500], "time_ms")).times == [0, 1.5]


def test_seconds_from_zero_claim_no_weekdays(reader, tmp_path):
    file = with_times(tmp_path, [32520, 32560])
    assert not reader(file).report.dated
    assert reader(file, time_origin="2009-06-04").report.dated


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["01/02/2019 10:00", "03/02/2019 10:00"], "cannot be told apart.*--time-format"),
        (["13/02/2019", "02/13/2019", "02/03/2019"], "day first and some.*--time-format"),
        (["13/06/19", "14/06/19"], "(?s)13/06/19.*--time-format"),
        (["05:28", "06:00"], "(?s)05:28.*--time-format"),
        (["43629.25", "43630.5"], "--time-unit spreadsheet"),
        (["5", "5", "5"], "one instant.*--columns time="),
    ],
)
def test_unclear_times_are_refused(reader, tmp_path, written, message):
    with pytest.raises(InputError, match=message):
        reader(with_times(tmp_path, written))


def test_order_of_day_and_month_is_settled_by_all_the_input(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(file_source, "SAMPLE_ROWS", 1)
    with_times(tmp_path, ["06/01/2019", "06/02/2019"], file="a.csv")
    with_times(tmp_path, ["06/13/2019"], file="b.csv")
    read = reader(tmp_path)
    assert not read.opened.plan.conventions[0].time.month_first
    assert read.times == [at("2019-06-01"), at("2019-06-02"), at("2019-06-13")]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (
            "2019-06-1{}",
            ["2019-02-30", "2019-06-13 25:00", "9999-12-31", "", "2019-06-13 05:28 CET"],
        ),
        ("1{}/06/2019", ["31/06/2019", "13/06/19", "13/06/2019 5"]),
        ("156000000{}", ["1560000000000", "1e400", "NaN", "soon"]),
        ("156000000{}000", ["1560000000", "0"]),
    ],
)
def test_impossible_times_are_rejected(reader, tmp_path, good, bad):
    read = reader(with_times(tmp_path, [*map(good.format, range(3, 10)), *bad]), max_rejected=1)
    expected = [f"a;b;{time}" for time in bad]
    assert sorted(row for _, _, row in read.rejected) == sorted(expected)
    numbered = [row for line, _, row in read.rejected if line]
    assert numbered == expected[: len(numbered)]


@pytest.mark.parametrize(
    ("values", "hours_behind"),
    [
        (pa.array(MOMENTS, pa.timestamp("ms", "America/Lima")), 0),
        (pa.array(MOMENTS, pa.timestamp("ns")), 2),
        (pa.array([Decimal(int(s)) for s in SECONDS]), 0),
        (pa.array([20060601000800, 20060613170000]), 2),
        (pa.array(SECONDS), 0),
    ],
)
def test_parquet_times(reader, tmp_path, values, hours_behind):
    read = reader(parquet(tmp_path, time=values), timezone="Europe/Madrid")
    assert read.times == [seconds - 3600 * hours_behind for seconds in SECONDS]


def test_spark_int96_timestamps_are_instants(reader, tmp_path):
    table = pa.table({"from": [1, 1], "to": [2, 2], "t": MOMENTS})
    file = tmp_path / "calls.parquet"
    pq.write_table(table, file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert reader(file, timezone="Europe/Madrid").times == SECONDS


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["120", "120.0", "0.0", "1.2e2", "-1", ""], [120, 120, 0, 120, 0, None]),
        (
            ["120,5", "00:02:00", "1:00:00.5", "NULL", "n/a", "−3"],
            [120.5, 120, 3600.5, None, None, 0],
        ),
        (["1,200", "1,200.5", "7.25"], [1200, 1200.5, 7.25]),
        (["1.200", "1.200,5", "7,25", "1,200"], [1200, 1200.5, 7.25, 1.2]),
    ],
)
def test_durations(reader, tmp_path, written, expected):
    assert [event[3] for event in reader(with_durations(tmp_path, written)).events] == expected


@pytest.mark.parametrize("written", ["1,200", "2:00", "inf", "about 3", "#VALUE!"])
def test_unclear_duration_is_not_guessed(reader, tmp_path, written):
    with pytest.raises(InputError, match=f"line 3: its duration cannot be read: '{written}'"):
        reader(with_durations(tmp_path, ["5", written, "6"]))


def test_decimal_option(reader, tmp_path):
    file = with_durations(tmp_path, ["5", "1,200"])
    assert [reader(file, decimal=mark).events[1][3] for mark in ".,"] == [1200, 1.2]


def test_parquet_durations(reader, tmp_path):
    lengths = pa.array([timedelta(minutes=2), None], pa.duration("ms"))
    assert [e[3] for e in reader(parquet(tmp_path, duration=lengths)).events] == [120, None]


def test_a_spreadsheets_error_is_neither_a_comment_nor_a_person(reader, tmp_path):
    text = "t,i,j\n#VALUE!,a,b\n10,a,#N/A\n20,#tag,b\n# a comment\n30,a,b\n"
    read = reader(save(tmp_path, text), max_rejected=0.5)
    assert read.accounting == {
        "rows_read": 5,
        "events": 2,
        "empty_ids": 1,
        "rejected": 1,
        "comment_lines": 1,
    }


def test_text_ids_are_kept_exactly(reader, tmp_path):
    ids = ["007", "7", "7.0", "+34", "34", "NA", "null", "a" * 32, "Ana", "ana", "李", "=1+1"]
    ids += [str(2**53), str(2**53 + 1), str(2**70)]
    text = text_of([["from", "to", "t"], *([one, "hub", t] for t, one in enumerate(ids))])
    assert [event[0] for event in reader(save(tmp_path, text)).events] == ids


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (pa.array([2**53 + 1, -(2**63)]), [2**53 + 1, -(2**63)]),
        (pa.array([5, 6], pa.uint8()), [5, 6]),
        (pa.array([5.0, 6.0]), [5, 6]),
        (pa.array([Decimal(5), Decimal(6)], pa.decimal128(20, 0)), [5, 6]),
        (pa.array([2**64 - 1, 5], pa.uint64()), [str(2**64 - 1), "5"]),
        (pa.array(["007", "x"]).dictionary_encode(), ["007", "x"]),
        (pa.array([b"007", b"x"]), ["007", "x"]),
    ],
)
def test_typed_ids(reader, tmp_path, source, expected):
    events = reader(parquet(tmp_path, source=source, target=[9, 9])).events
    assert [event[0] for event in events] == expected


def test_float_ids_that_have_lost_digits_are_refused(reader, tmp_path):
    with pytest.raises(InputError, match="source is not a whole number that is held exactly"):
        reader(parquet(tmp_path, source=[2.0**53, 1.0], target=[9, 9]))
