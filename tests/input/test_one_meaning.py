"""Files mean the same wherever tasks run, and however the same events are laid out."""

import gzip
import random
from datetime import UTC, datetime, time, timedelta

import pandas as pd
import pyarrow as pa
import pytest

from tests.input.plain import CALLS, CLEAN, at, in_order, parquet_bytes, save, text_of
from tests.input.transports import MOUNT, Read, events_in, executors
from tiewise import InputError
from tiewise.events.api import read_frame
from tiewise.events.histories import Histories, Names
from tiewise.input import spark_transport
from tiewise.input.file_source import FileSource
from tiewise.input.formats import text
from tiewise.input.frame_source import FrameSource

TWO = {"caller": ["a", "b"], "callee": ["b", "c"], "time": [10, 20]}
BOTH = [("a", "b", 10, None), ("b", "c", 20, None)]


def test_lengths_of_time_are_durations(thorough_reader, tmp_path):
    times = pd.to_datetime([10, 20], unit="s").as_unit("ns")
    lengths = pd.to_timedelta([90, 5], unit="s").as_unit("ns")
    pd.DataFrame(TWO | {"time": times, "duration": lengths}).to_parquet(tmp_path / "a.parquet")
    save(tmp_path, parquet_bytes(TWO | {"duration": [time(0, 1, 30), None]}), "b.parquet")
    assert thorough_reader(tmp_path).totals == (4, 2, 185)


def test_partition_values_are_text_as_written(thorough_reader, tmp_path):
    for caller in ("0600", "600", "__HIVE_DEFAULT_PARTITION__"):
        rows = {"callee": ["x"], "time": [len(caller)]}
        save(tmp_path, parquet_bytes(rows), f"caller={caller}/a.parquet")
    read = thorough_reader(tmp_path)
    assert read.events == [("600", "x", 3, None), ("0600", "x", 4, None)]
    assert read.accounting == {"rows_read": 3, "events": 2, "empty_ids": 1}


def test_a_files_own_column_wins_over_a_folder(thorough_reader, tmp_path):
    rows = {"source": ["a", "b"], "target": ["b", "c"], "time": [10, 20]}
    save(tmp_path, parquet_bytes(rows), "source=crm/a.parquet")
    assert thorough_reader(tmp_path).events == BOTH


def test_each_parquet_file_by_its_own_names(thorough_reader, tmp_path):
    save(tmp_path, parquet_bytes({"caller": ["a"], "callee": ["b"], "time": [10]}), "a.parquet")
    save(tmp_path, parquet_bytes({"t": [20], "to": ["c"], "from": ["b"]}), "b.parquet")
    assert thorough_reader(tmp_path).events == BOTH


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
def test_table_formats_are_refused(thorough_reader, tmp_path, log):
    save(tmp_path, "{}", f"calls/{log}")
    file = save(tmp_path, parquet_bytes(TWO), "calls/data/dt=1/a.parquet")
    for path in (tmp_path, tmp_path / "calls/*/*/*.parquet", file):
        with pytest.raises(InputError, match=r"calls is an? \w+ table.*--table"):
            thorough_reader(path)


def test_an_empty_file_is_refused(thorough_reader, tmp_path):
    save(tmp_path, CALLS)
    save(tmp_path, "", "june.csv")
    with pytest.raises(InputError, match=r"june\.csv is empty"):
        thorough_reader(tmp_path)


def test_an_unfinished_upload_is_ignored(thorough_reader, tmp_path):
    for name in ("a.csv", "b.csv._COPYING_", "_temporary/c.csv"):
        save(tmp_path, CALLS, name)
    assert thorough_reader(tmp_path, tmp_path / "*").events == CLEAN


def test_a_link_is_read_once(thorough_reader, tmp_path):
    (tmp_path / "latest.csv").symlink_to(save(tmp_path, CALLS))
    # Hadoop shows no links, and the stores behind its URIs have none.
    assert thorough_reader(tmp_path, mount="").events == CLEAN


def test_awkward_names(thorough_reader, tmp_path):
    first = {"caller": ["a"], "callee": ["b"], "time": [10], "cell.id": [7]}
    save(tmp_path, parquet_bytes(first), "in [1]/100% a.parquet")
    save(tmp_path, "caller,callee,time,cell.id\nb,c,20,7\n", "in [1]/deeper/10:00.csv")
    globs = [tmp_path / "in [1]/**/*.{csv,txt}", tmp_path / "in [1]/*.parquet"]
    assert thorough_reader(*globs, tmp_path / "in [1]", deduplicate=True).events == BOTH
    assert thorough_reader(tmp_path / "in [1]/deeper/*.csv", globs[1]).events == BOTH


