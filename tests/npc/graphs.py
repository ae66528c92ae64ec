"""Small graphs for the tests, and NPC on them without Spark."""

import numpy as np
import pandas as pd

from tiewise.npc.egonets import Edges, Egonets, Graphs
from tiewise.npc.nulls import cosine_draws, jaccard_draws, standing, tally


def graphs_of(periods):
    """`periods` holds, for each period, its weights by pair of people."""
    rows = [(*pair, p, w) for p, weights in enumerate(periods) for pair, w in weights.items()]
    a, b, period, weight = map(np.array, zip(*rows, strict=True))
    return Graphs.of(Edges(a, b, period, weight.astype(float)), len(periods))


def egonets_of(periods, consecutive=False):
    graphs = graphs_of(periods)
    egonets = Egonets(graphs, consecutive)
    index = pd.MultiIndex.from_arrays(
        [
            graphs.people[egonets.person[egonets.first]],
            egonets.period[egonets.first],
            egonets.period[egonets.second],
        ],
        names=["node", "period_a", "period_b"],
    )
    return egonets, index


def npc(periods, draws=200, seed=0, consecutive=False):
    egonets, index = egonets_of(periods, consecutive)
    table = {"jaccard": egonets.jaccard(), "cosine": egonets.cosine(egonets.weights)}
    for name, null in {"jaccard": jaccard_draws, "cosine": cosine_draws}.items():
        sums = tally(table[name], null(egonets, seed, range(draws)))
        found = standing(table[name], sums, draws)
        table |= {f"{field}_{name}": values for field, values in found._asdict().items()}
    return pd.DataFrame(table, index)


def random_weights(random, people, density):
    a, b = np.nonzero(np.triu(random.random((people, people)) < density, 1))
    return dict(zip(zip(a, b, strict=True), random.lognormal(size=len(a)), strict=True))


def ws16_weights(folder):
    """Each break's time in contact by pair, worked out in pandas."""
    snapshots = pd.read_csv(folder / "tij_WS16.dat.gz", sep="\t", names=["t", "i", "j"])
    pairs = snapshots[["i", "j"]]
    snapshots = snapshots.assign(i=pairs.min(axis=1), j=pairs.max(axis=1)).drop_duplicates()
    snapshots = snapshots.sort_values(["i", "j", "t"])
    contact = (snapshots.groupby(["i", "j"])["t"].diff() != 20).cumsum()
    kept = snapshots[contact.map(contact.value_counts()) > 1]
    return [
        (kept[kept["t"].between(start, end, "left")].groupby(["i", "j"]).size() * 20).to_dict()
        for start, end in pd.read_csv(folder / "breaks.csv").to_numpy()
    ]
