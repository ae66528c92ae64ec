"""How overlap changes with the number of contacts, with noise that allows for shared people."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FEWEST_TIES = 20
"""In a band of contacts, or on either side of a comparison."""
_FEWEST_TESTED = 100
"""Ties that could have a common neighbour. The baseline has 35 terms to fit to them."""


class Contrast(NamedTuple):
    """The mean overlap of the quietest and the busiest ties: about a quarter of all, each."""

    quiet_up_to: int
    busy_from: int
    quiet: float
    busy: float
    quiet_by_chance: float
    busy_by_chance: float
    """The same means of the overlap that the two people's degrees and activity predict."""
    z: float
    """How far contacts and overlap go together beyond that, over all ties, in standard errors."""

    @property
    def beyond_chance(self) -> bool:
        gap_by_chance = self.busy_by_chance - self.quiet_by_chance
        return bool(self.z > 2 and self.busy - self.quiet > max(gap_by_chance, 0))


def contrast(ties: pd.DataFrame) -> Contrast | None:
    """Busy people have busy ties and many neighbours, so a plain contrast says yes to noise.

    The test is the generalised covariance measure (Shah and Peters 2020): the covariance of what
    a baseline leaves of overlap with what it leaves of the rank of contacts. An error in the
    baseline biases it only by the product of the two errors.
    """
    contacts, overlap = ties["contacts"].to_numpy(), ties["overlap"].to_numpy()
    low, high = map(int, np.quantile(contacts, [0.25, 0.75], method="lower"))
    high = max(high, low + 1)
    quiet, busy = contacts <= low, contacts >= high
    can_overlap = (ties[["degree_a", "degree_b"]].min(axis=1) > 1).to_numpy()
    if min(quiet.sum(), busy.sum()) < FEWEST_TIES or can_overlap.sum() < _FEWEST_TESTED:
        return None
    tested = ties[can_overlap]
    terms = _baseline_terms(tested)
    observed = np.column_stack([tested["overlap"], tested["contacts"].rank(pct=True)])
    fitted = terms @ np.linalg.lstsq(terms, observed, rcond=1e-8)[0]
    # Rounding turns what an exact fit leaves into a true 0.
    products = (observed - fitted).round(10).prod(axis=1)
    error = _noise(tested, products - products.mean()) / 2
    z = products.sum() / error * np.sqrt(1 - terms.shape[1] / len(terms)) if error else 0.0
    expected = np.zeros(len(ties))
    expected[can_overlap] = fitted[:, 0]
    means = (float(values[side].mean()) for values in (overlap, expected) for side in (quiet, busy))
    return Contrast._make([low, high, *means, float(z)])


def _baseline_terms(ties: pd.DataFrame) -> NDArray[np.float64]:
    """A cubic in the logarithms of each person's other ties and their events on each of those.

    The tie's own events are left out, or the baseline would know the answer.
    """
    others = ties[["degree_a", "degree_b"]].to_numpy(float) - 1
    events = ties[["events_a", "events_b"]].to_numpy(float) - ties[["contacts"]].to_numpy()
    smaller_first = np.lexsort((events, others))
    traits = np.log([np.take_along_axis(x, smaller_first, 1) for x in (others, events / others)])
    traits = np.hstack(list(traits))
    traits = (traits - traits.mean(axis=0)) / np.maximum(traits.std(axis=0), 1e-6)
    powers = (p for n in range(4) for p in combinations_with_replacement(range(4), n))
    return np.column_stack([traits[:, list(power)].prod(axis=1) for power in powers])


def by_contacts(ties: pd.DataFrame, values: NDArray[np.float64]) -> pd.DataFrame:
    """The `mean` of `values` and its `noise`, in bands of contacts that double in width."""
    contacts = ties["contacts"].to_numpy()
    bands = _merge_small(np.ceil(np.log2(contacts)).astype(np.int64))
    rows = []
    for band in np.unique(bands):
        members = bands == band
        noise = _noise(ties, _influence(values, members))
        rows.append((np.median(contacts[members]), values[members].mean(), noise))
    return pd.DataFrame(rows, columns=["contacts", "mean", "noise"])


def _merge_small(bands: NDArray[np.int64]) -> NDArray[np.int64]:
    """A band with too few ties joins the next lower one, and the lowest the next higher."""
    merged = bands.copy()
    for band in range(bands.max(), 0, -1):
        if np.count_nonzero(merged == band) < FEWEST_TIES:
            merged[merged == band] -= 1
    if np.count_nonzero(merged == 0) < FEWEST_TIES and merged.any():
        merged[merged == 0] = merged[merged > 0].min()
    return merged


def _influence(values: NDArray[np.float64], members: NDArray[np.bool_]) -> NDArray[np.float64]:
    """What each tie adds to the error of the members' mean."""
    return np.where(members, values - values[members].mean(), 0) / np.count_nonzero(members)


def _noise(ties: pd.DataFrame, influence: NDArray[np.float64]) -> float:
    """Two standard errors, where any two ties with a person in common may be correlated.

    Summing by person covers those pairs, and counts each tie with itself twice. The estimate can
    fall below that for independent ties by chance, so that is its floor.
    """
    by_person = np.bincount(np.append(ties["a"], ties["b"]), np.tile(influence, 2))
    independent = np.square(influence).sum()
    return float(2 * np.sqrt(max(np.square(by_person).sum() - independent, independent)))
