"""Exported tables hold what the results do, and ids stay text."""

import csv

import networkx
import pandas as pd
import pyarrow as pa
import pytest

from tests.prediction.samples import MONTH
from tiewise.export import scores
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary

IDS = ["=1+1", "<b>", '"a", &\nb', "+34600", "@x", "'-x", "007", "李"]
GUARDED = ["'=1+1", "<b>", '"a", &\nb', "+34600", "'@x", "''-x", "007", "李"]
TIES = pa.table(
    {
        "node_a": IDS,
        "node_b": ["z"] * 8,
        "contacts": range(8),
        "burstiness": [-1 / 3, None, *[0.1] * 6],
        "overlap_series": [[0.5, None], None, *[[0.25, 1.0]] * 6],
    }
)
STRENGTH = pa.table(
    {"node_a": IDS[:0:-1], "node_b": ["z"] * 7, "strength": [n / 8 for n in range(7, 0, -1)]}
)


def publish(location, job, name, table, **options):
    def build(staging):
        staging.write(name, table)
        return Summary([], {"provenance": MONTH.model_dump()})

    folder = ResultsFolder(str(location))
    with folder.writing():
        folder.produce(job, build, outputs=[name], **options)


@pytest.fixture
def results(tmp_path):
    publish(tmp_path / "out", "ties", "ties", TIES)
    publish(tmp_path / "out", "score", "strength", STRENGTH, sources=["ties"])
    return tmp_path / "out"


def test_csv_guards_formulas_and_keeps_numbers(cli, results, tmp_path):
    outcome = cli("export", results, "ties", tmp_path / "ties.csv")
    assert "Wrote 8 rows" in outcome.out and "3 cells" in outcome.out
    with (tmp_path / "ties.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == [*TIES.column_names, "strength"]
    assert [row[0] for row in rows] == GUARDED
    assert rows[0][2:] == ["0", repr(-1 / 3), "[0.5,null]", ""]
    assert rows[1][2:] == ["1", "", "", "0.125"]


def test_verbatim_compressed_and_piped(cli, results, tmp_path):
    file = tmp_path / "ties.tsv.gz"
    cli("export", results, "ties", file, "--verbatim")
    assert pd.read_csv(file, sep="\t", dtype=str).node_a.tolist() == IDS
    assert cli("export", results, "strength", "-").out.startswith(
        '"node_a","node_b","strength"\n"李"'
    )


def test_graphml_round_trip(cli, results, tmp_path):
    assert cli("export", results, "ties", tmp_path / "ties.graphml").code == 0
    graph = networkx.read_graphml(tmp_path / "ties.graphml")
    assert set(graph) == {*IDS, "z"} and not graph.is_directed()
    assert graph.edges["=1+1", "z"] == {"contacts": 0, "burstiness": -1 / 3}
    assert graph.edges["<b>", "z"] == {"contacts": 1, "strength": 1 / 8}


def test_each_tie_gets_its_own_strength_through_many_partitions(
    cli, results, tmp_path, monkeypatch
):
    monkeypatch.setattr(scores, "_PARTITION_TIES", 2)
    cli("export", results, "ties", tmp_path / "ties.csv")
    assert pd.read_csv(tmp_path / "ties.csv").strength[1:].tolist() == [n / 8 for n in range(1, 8)]


def test_graphml_nodes_have_the_columns_and_attributes_of_people(cli, results, tmp_path):
    people = pa.table({"node": ["z", "<b>", "absent"], "degree": [8, 1, 0]})
    publish(results, "score", "people", people, fingerprint="other", overwrite=True)
    (tmp_path / "who.csv").write_text("id,class,degree\nz,<1 & 2>,PhD\n007,,BA\n")
    command = ["export", results, "ties", tmp_path / "g.graphml", "--overwrite"]
    assert cli(*command, "--attributes", tmp_path / "who.csv").code == 0
    nodes = networkx.read_graphml(tmp_path / "g.graphml").nodes
    assert nodes["z"] == {"degree": 8, "class": "<1 & 2>", "attributes_degree": "PhD"}
    assert nodes["007"] == {"attributes_degree": "BA"} and nodes["@x"] == {}
    (tmp_path / "who.csv").write_text("id,class\nnobody,1\n")
    assert "none of its ids" in cli(*command, "--attributes", tmp_path / "who.csv").err


def test_refusals_leave_files_alone(cli, results, tmp_path):
    mine = tmp_path / "mine.csv"
    mine.write_text("mine")
    publish(results, "persistence", "egos", pa.table({"node": [1]}))
    for table, file, message in [
        ("ties", mine, "--overwrite"),
        ("tie", tmp_path / "a.csv", "Did you mean ties"),
        ("ties", tmp_path / "a.xlsx", ".csv, .tsv or .graphml"),
        ("egos", tmp_path / "a.graphml", "not ties"),
        ("ties", results / "ties/a.csv", "is a table"),
        ("ties", mine / "a.csv", "Cannot write"),
    ]:
        outcome = cli("export", results, table, file)
        assert outcome.code == 2 and message in outcome.err
    assert {path.name for path in tmp_path.iterdir()} == {"out", "mine.csv"}
    assert mine.read_text() == "mine"
    assert cli("export", results, "ties", mine, "--overwrite").code == 0


def test_table_from_replaced_ties_is_not_exported(cli, results, tmp_path):
    publish(results, "ties", "ties", TIES[:2], fingerprint="other", overwrite=True)
    assert "no current table strength" in cli("export", results, "strength", "-").err
