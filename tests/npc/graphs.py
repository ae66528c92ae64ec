"""Graphs for the tests."""

import numpy as np
import pandas as pd

from tiewise.npc.nulls.graphs import Edges, Graphs, Roster, WholeEgonets
from tiewise.npc.population import UNASSIGNED


def edge_frame(periods):
    """`periods` holds, for each period, its weights by pair of people."""
    rows = [(*pair, p, w) for p, weights in enumerate(periods) for pair, w in weights.items()]
    return pd.DataFrame(rows, columns=["a", "b", "period", "weight"])


def whole_graphs(edges):
    """What a task that rewires holds, with everyone in one block."""
    people = np.union1d(edges["a"], edges["b"])
    roster = Roster(people, np.full(len(people), UNASSIGNED))
    graphs = Graphs.of(
        Edges(*(edges[name].to_numpy() for name in Edges._fields)),
        roster,
        edges["period"].max() + 1,
    )
    return graphs, WholeEgonets(graphs, consecutive=False)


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


def random_periods(random, activity, events, periods, hubs=()):
    """Events between people drawn by `activity`. Hub h is also met by a share `hubs[h]` of them."""
    people, frames = len(activity), []
    for period in range(periods):
        ends = [random.choice(people, (2, events), p=activity / np.sum(activity))]
        for hub, reach in enumerate(hubs):
            callers = np.flatnonzero(random.random(people) < reach)
            ends.append([callers, np.full_like(callers, people + hub)])
        a, b = np.sort(np.hstack(ends), axis=0)
        frames.append(pd.DataFrame({"a": a, "b": b, "period": period})[a != b].drop_duplicates())
    edges = pd.concat(frames, ignore_index=True)
    return edges.assign(weight=np.ceil(random.lognormal(2, 1, len(edges))))


def planted_types(random, people=300, degree=32, periods=8, each=10):
    """Loyal people, avoiders and switchers, `each` of them, and then people who mix at random.

    The loyal keep four fifths of their partners. Avoiders never meet anyone twice. Switchers
    are loyal for half of the periods, and then mix at random.
    """
    planted, rows = 3 * each, []
    others = np.arange(planted, people)
    for person in range(planted):
        order, kept = random.permutation(others), 4 * degree // 5
        for period in range(periods):
            partners = random.choice(others, degree, replace=False)
            if each <= person < 2 * each:
                partners = order[period * degree : (period + 1) * degree]
            elif person < each or period < periods // 2:
                partners = [*order[:kept], *random.choice(order[kept:], degree - kept, False)]
            rows += [(person, partner, period, 1.0) for partner in partners]
    activity = np.arange(people) >= planted
    mixing = random_periods(random, activity, len(others) * degree // 2, periods)
    return pd.concat([pd.DataFrame(rows, columns=mixing.columns), mixing])


def shuffled_within(random, edges, block):
    """Permute the `b` of edges among those whose two people are of the same blocks."""
    classes = [edges["a"].map(block), edges["b"].map(block)]
    shuffled = edges.assign(b=edges.groupby(classes)["b"].transform(random.permutation))
    ends = np.sort(shuffled[["a", "b"]], axis=1)
    shuffled = shuffled.assign(a=ends[:, 0], b=ends[:, 1])[ends[:, 0] != ends[:, 1]]
    return shuffled.groupby(["a", "b", "period"], as_index=False)["weight"].sum()
