"""Discrete AdaBoost on decision stumps, from one running histogram."""

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.prediction.arrays import Codes, Indices
from tiewise.prediction.cells import Split
from tiewise.prediction.learners.base import Fit

STUMPS = 50

_ROUNDING = 1e-12  # of a total weight of 1


class AdaBoost:
    """scikit-learn's `AdaBoostClassifier` (SAMME on Gini stumps), started from balanced weights."""

    def __init__(self, split: Split) -> None:
        self._train, self._test = np.empty_like(split.train), np.empty_like(split.test)
        sizes, commonest = [], []
        for feature, levels in enumerate(split.levels):
            # Bins without a training tie join the nearest with one: a threshold lies halfway.
            cells = np.bincount(split.train[feature], minlength=len(levels))
            seen = levels[cells > 0]
            nearest = np.searchsorted((seen[:-1] + seen[1:]) / 2 + _ROUNDING, levels)
            self._train[feature] = nearest[split.train[feature]]
            self._test[feature] = nearest[split.test[feature]]
            sizes.append(len(seen))
            commonest.append(cells[cells > 0].argmax())
        self._offsets = np.concatenate([[0], np.cumsum(sizes)])
        self._commonest = self._offsets[:-1] + commonest
        self._starts, self._slots, self._cells_up_to = _index(
            self._train, self._offsets, self._commonest
        )

    def fit(self, counts: Ints, seed: int) -> Fit:
        weights = np.ascontiguousarray((counts / (2 * counts.sum(axis=1, keepdims=True))).T)
        votes, importance = _boost(
            self._train,
            self._starts,
            self._slots,
            self._offsets,
            self._commonest,
            self._cells_up_to,
            weights,
        )
        return Fit(_tally(self._test, self._offsets, votes) > _ROUNDING, importance)


@kernel
def _index(codes: Codes, offsets: Ints, commonest: Ints) -> tuple[Indices, Indices, Ints]:
    """Each cell's histogram slots, and the number of cells up to each slot of a feature.

    A feature's commonest bin is left out, since it holds whatever the others do not.
    """
    features, cells = codes.shape
    starts = np.zeros(cells + 1, np.uint32)
    slots = np.empty(features * cells, np.uint32)
    cells_up_to = np.zeros(offsets[-1], np.int64)
    filled = 0
    for cell in range(cells):
        for feature in range(features):
            slot = offsets[feature] + codes[feature, cell]
            cells_up_to[slot] += 1
            slots[filled] = slot
            filled += slot != commonest[feature]
        starts[cell + 1] = filled
    for feature in range(features):
        for slot in range(offsets[feature] + 1, offsets[feature + 1]):
            cells_up_to[slot] += cells_up_to[slot - 1]
    return starts, slots[:filled].copy(), cells_up_to


@kernel
def _boost(
    codes: Codes,
    starts: Indices,
    slots: Indices,
    offsets: Ints,
    commonest: Ints,
    cells_up_to: Ints,
    weights: Floats,
) -> tuple[Floats, Floats]:
    """The ensemble's vote for high in each slot, and each feature's importance.

    A cell's true weight is its stored one times its class's scale. The scales take the larger side
    of each stump, so only the cells on its smaller side are visited.
    """
    features, cells = codes.shape
    histogram, total, scale = np.zeros((offsets[-1], 2)), np.zeros(2), np.ones(2)
    votes, importance = np.zeros(offsets[-1]), np.zeros(features)
    chosen = np.arange(cells + 1).astype(np.uint32)
    _add(histogram, total, starts, slots, weights, chosen[:cells], 1.0, 1.0, False)

    for _ in range(STUMPS):
        scale /= scale[0] * total[0] + scale[1] * total[1]
        feature, slot, low, high = _best_stump(histogram, total, scale, offsets, commonest)
        if feature < 0:
            break
        right_low, right_high = scale[0] * total[0] - low, scale[1] * total[1] - high
        left_class, right_class = int(high > low), int(right_high > right_low)
        error = min(low, high) + min(right_low, right_high)
        if error > 0.5 - _ROUNDING:
            break
        perfect = error < _ROUNDING
        odds = np.e if perfect else (1 - error) / error
        say = np.log(odds)
        for voter in range(offsets[feature], offsets[feature + 1]):
            votes[voter] += say * (2 * (left_class if voter <= slot else right_class) - 1)
        importance[feature] += say
        if perfect:
            break

        left_is_smaller = 2 * cells_up_to[slot] < cells
        larger_class = right_class if left_is_smaller else left_class
        scale[1 - larger_class] *= odds
        if left_class != right_class:
            column, last_left, found = codes[feature], slot - offsets[feature], 0
            for cell in range(cells):
                chosen[np.uint64(found)] = cell
                found += (column[cell] <= last_left) == left_is_smaller
            factor = 1 / odds if larger_class else odds
            smaller = chosen[:found]
            _add(
                histogram, total, starts, slots, weights, smaller, factor - 1, 1 / factor - 1, True
            )
    return votes, importance / max(importance.sum(), _ROUNDING)


@kernel
def _add(
    histogram: Floats,
    total: Floats,
    starts: Indices,
    slots: Indices,
    weights: Floats,
    chosen: Indices,
    low_share: float,
    high_share: float,
    reweight: bool,
) -> None:
    """Add a share of the chosen cells' weights to the histogram, and to the cells themselves."""
    low_sum = high_sum = 0.0
    for cell in chosen:
        low, high = weights[cell, 0] * low_share, weights[cell, 1] * high_share
        if reweight:
            weights[cell, 0] += low
            weights[cell, 1] += high
        low_sum += low
        high_sum += high
        for entry in range(np.uint64(starts[cell]), np.uint64(starts[cell + np.uint32(1)])):
            slot = slots[entry]
            histogram[slot, 0] += low
            histogram[slot, 1] += high
    total[0] += low_sum
    total[1] += high_sum


@kernel
def _best_stump(
    histogram: Floats, total: Floats, scale: Floats, offsets: Ints, commonest: Ints
) -> tuple[int, int, float, float]:
    """The purest stump: its feature (-1 for none), last left slot and class weights on the left."""
    all_low, all_high = scale[0] * total[0], scale[1] * total[1]
    best, best_purity = (-1, -1, 0.0, 0.0), 0.0
    for feature in range(len(commonest)):
        first, last = offsets[feature], offsets[feature + 1]
        histogram[commonest[feature]] = 0
        rest_low, rest_high = total[0], total[1]
        for slot in range(first, last):
            rest_low -= histogram[slot, 0]
            rest_high -= histogram[slot, 1]
        histogram[commonest[feature], 0], histogram[commonest[feature], 1] = rest_low, rest_high

        low = high = 0.0
        for slot in range(first, last - 1):
            low += scale[0] * histogram[slot, 0]
            high += scale[1] * histogram[slot, 1]
            left, right = low + high, 1 - low - high
            # Purity, 1 less the Gini impurity, times both sides' weights: this spares a division.
            scaled = (low**2 + high**2) * right + (
                (all_low - low) ** 2 + (all_high - high) ** 2
            ) * left
            if scaled > (best_purity + _ROUNDING) * left * right and min(left, right) > _ROUNDING:
                best, best_purity = (feature, slot, low, high), scaled / (left * right)
    return best


@kernel
def _tally(codes: Codes, offsets: Ints, votes: Floats) -> Floats:
    tally = np.zeros(codes.shape[1])
    for feature in range(len(codes)):
        own = votes[offsets[feature] : offsets[feature + 1]]
        if own.any():
            for cell in range(len(tally)):
                tally[cell] += own[codes[feature, cell]]
    return tally
