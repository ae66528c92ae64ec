"""How overlap changes with the number of contacts, with noise that allows for shared people."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FEWEST_TIES = 20
"""In a band of contacts, or on either side of a comparison."""


class Contrast(NamedTuple):
    """The mean overlap of the quietest and the busiest ties: about a quarter of all, each."""

    quiet_up_to: int
    busy_from: int
    quiet: float
    busy: float
    noise: float
    """Two standard errors of the difference."""


def contrast(ties: pd.DataFrame) -> Contrast | None:
    contacts, overlap = ties["contacts"].to_numpy(), ties["overlap"].to_numpy()
    low, high = map(int, np.quantile(contacts, [0.25, 0.75], method="lower"))
    high = max(high, low + 1)
    quiet, busy = contacts <= low, contacts >= high
    if min(quiet.sum(), busy.sum()) < FEWEST_TIES:
        return None
    noise = _noise(ties, _influence(overlap, busy) - _influence(overlap, quiet))
    return Contrast(low, high, overlap[quiet].mean(), overlap[busy].mean(), noise)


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
