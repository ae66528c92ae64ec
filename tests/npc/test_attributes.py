"""An attribute table reaches its people's buckets alike, whoever reads it."""

import pandas as pd
import pyarrow as pa
import pytest

from tests.events.test_side_tables import events_with
from tiewise import InputError
from tiewise.events.histories import People
from tiewise.events.ids import Ids
from tiewise.events.side_tables import read_people, scan_attributes
from tiewise.input import side_scans, side_tables
from tiewise.npc.attributes import spread_attributes
from tiewise.npc.population import BLANK, Categories

TEXT = "Our staff\n\nid;team;floor;\n7;red;;\n# moved\n8;blue;2;\nx;red;1;\n7;red;;\n9;red;1;\n"
ROWS = {"id": [7, 8, 7, 9], "team": ["red", "blue", "red", "red"], "floor": [None, "2", None, "1"]}


@pytest.fixture
def in_tasks(monkeypatch):
    monkeypatch.setattr(side_scans, "DRIVER_READS_BYTES", 0)
    monkeypatch.setattr(side_tables, "MAX_BYTES", 0)


def spread(engine, source):
    events = events_with(engine, text_ids=False)
    return spread_attributes(scan_attributes(events, source, "--attributes"), Ids(False), 3)


def assert_is_the_staff(attributes):
    assert (attributes.names, attributes.listed) == (["team", "floor"], 3)
    assert [own.to_pylist() for own in attributes.values] == [["blue", "red"], ["1", "2"]]
    parts = attributes.people.collect(Categories)
    codes = {
        key: row for part in parts for key, row in zip(part.keys, part.codes.tolist(), strict=True)
    }
    assert codes == {7: [1, BLANK], 8: [0, 1], 9: [1, 0]}
    table = pa.concat_tables(attributes.table.blocks.collect(pa.Table)).sort_by("node")
    assert table.to_pydict() == {
        "node": [7, 8, 9],
        "team": ["red", "blue", "red"],
        "floor": [None, "2", "1"],
    }


def test_from_the_driver(engine, tmp_path):
    (tmp_path / "staff.csv").write_text(TEXT)
    assert_is_the_staff(spread(engine, tmp_path / "staff.csv"))


def test_from_a_dataframe(engine):
    assert_is_the_staff(spread(engine, engine.spark.createDataFrame(pa.table(ROWS))))


@pytest.mark.usefixtures("in_tasks")
def test_large_files_pass_the_driver_by(engine, cluster_engine, tmp_path):
    (tmp_path / "staff.csv").write_text(TEXT)
    assert_is_the_staff(spread(engine, tmp_path / "staff.csv"))
    people = read_people(events_with(engine, False), tmp_path / "staff.csv", "--subscribers")
    assert sorted(key for part in people.collect(People) for key in part.keys) == [7, 7, 8, 9]

    (folder := tmp_path / "parts").mkdir()
    pd.DataFrame(ROWS)[:2].to_parquet(folder / "0.parquet")
    pd.DataFrame(ROWS)[2:][["id", "floor", "team"]].to_parquet(folder / "1.parquet")
    assert_is_the_staff(spread(engine, folder))
    # Executors may not see a plain path, so the driver reads that one.
    with pytest.raises(InputError, match="over the limit"):
        spread(cluster_engine, folder)


@pytest.mark.usefixtures("in_tasks")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,team\n1,a\n1,b\n", "more than once"),
        ("id,team\n1,a\n2,b,c\n3,d\n", "line 3: it has 3 fields"),
        ("1\n2\n", "only one column"),
    ],
)
def test_tasks_name_a_fault(engine, tmp_path, text, message):
    (tmp_path / "staff.csv").write_text(text)
    with pytest.raises(InputError, match=f"--attributes: .*{message}"):
        spread(engine, tmp_path / "staff.csv")
