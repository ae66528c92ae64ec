"""Group the week's hours by how the ties' shares of them move together."""

from itertools import groupby

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from tiewise.clock import WEEK_HOURS
from tiewise.kernels.arrays import Floats, Ints

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_CANDIDATES = [(method, pull) for method in ("ward", "average") for pull in (6.0, 2.0, 18.0)]
"""A linkage, and the pull between nearby hours in standard errors. The first is the default."""


def learn_groups(shares: sparse.csr_array, groups: int, overlap: Floats | None = None) -> Ints:
    """Each hour's group from 0, given a row of 168 shares for each tie.

    Nearby hours are pulled together by a few standard errors of a correlation, which steadies
    small samples and fades in large ones. Given each tie's `overlap` (NaN where it must not be
    consulted), the candidate whose shares explain most of it wins.
    """
    correlations = _correlations(shares)
    noise = 1 / np.sqrt(max(shares.shape[0], 1))
    candidates = (
        _cluster(correlations + pull * noise * _nearness(), groups, method)
        for method, pull in _CANDIDATES
    )
    if overlap is None:
        return next(candidates)
    known = np.flatnonzero(~np.isnan(overlap))
    return min(candidates, key=lambda found: _unexplained(shares[known], found, overlap[known]))


def overlap_correlations(shares: sparse.csr_array, grouping: Ints, overlap: Floats) -> Floats:
    """For each group, the Pearson correlation of its share with overlap; NaN if undefined."""
    grouped = _by_group(shares, grouping)
    varies = (np.ptp(grouped, axis=0) > 1e-12) & (np.ptp(overlap) > 0)
    grouped, overlap = grouped - grouped.mean(axis=0), overlap - overlap.mean()
    scale = np.linalg.norm(grouped, axis=0) * np.linalg.norm(overlap)
    correlations: Floats = overlap @ grouped / np.where(varies, scale, np.nan)
    return correlations


def label(hours: Ints) -> str:
    """Hours of the week in words, such as `Mon–Fri 08–10, Sat 09–12`."""
    days_with: dict[tuple[int, int], list[int]] = {}
    for day in range(7):
        for run in _runs([int(hour % 24) for hour in hours if hour // 24 == day]):
            days_with.setdefault(run, []).append(day)
    parts = [
        (_DAYS[first] if first == last else f"{_DAYS[first]}–{_DAYS[last]}")
        + f" {opens:02}–{closes + 1:02}"
        for (opens, closes), days in days_with.items()
        for first, last in _runs(days)
    ]
    return ", ".join(parts)


def _runs(numbers: list[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    runs = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]


def _correlations(shares: sparse.csr_array) -> Floats:
    ties = max(shares.shape[0], 1)
    mean = shares.sum(axis=0) / ties
    covariance = (shares.T @ shares).toarray() / ties - np.outer(mean, mean)
    variance = np.diag(covariance)
    std = np.sqrt(np.where(variance > 1e-15, variance, np.inf))
    correlations: Floats = covariance / np.outer(std, std)
    return correlations


def _nearness() -> Floats:
    """High for hours that are close, and for like times on two weekdays or two weekend days."""
    hour = np.arange(WEEK_HOURS)

    def apart(cycle: int) -> Ints:
        ahead = np.subtract.outer(hour, hour) % cycle
        distance: Ints = np.minimum(ahead, cycle - ahead)
        return distance

    is_weekend = hour >= 5 * 24
    like_days = np.where(np.equal.outer(is_weekend, is_weekend), 0.7, 0.2)
    nearness: Floats = np.maximum(
        np.exp(-apart(WEEK_HOURS) / 2), like_days * np.exp(-apart(24) / 2)
    )
    return nearness


def _cluster(similarity: Floats, groups: int, method: str) -> Ints:
    np.fill_diagonal(similarity, 0)
    distance = np.sqrt(max(similarity.max(), 1) - squareform(similarity, checks=False))
    grouping = cut_tree(linkage(distance, method), groups).ravel()
    # A linkage never undoes an early merge, so hours then move to the group they are most like.
    for hour in np.tile(np.arange(WEEK_HOURS), 3):
        others = np.bincount(np.delete(grouping, hour), minlength=groups)
        if others.all():
            grouping[hour] = np.argmax(np.bincount(grouping, similarity[hour]) / others)
    _, first_hours = np.unique(grouping, return_index=True)
    in_order: Ints = np.argsort(np.argsort(first_hours))[grouping]
    return in_order


def _by_group(shares: sparse.csr_array, grouping: Ints) -> Floats:
    grouped: Floats = shares @ np.eye(grouping.max() + 1)[grouping]
    return grouped


def _unexplained(shares: sparse.csr_array, grouping: Ints, overlap: Floats) -> float:
    # The shares sum to 1, so they hold the intercept.
    grouped = _by_group(shares, grouping)
    weights = np.linalg.lstsq(grouped.T @ grouped, grouped.T @ overlap)[0]
    return round(float(np.mean((overlap - grouped @ weights) ** 2)), 14)
