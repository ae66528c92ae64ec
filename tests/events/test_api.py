"""SQL, catalog tables, DataFrames and the commands, on Spark."""

import json
import shutil

import pandas as pd
import pyarrow as pa
import pytest

import tiewise
from tests.input.plain import CALLS, CLEAN, HEADER, ROWS, at, in_order, save, text_of
from tests.input.transports import events_in
from tiewise import InputError
from tiewise.engine.blocks import Blocks
from tiewise.events.api import frame_events, read_frame
from tiewise.events.histories import Histories, Names, People
from tiewise.events.reading import open_input
from tiewise.input.settings import InputSettings


def opened(engine, *inputs, **settings):
    chosen = InputSettings.parse({"inputs": [str(path) for path in inputs], **settings})
    return open_input(chosen, lambda: engine, engine.shares_disk)


def listed(events):
    names = events.blocks.collect(Names) if events.ids.is_text else []
    return events_in(events.blocks.collect(Histories), names)


def rows_of(frame):
    seconds = frame.selectExpr("source", "target", "unix_micros(time) / 1e6", "duration")
    return in_order(map(tuple, seconds.collect()))


def test_local_files_take_one_job_and_one_shuffle(engine, tmp_path, monkeypatch):
    rounds, group = [], Blocks.group
    monkeypatch.setattr(Blocks, "group", lambda *args: rounds.append(args[1]) or group(*args))
    file, context = save(tmp_path, CALLS), engine.spark.sparkContext
    context.setJobGroup("reading", "")
    try:
        source = opened(engine, file)
        assert not context.statusTracker().getJobIdsForGroup("reading")
        events = source.read(engine)
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
    assert len(rounds) == 1
    assert events.activity().to_pydict()["events"] == [1] * 4


def test_sql_on_text_is_read_in_the_given_zone(engine, tmp_path):
    rows = [[f"34{a}", b, *time.split(), duration] for a, b, time, duration in ROWS]
    header = ["A", "B", "day", "clock", "duration"]
    save(
        tmp_path, text_of([header, *rows, ["cut short"], ["341", 2, "2019-06-03", "10:00:00", 9e4]])
    )
    columns = {"source": "substring(A, 3)", "target": "B", "time": "timestamp(day || ' ' || clock)"}
    settings = {"timezone": "Asia/Tokyo", "max_rejected": 0.2}
    where = "duration IS NULL OR duration < 5000"
    events = opened(engine, tmp_path, columns=columns, where=where, **settings).read(engine)
    assert listed(events) == [(a, b, time - 9 * 3600, duration) for a, b, time, duration in CLEAN]
    assert events.accounting == {"rows_read": 5, "events": 4, "rejected": 1}
    assert engine.spark.conf.get("spark.sql.session.timeZone") == "UTC"
    with pytest.raises(InputError, match=r"--where kind = 1: .*`kind`"):
        opened(engine, tmp_path, columns=columns, where="kind = 1")


def test_catalog_table_with_partitions(engine, tmp_path):
    spark = engine.spark
    rows = [(a, b, time, d or None, time[:10]) for a, b, time, d in ROWS]
    frame = spark.createDataFrame(rows, [*HEADER, "date"])
    frame = frame.withColumn("timestamp", frame.timestamp.cast("timestamp")).coalesce(1)
    frame.write.partitionBy("date").saveAsTable("cdr_test", path=str(tmp_path / "cdr"))
    try:
        next((tmp_path / "cdr/date=2019-06-25").glob("*.parquet")).write_bytes(b"PAR1 damaged")
        spark.catalog.refreshTable("cdr_test")
        source = opened(
            engine, table="cdr_test", end="2019-06-15", lookback="3d", max_lateness="7d"
        )
        assert listed(source.read(engine)) == CLEAN[1:3]
        early = {"table": "cdr_test", "where": "date < '2019-06-14'"}
        before = source.fingerprint, opened(engine, **early).fingerprint
        spark.sql("INSERT INTO cdr_test VALUES ('a', 'b', timestamp'2019-07-09', 1, '2019-07-09')")
        again = opened(engine, table="cdr_test", end="2019-06-15", lookback="3d", max_lateness="7d")
        assert (again.fingerprint, opened(engine, **early).fingerprint) == before
        spark.sql("INSERT INTO cdr_test VALUES ('a', 'b', timestamp'2019-05-09', 1, '2019-05-09')")
        assert opened(engine, **early).fingerprint != before[1]
        shutil.rmtree(tmp_path / "cdr/date=2019-05-09")
    finally:
        spark.sql("DROP TABLE cdr_test")
    with pytest.raises(InputError, match="--table cdr_test"):
        opened(engine, table="cdr_test")

    by_partition = opened(engine, tmp_path / "cdr", where="date < '2019-06-14'")
    assert listed(by_partition.read(engine)) == CLEAN[:2]
    with pytest.raises(InputError, match=r"2019-06-25.*damaged"):
        opened(engine, tmp_path / "cdr", where="caller <> 'x'")


