"""The mean and the nine dispersion estimators of each person's alphas (Equations 4 to 13)."""

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.egonets import sort_few

ESTIMATORS = ("std", "mad", "medad", "iqr", "qcd", "tmd", "tmedd", "tmdt", "tmeddt")

_TUKEY_REACH = 1.5
_ROUNDING = 1e-12


def describe(values: Floats, offsets: Ints, trim: float) -> dict[str, Floats]:
    """`mean` and each estimator for every ragged row, NaN where undefined."""
    return dict(zip(("mean", *ESTIMATORS), _describe(values, offsets, trim / 100), strict=True))


@kernel
def _describe(values: Floats, offsets: Ints, share: float) -> Floats:
    out = np.full((1 + len(ESTIMATORS), len(offsets) - 1), np.nan)
    ordered = values.copy()
    for row in range(len(offsets) - 1):
        x = ordered[offsets[row] : offsets[row + 1]]
        sort_few(x)
        if len(x) == 0:
            continue
        mean, median = x.mean(), _quantile(x, 0.5)
        low, high = _quantile(x, share), _quantile(x, 1 - share)
        reach = _TUKEY_REACH * (high - low)
        out[0, row] = mean
        out[1, row] = x.std()
        out[2, row] = _deviation(x, mean, x[0], x[-1])
        out[3, row] = _deviation(x, median, x[0], x[-1])
        out[4, row] = high - low
        out[5, row] = (high - low) / (high + low) if abs(high + low) > _ROUNDING else np.nan
        out[6, row] = _deviation(x, mean, low, high)
        out[7, row] = _deviation(x, median, low, high)
        out[8, row] = _deviation(x, mean, low - reach, high + reach)
        out[9, row] = _deviation(x, median, low - reach, high + reach)
    return out


@kernel
def _quantile(ordered: Floats, share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return float(ordered[below] + (ordered[above] - ordered[below]) * (position - below))


@kernel
def _deviation(values: Floats, centre: float, low: float, high: float) -> float:
    """The mean distance from `centre` of the values in the closed window."""
    total, count = 0.0, 0
    for value in values:
        if low - _ROUNDING <= value <= high + _ROUNDING:
            total += abs(value - centre)
            count += 1
    return total / count if count else np.nan
