"""Small made-up samples whose structure is known."""

import numpy as np

from tiewise.prediction.activity import PERSON_COLUMNS
from tiewise.prediction.sample import TrainingSample
from tiewise.tie_table.provenance import Provenance

DAY = 86_400
MONTH = Provenance(
    start=0,
    end=30 * DAY,
    timezone="UTC",
    dated=True,
    directed=True,
    burst_gap=26 * 3600,
    weekly_groups=(1, 2) * 84,
)


def planted(ties=1500, seed=0, weekly=0):
    """`signal` is close to the target, `contacts` less so, `noise` not at all; `peak` is bent."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=ties)
    predictors = {
        "contacts": 1.0 + rng.poisson(np.exp(1 + 0.4 * hidden + 0.6 * rng.normal(size=ties))),
        "signal": hidden + 0.4 * rng.normal(size=ties),
        "peak": np.where(
            rng.random(ties) < 0.2, np.nan, rng.normal(size=ties) * np.exp(hidden / 2)
        ),
        "noise": rng.normal(size=ties),
    }
    shares = {f"week_{group + 1:02}": rng.binomial(4, 0.2, ties) / 4 for group in range(weekly)}
    overlap = np.maximum(hidden + 0.3 * rng.normal(size=ties) + 0.5, 0) / 5
    static = overlap + 0.01 * rng.random(ties) * (overlap > 0)
    folds, people = rng.integers(3, size=ties), rng.integers(ties, size=(2, ties))
    context = {f"degree_{end}": 2.0 + rng.poisson(6, ties) for end in "ab"}
    context |= {f"events_{end}": predictors["contacts"] + rng.poisson(40, ties) for end in "ab"}
    return TrainingSample(
        predictors | shares,
        {"dynamic_overlap": overlap, "overlap": static},
        folds,
        people,
        weekly=tuple(shares),
        context=context,
    )


def random_graph(seed, people=300, events=6000):
    """People of unequal activity call each other at random.

    `busy` is how active the two people are, in noise. It predicts overlap, through degree alone.
    """
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(size=people)
    calls = np.sort(rng.choice(people, (2, events), p=weights / weights.sum()), axis=0)
    calls = calls[:, calls[0] != calls[1]]
    (a, b), contacts = np.unique(calls, axis=1, return_counts=True)
    adjacent = np.zeros((people, people))
    adjacent[a, b] = adjacent[b, a] = 1
    degree, common = adjacent.sum(axis=0), (adjacent @ adjacent)[a, b]
    activity = np.bincount(calls.ravel()).astype(float)
    busy = np.minimum(activity[a], activity[b]) * rng.lognormal(0, 0.2, len(a))
    return TrainingSample(
        {"contacts": contacts.astype(float), "busy": busy, "noise": rng.normal(size=len(a))},
        {"overlap": common / np.maximum(degree[a] + degree[b] - 2 - common, 1)},
        rng.integers(3, size=len(a)),
        np.stack([a, b]),
        context=dict(
            zip(PERSON_COLUMNS, [degree[a], degree[b], activity[a], activity[b]], strict=True)
        ),
    )
