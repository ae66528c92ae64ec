import networkx as nx
import numpy as np

from tests.tie_table import oracle
from tiewise.tie_table.egos import Arcs, gather
from tiewise.tie_table.overlap import Hosts

WINDOWS = 18


def test_short_and_long_lists_against_networkx():
    """Lists are scanned or hashed by length, and bits are counted in runs of masks."""
    random = np.random.default_rng(0)
    graph = nx.barabasi_albert_graph(700, 3, seed=0)
    graph.add_edges_from((hub, person) for hub in (698, 699) for person in range(hub))
    edges = np.array(graph.edges)
    active = random.random((len(edges), WINDOWS)) < 0.6
    active[:, 0] = True
    masks = np.packbits(np.pad(active, [(0, 0), (0, 14)]), axis=1, bitorder="little").view("<u2")

    keys, size = edges * -(2**40), 2 * len(edges)
    no_calls = np.ones(size, np.int32), np.zeros(size, np.int32), np.zeros(0, np.uint8)
    arcs = Arcs(keys.ravel(), keys[:, ::-1].ravel(), masks.repeat(2, 0), np.ones(size), *no_calls)
    egos, _ = gather(arcs, None, None)
    hosts = Hosts(egos, np.zeros(0, np.int64), np.ones(WINDOWS, bool), keep_series=True)
    checked = [*random.choice(len(edges), 150), np.flatnonzero((edges >= 698).all(axis=1))[0]]
    found = hosts.overlaps(egos, *(hosts.rows_of(keys[checked, end]) for end in (0, 1)))

    assert found.common_neighbours[-1] == 698
    np.testing.assert_allclose(found.overlap, [oracle.overlap(graph, *e) for e in edges[checked]])
    for window in range(WINDOWS):
        snapshot = nx.empty_graph(graph.nodes)
        snapshot.add_edges_from(edges[active[:, window]])
        expected = [oracle.overlap(snapshot, *edge) for edge in edges[checked]]
        np.testing.assert_allclose(found.overlap_series[:, window], expected)
