"""With the real jar."""

import shutil

import networkx as nx
import pandas as pd
import pytest
from pyspark import StorageLevel

import tiewise
from tests.graph import plain
from tiewise.graph import components, percolation, removal

pytestmark = pytest.mark.cluster


def assert_triangles_match(ties):
    """A person's triangles are half the common neighbours on their ties."""
    graph = tiewise.to_graphframe(ties)
    counted = graph.triangleCount(StorageLevel.MEMORY_AND_DISK).toPandas().set_index("id")["count"]
    edges = graph.edges.toPandas()
    ends = pd.concat([edges.set_index(end).common_neighbours for end in ("src", "dst")])
    assert counted.sum() > 0
    assert (2 * counted).to_dict() == ends.groupby(level=0).sum().to_dict()


def test_collegemsg_agrees_with_networkx_and_graphframes(cli, spark, shared_data, tmp_path):
    messages = shared_data / "data/collegemsg/CollegeMsg.txt.gz"
    assert cli("ties", messages, "--format", "snap", "--out", tmp_path).code == 0
    assert cli("bridges", tmp_path).code == 0
    ties = spark.read.parquet(str(tmp_path / "ties"))
    assert ties.count() == 13_838
    pd.testing.assert_frame_equal(
        plain.observed(pd.read_parquet(tmp_path / "percolation")), plain.percolation(ties)
    )
    assert_triangles_match(ties)


def test_a_graph_too_large_for_one_search(spark, reference, monkeypatch):
    monkeypatch.setattr(removal, "TIES_PER_BUCKET", 1000)
    monkeypatch.setattr(components, "LINKS_PER_CORE", 2000)
    monkeypatch.setattr(percolation, "MOST_TIES_IN_ONE_TASK", 0)
    monkeypatch.setattr(percolation, "_MOST_PERMUTATIONS", 1)
    ties = spark.read.parquet(str(reference / "ties"))
    settings = spark.sql("SET").collect()
    found = tiewise.bridges(ties, by="iet_mean", removal_steps=3, seed=5)
    pd.testing.assert_frame_equal(plain.observed(found), plain.percolation(ties, "iet_mean", 3, 5))
    assert spark.sql("SET").collect() == settings


def test_triangles_and_both_directions(spark):
    club = nx.karate_club_graph()
    events = pd.DataFrame(list(club.edges), columns=["source", "target"]).assign(time=range(78))
    ties = tiewise.ties(tiewise.read_events(spark, events))
    assert_triangles_match(ties)
    edges = tiewise.to_graphframe(ties, both_directions=True).edges.toPandas()
    assert edges.groupby("src").size().to_dict() == dict(club.degree)
    assert list(edges.degree_a) == [club.degree[person] for person in edges.src]


def test_bridges_by_strength(cli, spark, reference, tmp_path):
    copy = shutil.copytree(reference, tmp_path / "copy")
    outcome = cli("bridges", copy, "--by", "strength", "--removal-steps", 2, "--overwrite")
    assert "no independent test" in outcome.out
    expected = plain.percolation(spark.read.parquet(str(copy / "strength")), "strength", 2)
    pd.testing.assert_frame_equal(plain.observed(pd.read_parquet(copy / "percolation")), expected)
