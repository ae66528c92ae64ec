"""NPC as one would write it with igraph's `rewire` and NumPy, for the same number of attempts."""

from itertools import combinations

import igraph
import numpy as np
from scipy import sparse

DENSE_UP_TO_PEOPLE = 1000


def alphas(periods: list[tuple[np.ndarray, np.ndarray]], people: int, draws: int) -> np.ndarray:
    """`periods` holds edges and weights. Alphas are by similarity, pair of periods and person."""
    random = np.random.default_rng(0)
    graphs = [igraph.Graph(people, edges) for edges, _ in periods]

    def matrix(edges, weights):
        if people > DENSE_UP_TO_PEOPLE:
            return sparse.csr_array((weights, (edges[:, 0], edges[:, 1])), (people, people))
        upper = np.zeros((people, people))
        upper[edges[:, 0], edges[:, 1]] = weights
        return upper

    def by_person(upper):
        return upper.sum(axis=0) + upper.sum(axis=1)

    def jaccard(edge_lists):
        joined = [matrix(np.sort(edges, axis=1), np.ones(len(edges))) for edges in edge_lists]
        for (x, size_x), (y, size_y) in combinations(zip(joined, degrees, strict=True), 2):
            shared = by_person(x * y)
            yield np.where(size_x * size_y > 0, shared / (size_x + size_y - shared), np.nan)

    def cosine(weight_lists):
        weighted = [matrix(e, w) for (e, _), w in zip(periods, weight_lists, strict=True)]
        norms = [np.sqrt(by_person(x * x)) for x in weighted]
        for (x, norm_x), (y, norm_y) in combinations(zip(weighted, norms, strict=True), 2):
            yield by_person(x * y) / norm_x / norm_y

    def rewired(graph):
        copy = graph.copy()
        copy.rewire(10 * copy.ecount())
        return np.array(copy.get_edgelist())

    degrees = [np.array(graph.degree()) for graph in graphs]
    with np.errstate(invalid="ignore"):
        observed = np.array([[*jaccard(e for e, _ in periods)], [*cosine(w for _, w in periods)]])
        balance = np.zeros_like(observed)
        for _ in range(draws):
            shuffled = (random.permutation(weights) for _, weights in periods)
            lead = observed - [[*jaccard(map(rewired, graphs))], [*cosine(shuffled)]]
            balance += np.sign(lead) * (np.abs(lead) > 1e-9)
    return balance / draws
