from collections import Counter
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.npc.graphs import edge_frame, whole_graphs, ws16_weights
from tiewise.npc.nulls.lots import swap_in_lots
from tiewise.npc.nulls.rewiring import common_draws
from tiewise.npc.nulls.swaps import Rewiring
from tiewise.npc.random import shuffle, stream_of


def edges_of(graph):
    """Numbered from 0, with no one isolated."""
    edges = np.array(graph.edges)
    return np.unique(edges, return_inverse=True)[1].reshape(-1, 2).astype(np.int32)


def rewired(edges, draw, colours=None, attempts=10, bipartite=False):
    out = edges.copy()
    if colours:
        swap_in_lots(out, colours, bipartite, attempts, stream_of(0, 0, draw, 0))
    else:
        rewiring = Rewiring(edges, np.array([0, len(edges)]), np.array([bipartite]), attempts)
        rewiring.draw(np.array([stream_of(0, 0, draw, 0)]), out)
    return out


def as_set(edges):
    return frozenset(map(frozenset, np.asarray(edges).tolist()))


def assert_simple_with_same_degrees(after, before):
    assert (after[:, 0] != after[:, 1]).all()
    assert len(as_set(after)) == len(before)
    np.testing.assert_array_equal(np.bincount(after.ravel()), np.bincount(before.ravel()))


@given(
    st.integers(2, 40), st.integers(1, 700), st.sampled_from([None, 1, 2, 5]), st.integers(0, 99)
)
def test_degrees_are_kept_without_loops_or_double_edges(people, size, colours, seed):
    edges = edges_of(nx.gnm_random_graph(people, size, seed))
    assert_simple_with_same_degrees(rewired(edges, seed, colours), edges)


def test_a_large_graph_stays_simple_and_forgets_its_edges():
    edges = edges_of(nx.barabasi_albert_graph(12_000, 4, seed=1))
    after = rewired(edges, 0)
    assert_simple_with_same_degrees(after, edges)
    assert len(as_set(after) & as_set(edges)) < 0.02 * len(edges)


@pytest.mark.parametrize(
    ("degrees", "colours", "attempts"),
    [
        ([3, 3, 2, 2, 1, 1], None, 10),
        ([4, 3, 2, 2, 2, 1], None, 10),
        ([4, 4, 3, 3, 2, 2], None, 10),
        ([3, 3, 2, 2, 1, 1], 1, 10),
        ([3, 3, 2, 2, 1, 1], 2, 60),
    ],
    ids=["matrix", "skewed", "missing edges", "hash set", "lots"],
)
def test_every_graph_of_a_degree_sequence_is_as_likely(degrees, colours, attempts):
    graphs = [
        edges
        for edges in combinations(combinations(range(6), 2), sum(degrees) // 2)
        if np.bincount(np.ravel(edges), minlength=6).tolist() == degrees
    ]
    start = np.array(graphs[0], np.int32)
    draws = range(150 * len(graphs))
    seen = Counter(as_set(rewired(start, draw, colours, attempts)) for draw in draws)
    assert seen.keys() == set(map(as_set, graphs))
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


@pytest.mark.parametrize(
    ("degrees", "colours"),
    [
        ([2, 2, 1, 2, 1, 1, 1], None),
        ([3, 3, 2, 2, 2, 2, 2], None),
        ([2, 2, 1, 2, 1, 1, 1], 1),
        ([2, 2, 1, 2, 1, 1, 1], 2),
    ],
    ids=["matrix", "missing edges", "hash set", "lots"],
)
def test_every_graph_between_two_blocks_is_as_likely(degrees, colours):
    graphs = [
        edges
        for edges in combinations(product(range(3), range(3, 7)), sum(degrees) // 2)
        if np.bincount(np.ravel(edges), minlength=7).tolist() == degrees
    ]
    start, draws = np.array(graphs[0], np.int32), range(100 * len(graphs))
    seen = Counter(as_set(rewired(start, draw, colours, 60, bipartite=True)) for draw in draws)
    assert seen.keys() == set(map(as_set, graphs))
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


@pytest.mark.parametrize("hub_degree", [600, 4000])
def test_lots_forget_as_much_as_a_long_plain_chain(hub_degree):
    graph = nx.planted_partition_graph(100, 60, 0.15, 0, seed=0)
    graph.add_edges_from((6000, other) for other in range(hub_degree))
    edges = edges_of(graph)

    def inside_communities_and_kept(after):
        return np.mean(after[:, 0] // 60 == after[:, 1] // 60), len(as_set(after) & as_set(edges))

    ours = np.array([inside_communities_and_kept(rewired(edges, draw)) for draw in range(6)])
    plain = [inside_communities_and_kept(rewired(edges, draw, 1, 30)) for draw in range(6, 12)]
    assert (stats.ttest_ind(ours, plain).pvalue > 0.001).all()


def test_a_nearly_complete_graph_mixes():
    graph = nx.complete_graph(40)
    missing = [(person, person + 20) for person in range(20)]
    graph.remove_edges_from(missing)
    still_missing = [len(as_set(missing) - as_set(rewired(edges_of(graph), d))) for d in range(100)]
    assert np.mean(still_missing) == pytest.approx(20 / 39, abs=0.25)


@pytest.mark.parametrize("colours", [None, 1, 3])
@pytest.mark.parametrize("graph", [nx.star_graph(9), nx.complete_graph(7), nx.path_graph(2)])
def test_a_graph_with_no_valid_swap_stays(graph, colours):
    assert as_set(rewired(edges_of(graph), 0, colours)) == as_set(graph.edges)


def test_ten_attempts_an_edge_have_mixed_on_ws16(shared_data):
    graphs, draws = whole_graphs(edge_frame(ws16_weights(shared_data / "data/ws16"))), 300

    def null(attempts, seed):
        return np.array(list(common_draws(*graphs, seed, range(draws), attempts)))

    long = null(100, seed=1)

    def bias(short):
        """In standard errors, row by row."""
        variance = (short.var(axis=0) + long.var(axis=0)) / draws
        return (short - long).mean(axis=0)[variance > 0] / np.sqrt(variance[variance > 0])

    mixed = bias(null(10, seed=2))
    assert abs(mixed.mean()) < 0.15
    assert mixed.std() < 1.1
    assert bias(null(1, seed=2)).mean() > 0.5


def test_every_order_of_weights_is_as_likely():
    seen = Counter()
    for draw in range(4800):
        values = np.arange(4.0)
        shuffle(values, stream_of(0, 0, draw, 1))
        seen[tuple(values)] += 1
    assert seen.keys() == set(permutations(range(4)))
    assert stats.chisquare(list(seen.values())).pvalue > 0.01
