"""NetworkX stands in for GraphFrames' search. tests/cluster has the jar."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiewise
from tests.graph import plain
from tiewise.errors import InputError
from tiewise.graph import components, jar, percolation, removal
from tiewise.graph.forest import spanning_forest
from tiewise.graph.matching import permuted, strata
from tiewise.graph.settings import BridgeSettings
from tiewise.graph.summary import describe


@pytest.fixture
def stand_in(monkeypatch):
    """The number of vertices in each search."""
    searches = []

    def search(vertices, edges):
        graph = nx.Graph(list(map(tuple, edges.collect())))
        sizes = dict(vertices.collect())
        graph.add_nodes_from(sizes)
        searches.append(len(sizes))
        rows = [(v, sizes[v], max(part)) for part in nx.connected_components(graph) for v in part]
        return vertices.sparkSession.createDataFrame(rows, "id long, size long, component long")

    monkeypatch.setattr(components, "connected_components", search)
    monkeypatch.setattr(jar, "is_present", lambda spark: True)
    return searches


def groups(a, b):
    return {frozenset(part) for part in nx.connected_components(nx.Graph(zip(a, b, strict=True)))}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(10, 25), st.integers(0, 4)), min_size=1))
def test_the_forest_has_the_same_components_at_every_step(ties):
    a, b, last = map(np.array, zip(*ties, strict=True))
    src, dst, kept_to, *_ = spanning_forest(np.array([a, b]), last, 26)
    assert nx.is_forest(nx.MultiGraph(zip(src, dst, strict=True)))
    for step in range(5):
        present, linked = last >= step, kept_to >= step
        assert groups(src[linked], dst[linked]) == groups(a[present], b[present])


def test_a_weak_tie_between_two_triangles_is_a_bridge(engine):
    ties = engine.spark.createDataFrame(
        [(1, 2, 7), (1, 3, 6), (2, 3, 5), (4, 5, 4), (4, 6, 3), (5, 6, 2), (3, 4, 1)],
        "node_a long, node_b long, contacts long",
    )
    found = percolation.percolate(engine, ties, BridgeSettings(removal_steps=7))
    table = found.table
    weak, strong = (table[table.order == order] for order in ("weakest_first", "strongest_first"))
    assert list(weak.largest_component) == [6, 3, 3, 3, 3, 3, 2, 1]
    assert list(weak.components) == [1, 2, 2, 3, 4, 4, 5, 6]
    assert list(weak.susceptibility * 6) == [0, 9, 9, 5, 3, 3, 4, 5]
    assert list(strong.largest_component) == [6, 6, 5, 4, 4, 2, 2, 1]
    facts = describe(found, "contacts").facts
    assert (facts["ties"], facts["people"]) == (7, 6)
    assert facts["halved_at"]["weakest_first"] == 1 / 7
    assert facts["mean_largest_share"]["weakest_first"] == pytest.approx(20.5 / 42)


def test_many_buckets_and_searches_agree_with_networkx(engine, stand_in, monkeypatch):
    monkeypatch.setattr(removal, "TIES_PER_BUCKET", 70)
    monkeypatch.setattr(components, "LINKS_PER_CORE", 200)
    monkeypatch.setattr(percolation, "_MOST_PERMUTATIONS", 1)
    weights = np.random.default_rng(0).choice([np.nan, 1, 2, 3], 200).tolist()
    edges = nx.gnm_random_graph(150, 200, seed=0).edges
    rows = [(f"p{a}", f"p{b}", weight) for (a, b), weight in zip(edges, weights, strict=True)]
    ties = engine.spark.createDataFrame(rows, "node_a string, node_b string, mine double")
    settings = BridgeSettings(by="mine", removal_steps=4, seed=3)
    table = percolation.percolate(engine, ties, settings).table
    pd.testing.assert_frame_equal(plain.observed(table), plain.percolation(ties, "mine", 4, 3))
    assert not stand_in

    monkeypatch.setattr(percolation, "MOST_TIES_IN_ONE_TASK", 199)
    searched = percolation.percolate(engine, ties.repartition(3), settings).table
    pd.testing.assert_frame_equal(searched, table)
    assert len(stand_in) > 1


@pytest.mark.parametrize("steps", [1, 9])
def test_one_step_and_more_steps_than_ties_agree_with_networkx(engine, monkeypatch, steps):
    monkeypatch.setattr(percolation, "_MOST_PERMUTATIONS", 1)
    rows = [(1, 2, 2.0), (2, 3, None), (3, 4, 2.0), (1, 4, -1.0)]
    ties = engine.spark.createDataFrame(rows, "node_a long, node_b long, contacts double")
    table = percolation.percolate(engine, ties, BridgeSettings(removal_steps=steps)).table
    pd.testing.assert_frame_equal(
        plain.observed(table), plain.percolation(ties, "contacts", steps, 0)
    )


def verdict(engine, pairs):
    events = pd.DataFrame(np.sort(pairs), columns=["node_a", "node_b"]).query("node_a != node_b")
    ties = engine.spark.createDataFrame(events.value_counts().reset_index(name="contacts"))
    return describe(percolation.percolate(engine, ties, BridgeSettings()), "contacts").facts


def test_the_weak_ties_of_quiet_people_are_no_bridges(engine):
    random = np.random.default_rng(0)
    activity = random.lognormal(0, 1.5, 500)
    facts = verdict(engine, random.choice(500, (10_000, 2), p=activity / activity.sum()))
    means = facts["mean_largest_share"]
    assert means["weakest_first"] < min(means["random"], means["strongest_first"]) - 0.03
    assert not facts["weak_ties_bridge"]


def test_weak_ties_between_households_are_bridges(engine):
    random = np.random.default_rng(0)
    households = np.arange(300).reshape(-1, 6)[:, np.transpose(np.triu_indices(6, 1))]
    at_home = np.repeat(households.reshape(-1, 2), random.integers(2, 12, 750), axis=0)
    facts = verdict(engine, np.vstack([at_home, random.integers(0, 300, (200, 2))]))
    assert facts["weak_ties_bridge"]


def test_a_permutation_stays_among_ties_whose_people_are_alike():
    random = np.random.default_rng(0)
    # Four kinds of tie, whose two ends come in either order.
    kind = random.permutation(np.repeat(np.arange(4), 16))
    degrees = np.column_stack([1 + kind % 2, np.full(64, 9)])
    weights = np.column_stack([1.0 + kind // 2, np.full(64, 5)])
    degrees[::2], weights[::2] = degrees[::2, ::-1], weights[::2, ::-1]
    moved = permuted(np.arange(64), strata(degrees, weights), random)
    assert sorted(moved) == list(range(64)) != list(moved)
    assert (kind[moved] == kind).all()


@pytest.mark.parametrize(
    ("by", "message"),
    [("contact", "Did you mean contacts"), ("node_a", "not hold numbers"), ("contacts", "empty")],
)
def test_a_table_that_cannot_be_ordered_is_refused(engine, by, message):
    ties = engine.spark.createDataFrame([], "node_a string, node_b string, contacts long")
    with pytest.raises(InputError, match=message):
        percolation.percolate(engine, ties, BridgeSettings(by=by))


@pytest.mark.parametrize("function", ["bridges", "to_graphframe"])
def test_without_the_jar_the_message_says_how_to_get_it(spark, function, monkeypatch):
    monkeypatch.setattr(percolation, "MOST_TIES_IN_ONE_TASK", 1)
    assert not jar.is_present(spark)
    with pytest.raises(InputError, match=r"--packages io\.graphframes:graphframes-spark\d_2\.1"):
        getattr(tiewise, function)(spark.range(2).selectExpr("id node_a", "9 node_b", "1 contacts"))
