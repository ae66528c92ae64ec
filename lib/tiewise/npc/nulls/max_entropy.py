"""Common partners in graphs with given degrees, worked out without drawing a graph.

People i and j are joined with probability p = x_i x_j / (1 + x_i x_j), the maximum-entropy model
with their expected degrees. People of one degree share an x, so sums run over classes of degrees.
"""

from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Array, Floats, Ints
from tiewise.kernels.jit import kernel, vectorised_kernel

DEGREE_CLASSES = 1024

_EXACT_BELOW = 64
_MOST_SWEEPS = 300
_TOLERANCE = 1e-9
_LARGEST_STEP = 2.0
_LARGEST_X = 1e100
_NEGLIGIBLE = 1e-13


class Layer(NamedTuple):
    """The fitted model of one period's edges from one block of people to another."""

    classes: Ints
    partner_classes: Ints
    """The classes of degrees on each side, ascending."""
    degree: Floats
    """The mean degree of each class of people."""
    variance: Floats
    """The variance that the model gives that degree."""
    p: Floats
    """The probability of an edge, by the class of the person and that of the partner."""


@kernel
def degree_class(degrees: Array) -> Ints:
    """Degrees under 64 are their own class. Above, there are 32 classes to each doubling."""
    classes = np.empty(len(degrees), np.int64)
    for i in range(len(degrees)):
        degree, halvings = np.int64(degrees[i]), 0
        while degree >= _EXACT_BELOW:
            degree, halvings = degree >> 1, halvings + 1
        classes[i] = halvings * (_EXACT_BELOW // 2) + degree
    return classes


def fit_layer(own: Ints, partners: Ints | None) -> Layer:
    """Each side has a row for each class: its number, its people and the sum of their degrees.

    `partners` is None for the edges inside one block.
    """
    both = own if partners is None else np.vstack([own, partners])
    classes, people, degree = both[:, 0], both[:, 1], both[:, 2] / both[:, 1]
    side = np.arange(len(both)) < len(own)
    choices = (
        people - np.eye(len(both)) if partners is None else 1.0 * people * (side != side[:, None])
    )
    others = slice(0 if partners is None else len(own), None)
    x = _fit(degree, choices, degree / np.sqrt(own[:, 2].sum()))
    odds = np.outer(x[: len(own)], x[others])
    p = odds / (1 + odds)
    variance = (choices[: len(own), others] * p * (1 - p)).sum(axis=1)
    return Layer(classes[: len(own)], classes[others], degree[: len(own)], variance, p)


@vectorised_kernel
def _fit(degree: Floats, choices: Floats, x: Floats) -> Floats:
    """Newton's method on each log x in turn. A person of class i may join `choices[i, j]` of j."""
    for _ in range(_MOST_SWEEPS):
        worst = 0.0
        for i in range(len(x)):
            expected = slope = 0.0
            for j in range(len(x)):
                absent = 1 / (1 + x[i] * x[j])
                edges = choices[i, j] * x[i] * x[j] * absent
                expected += edges
                slope += edges * absent
            slope += choices[i, i] * (x[i] / (1 + x[i] * x[i])) ** 2
            error = degree[i] - expected
            worst = max(worst, abs(error) / degree[i])
            if abs(error) > _NEGLIGIBLE * degree[i]:
                step = min(max(error / slope, -_LARGEST_STEP), _LARGEST_STEP)
                x[i] = min(max(x[i] * np.exp(step), 1 / _LARGEST_X), _LARGEST_X)
        if worst < _TOLERANCE:
            break
    return x


@kernel
def common_moments(a: Layer, b: Layer, people: Ints, partners: Ints, same_block: bool) -> Floats:
    """Moments of the common partners of each kind of person, given their two degrees.

    `people` and `partners` have a row for each pair of classes in the two periods, ascending: the
    two classes and how many people have them. The result's columns are the mean over the product
    of the degrees, and as multiples of the mean the variance and its parts due to a and b alone.
    """
    own_a, own_b = (
        np.searchsorted(a.classes, people[:, 0]),
        np.searchsorted(b.classes, people[:, 1]),
    )
    their_a = np.searchsorted(a.partner_classes, partners[:, 0])
    their_b = np.searchsorted(b.partner_classes, partners[:, 1])
    out = np.zeros((len(people), 4))
    # The sums of p and of its square in period a, over the partners of each class in period b.
    first, second = np.empty(len(b.partner_classes)), np.empty(len(b.partner_classes))
    for row, (i, j) in enumerate(zip(own_a, own_b)):  # noqa: B905 (Numba has no `strict`)
        if row == 0 or i != own_a[row - 1]:
            first[:], second[:] = 0, 0
            for kind in range(len(partners)):
                p = a.p[i, their_a[kind]]
                first[their_b[kind]] += partners[kind, 2] * p
                second[their_b[kind]] += partners[kind, 2] * p * p
        # No one is their own partner.
        pa, pb = (a.p[i, i], b.p[j, j]) if same_block else (0.0, 0.0)
        mean, aab, abb, aabb = -pa * pb, -pa * pa * pb, -pa * pb * pb, -((pa * pb) ** 2)
        for kind, p in enumerate(b.p[j]):
            mean += first[kind] * p
            aab += second[kind] * p
            abb += first[kind] * p * p
            aabb += second[kind] * p * p
        if mean < _NEGLIGIBLE:
            continue
        # Fixing the person's degrees takes away what is explained by them, in each period alone
        # and in the two together.
        va, vb = max(a.variance[i], _TOLERANCE), max(b.variance[j], _TOLERANCE)
        from_a = max(abb - aabb - (mean - aab) ** 2 / va, 0.0)
        from_b = max(aab - aabb - (mean - abb) ** 2 / vb, 0.0)
        joint = max(mean - aab - abb + aabb, 0.0)
        out[row, 0] = mean / (a.degree[i] * b.degree[j])
        out[row, 1] = (from_a + from_b + joint + min(joint, joint**2 / (va * vb))) / mean
        out[row, 2], out[row, 3] = from_a / mean, from_b / mean
    return out


@kernel
def jaccard_null(
    common: Array, degree_a: Array, degree_b: Array, certain: Ints, mean: Floats, variance: Floats
) -> Floats:
    """Alpha, and the mean and deviation of Jaccard, for each row.

    Beyond those that are `certain`, the common partners follow a mixture of two neighbouring
    binomials with the given mean and variance.
    """
    out = np.zeros((3, len(common)))
    for row in range(len(common)):
        sure, mu = certain[row], mean[row]
        observed, both = common[row] - sure, degree_a[row] + degree_b[row] - sure
        most = min(degree_a[row], degree_b[row]) - sure
        if variance[row] == 0:
            out[0, row], out[1, row] = np.sign(observed), sure / both
            continue
        trials = min(max(mu * mu / max(mu - variance[row], _NEGLIGIBLE * mu), np.ceil(mu)), most)
        fewer = int(trials)
        share = fewer * ((fewer + 1) / trials - 1)
        alpha, first, second = _binomial_sums(fewer, mu, observed, sure, both)
        if fewer < trials:
            more = _binomial_sums(fewer + 1, mu, observed, sure, both)
            alpha = share * alpha + (1 - share) * more[0]
            first = share * first + (1 - share) * more[1]
            second = share * second + (1 - share) * more[2]
        out[0, row], out[1, row] = min(max(alpha, -1.0), 1.0), first
        out[2, row] = np.sqrt(max(second - first * first, 0.0))
    return out


@kernel
def _binomial_sums(
    trials: int, mean: float, observed: int, sure: int, both: int
) -> tuple[float, float, float]:
    """Alpha, and the means of Jaccard and its square. Terms are summed outwards from the mode."""
    odds = mean / max(trials - mean, _NEGLIGIBLE)
    mode = min(int(mean * (trials + 1) / trials), trials)
    total = alpha = first = second = 0.0
    for step in (1, -1):
        common, mass = mode, 1.0
        if step < 0:
            common, mass = mode - 1, mode / (trials - mode + 1) / odds
        while mass > _NEGLIGIBLE:
            jaccard = (sure + common) / (both - common)
            total += mass
            alpha += mass * np.sign(observed - common)
            first += mass * jaccard
            second += mass * jaccard * jaccard
            if step > 0:
                mass *= (trials - common) / (common + 1) * odds
            else:
                mass *= common / (trials - common + 1) / odds
            common += step
    return alpha / total, first / total, second / total