def test_only_dates_spelt_alike_settle_their_order(thorough_reader, tmp_path):
    save(tmp_path, "from,to,date\na,b,06/05/2019\n", "a.csv")
    save(tmp_path, "from,to,date\na,b,13.06.2019\na,b,01.07.2019\n", "b.csv")
    with pytest.raises(InputError, match="cannot be told apart"):
        thorough_reader(tmp_path)
    save(tmp_path, "from,to,date\na,b,06/20/2019\n", "c.csv")
    days = ["2019-06-05", "2019-06-13", "2019-06-20", "2019-07-01"]
    assert thorough_reader(tmp_path).times == list(map(at, days))


def test_late_data_is_kept(thorough_reader, tmp_path):
    for day, calls in (("01-20", ["01-19", "01-20"]), ("02-10", ["01-30", "02-09"])):
        rows = {"from": ["a"] * 2, "to": ["b"] * 2, "time": [f"2024-{call}" for call in calls]}
        save(tmp_path, parquet_bytes(rows), f"dt=2024-{day}/a.parquet")
    read = thorough_reader(tmp_path, end="2024-02-01")
    assert read.accounting == {"rows_read": 4, "events": 3, "outside_observation": 1}
    assert len(thorough_reader(tmp_path, end="2024-02-01", max_lateness="7d").events) == 2


def test_a_row_is_not_lost_as_a_comment(thorough_reader, tmp_path):
    file = save(tmp_path, "from,to,t\na,b,10\n#ops,b,15\nb,c,20\n")
    with pytest.raises(InputError, match=r"line 3.*--comment ''"):
        thorough_reader(file)
    assert thorough_reader(file, comment="").events[1][0] == "#ops"
    counted = {"rows_read": 3, "events": 2, "comment_lines": 1}
    assert thorough_reader(file, comment="#").accounting == counted


def test_snaps_header_stays_a_comment(thorough_reader, tmp_path):
    file = save(tmp_path, "# Nodes: 1899 Edges: 20296\n1 2 10\n" * 2 + "2 3 20\n")
    read = thorough_reader(file, format="snap")
    assert read.accounting == {"rows_read": 5, "events": 3, "comment_lines": 2}


def test_line_breaks_that_begin_far_into_a_file(thorough_reader, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 64)
    note = '"' + 'a long line of a note, with ""quotes""\n' * 9 + '"'
    rows = [["a", "b", t, note if t % 5 == 4 else ""] for t in range(20)]
    read = thorough_reader(save(tmp_path, text_of([["from", "to", "t", "note"], *rows])))
    assert read.accounting == {"rows_read": 20, "events": 20}


@pytest.mark.cluster
# Hadoop takes several milliseconds to list each file of the mount.
@pytest.mark.parametrize(("mount", "files"), [("", 5000), (MOUNT, 500)])
def test_thousands_of_small_files_with_a_condition(request, tmp_path, mount, files):
    for file in range(files):
        rows = [[f"p{file % 50}", f"q{row}", file * 5 + row, "ab"[row % 2]] for row in range(5)]
        save(tmp_path, text_of([["from", "to", "t", "kind"], *rows]), f"{file}.csv")
    read = Read(tmp_path, engine=executors(request), mount=mount, where="kind = 'a'")
    assert read.accounting == {"rows_read": 3 * files, "events": 3 * files}


def test_a_file_too_large_for_one_value_is_refused_at_once(request, tmp_path, monkeypatch):
    monkeypatch.setattr(spark_transport, "MAX_WHOLE_BYTES", 100)
    file = save(tmp_path, CALLS.encode("utf-16"))
    with pytest.raises(InputError, match="one piece here, and the limit"):
        Read(file, engine=executors(request), mount=MOUNT, encoding="utf-16")


def test_a_condition_on_partitions_leaves_files_unopened(request, tmp_path):
    save(tmp_path, parquet_bytes(TWO | {"kind": ["x", "x"]}), "month=09/source=crm/a.parquet")
    save(tmp_path, parquet_bytes(TWO), "month=09/source=crm/without_kind.parquet")
    save(tmp_path, b"PAR1 damaged", "month=10/source=crm/a.parquet")
    where = "month BETWEEN 1 AND 9 AND kind = 'x' AND month + 1 = 10"
    assert Read(tmp_path, engine=executors(request), where=where).events == BOTH


def test_a_condition_sees_a_files_own_column_before_a_folder(request, tmp_path):
    save(tmp_path, parquet_bytes(TWO), "caller=crm/a.parquet")
    assert Read(tmp_path, engine=executors(request), where="caller < 'c'").events == BOTH


