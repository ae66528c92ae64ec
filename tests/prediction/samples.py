"""Small made-up samples whose structure is known."""

import numpy as np

from tiewise.prediction.sample import Sample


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
    return Sample(
        predictors | shares,
        {"dynamic_overlap": overlap, "overlap": overlap + 0.01 * rng.random(ties) * (overlap > 0)},
        folds=rng.integers(3, size=ties),
        people=rng.integers(ties, size=(2, ties)),
        weekly=tuple(shares),
    )