def test_read_events_returns_the_kept_events_and_remembers_them(spark, tmp_path):
    frame = tiewise.read_events(spark, save(tmp_path, CALLS + "x,x,2019-06-03,1\n"), buckets=3)
    assert frame.dtypes == [
        ("source", "string"),
        ("target", "string"),
        ("time", "timestamp"),
        ("duration", "double"),
    ]
    assert rows_of(frame) == CLEAN
    assert json.loads(frame.schema["time"].metadata["accounting"])["self_calls"] == 1
    with frame_events(frame) as first, frame_events(frame, tmp_path / "work") as second:
        assert first.report is second.report
        assert second.engine.scratch.parent == tmp_path / "work"
    with pytest.raises(InputError, match="does not exist"):
        tiewise.read_events(spark, tmp_path / "gone.csv")


def test_filtered_events_keep_their_meaning(spark):
    rows = pd.DataFrame(
        {"served": [1, 1, 1, 2], "other": [2, 2, 2, 3], "t": [0, 20, 60, 500], "direction": "out"}
    )
    frame = tiewise.read_events(
        spark, rows, resolution="20s", undirected=True, timezone="Asia/Tokyo"
    )
    with frame_events(frame.filter("target < 3")) as events:
        assert listed(events) == [(1, 2, 0, 40), (1, 2, 60, 20)]
        assert (events.timezone, events.resolution) == ("Asia/Tokyo", 20)
        assert not (events.directed or events.dated or events.lost_served)
        assert [block.keys.tolist() for block in events.blocks.collect(People)] == [[1, 2]]


def test_a_union_of_two_readings_needs_its_subscribers(spark):
    first, second = (
        tiewise.read_events(
            spark, pd.DataFrame({"served": pair, "other": pair[::-1], "t": t, "direction": "out"})
        )
        for pair, t in [([1, 2], [0, 100]), ([3, 4], [200, 300])]
    )
    with pytest.raises(InputError, match="subscribers="):
        tiewise.ties(first.union(second))
    assert tiewise.ties(first.union(second), subscribers=[1, 2, 3, 4]).count() == 2


def test_no_id_in_a_condition_or_a_column_reaches_manifest_or_log(cli, tmp_path):
    file = save(tmp_path, "caller,callee,time\nada,bo,1700000000\nbo,cy,1700000500\n")
    assert cli("ties", file, "--where", "caller <> 'grace'", "--out", tmp_path / "a").code == 0
    assert "grace" not in (tmp_path / "a/ties.json").read_text()
    other = cli("ties", file, "--where", "caller <> 'mary'", "--out", tmp_path / "a")
    assert other.code == 2 and "--where" in other.err
    failed = cli("ties", file, "--where", "caller > 1000", "--out", tmp_path / "b")
    assert failed.code == 2 and "cannot be cast" in failed.err and "'ada'" not in failed.err


def test_pandas_frame_on_a_cluster(cluster_engine):

    times = pd.to_datetime(["2019-06-02 05:28", "2019-06-03 00:00", "2019-06-04 00:00"])
    rows = pd.DataFrame({"from": [1, 2, None], "to": ["007", 7, 8]}, pd.Index(times, name="time"))
    events = read_frame(cluster_engine, rows, {"timezone": "Europe/Madrid"})
    assert listed(events) == [
        ("1", "007", at("2019-06-02 03:28"), None),
        ("2", "7", at("2019-06-02 22:00"), None),
    ]
    assert events.accounting["empty_ids"] == 1


def test_removing_people_equals_filtering_the_file(engine, tmp_path):
    events = opened(engine, save(tmp_path, CALLS), max_recipients=5).read(engine)
    fewer = events.without(events.ids.keys(pa.array(["7"])), "excluded")
    assert listed(fewer) == CLEAN[1:3]
    assert fewer.accounting == {"rows_read": 4, "events": 2, "excluded": 2}
    assert (fewer.start, fewer.end, fewer.tie_count) == (CLEAN[1][2] * 1e6, CLEAN[2][2] * 1e6, 2)


def test_inspect(cli, tmp_path):
    file = save(tmp_path, "Calls\n" + CALLS.replace(",", ";"))
    shown = cli("inspect", file, "--show", 1, "--timezone", "Europe/Madrid").out
    assert "separated by semicolons, rows from line 3" in shown
    assert "'007'   '7'     2019-06-02 05:28:00+02:00  120" in shown
    assert "4 rows read = 4 events." in shown
    assert "007" not in cli("inspect", file).out.replace(str(file), "")
    assert cli("inspect", file, "--columns", "time=START").code == 2


def test_read_events_keeps_the_channel(spark, tmp_path):
    rows = ["a,b,10,out,SMS,1", "b,a,10,in,SMS,1", "a,b,90,out,call,2", "a,c,95,out,,3"]
    file = save(tmp_path, "\n".join(["served,other,time,direction,channel,duration", *rows]))
    frame = tiewise.read_events(spark, file)
    assert [row.channel for row in frame.orderBy("time").collect()] == ["sms", "call", None]