NAMES = [
    ("caller", "callee", "timestamp", "duration"),
    ("From", "To", "Date", "Call Duration"),
    ("src", "dst", "t", "duration_s"),
]


def random_rows(rng):
    people = ["007", "7", "0600", "Añá", "a b", "x,y", 'q"r']
    start = datetime(2024, 3, 13, tzinfo=UTC)
    return [
        (
            rng.choice([*people, None]),
            rng.choice(people),
            start + timedelta(seconds=rng.randrange(10**6)),
            rng.choice([None, 0.0, 5.0, 90.5]),
        )
        for _ in range(120)
    ]


def write_somehow(rng, rows, folder, name):
    source, target, when, length = rng.choice(NAMES)
    frame = pd.DataFrame(rows, columns=[source, target, when, length])
    spelling = rng.choice(["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "s", "ms", None])
    if spelling in ("s", "ms"):
        frame[when] = frame[when].dt.as_unit(spelling).astype("int64")
    elif spelling:
        frame[when] = frame[when].dt.strftime(spelling)
    frame["cell.id"] = 1
    frame = frame[rng.sample(list(frame), len(frame.columns))]
    parts = [(name, frame)]
    if rng.random() < 0.3:
        by_source = frame.groupby(frame[source].fillna("__HIVE_DEFAULT_PARTITION__"))
        parts = [(f"{source}={key}/{name}", some.drop(columns=source)) for key, some in by_source]
    kind = rng.choice(["csv", "csv.gz", "json", "jsonl", "parquet", "parquet"])
    for path, part in parts:
        if kind == "parquet":
            lengths = (
                pd.to_timedelta(part[length], unit="s") if rng.random() < 0.5 else part[length]
            )
            table = pa.Table.from_pandas(part.assign(**{length: lengths}))
            content = parquet_bytes(table, row_group_size=7)
        elif kind.startswith("json"):
            content = part.to_json(orient="records", lines=kind == "jsonl", date_format="iso")
        else:
            ending = rng.choice(["\n", "\r\n"])
            content = part.to_csv(index=False, sep=rng.choice(",;\t|"), lineterminator=ending)
            content = gzip.compress(content.encode()) if kind == "csv.gz" else content
        save(folder, content, f"{path}.{kind}")


def expected_of(rows):
    kept = [(a, b, t.timestamp(), d) for a, b, t, d in rows if a not in (None, b)]
    kinds = {
        "self_calls": sum(r[0] == r[1] for r in rows),
        "empty_ids": sum(not r[0] for r in rows),
    }
    return in_order(kept), {"rows_read": len(rows), "events": len(kept), **kinds}


def check_layout(read, seed, folder):
    rng = random.Random(seed)
    rows = random_rows(rng)
    for number in range(3):
        write_somehow(rng, rows[number::3], folder, f"part-{number}")
    found = read(folder)
    assert (found.events, found.accounting) == expected_of(rows)


@pytest.mark.parametrize("seed", range(12))
def test_random_layouts(tmp_path, seed):
    check_layout(Read, seed, tmp_path)


@pytest.mark.parametrize("seed", [20, 21])
def test_random_layouts_on_each_transport(thorough_reader, tmp_path, seed):
    check_layout(thorough_reader, seed, tmp_path)


def test_the_same_rows_from_a_dataframe_and_a_table(request, tmp_path):
    rows, engine = random_rows(random.Random(0)), executors(request)
    typed = [(*row, row[2].date()) for row in rows]
    kinds = "`from` string, to string, time timestamp, duration double, dt date"
    frame = engine.spark.createDataFrame(typed, kinds).coalesce(1)
    events = read_frame(engine, frame, {})
    listed = events_in(events.blocks.collect(Histories), events.blocks.collect(Names))
    assert (listed, events.accounting) == expected_of(rows)
    frame.write.partitionBy("dt").saveAsTable("same_rows", path=str(tmp_path / "table"))
    try:
        for where, source in ((None, FileSource), ("1 = 1", FrameSource)):
            read = Read(engine=engine, table="same_rows", where=where)
            assert (read.events, read.accounting) == expected_of(rows)
            assert type(read.opened.source) is source
        # These files now lack a column that the table has.
        engine.spark.sql("ALTER TABLE same_rows ADD COLUMN channel string DEFAULT 'call'")
        assert Read(engine=engine, table="same_rows").report.found.channels == {"call"}
    finally:
        engine.spark.sql("DROP TABLE same_rows")
