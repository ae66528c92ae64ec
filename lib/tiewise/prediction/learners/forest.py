"""A random forest on cells, whose trees predict as they grow and are never stored."""

import numpy as np

from tiewise.kernels.arrays import Floats, Hashes, Ints
from tiewise.kernels.jit import kernel
from tiewise.prediction.arrays import Bytes, Indices
from tiewise.prediction.cells import Split
from tiewise.prediction.learners.base import Fit

BINS = 64  # the most that a feature may have

_MOST_DRAWS = 25_000
_LEAF_SHARE = 0.002
_FEWEST_IN_LEAF = 10
# A count holds low draws in its lower 32 bits and high draws above, so one addition sums both.
_LOW_BITS = 0xFFFFFFFF


def trees(features: int) -> int:
    return 20 if features <= 2 else 55


def draws(ties: int) -> int:
    """The size of each tree's bootstrap sample."""
    return min(ties, _MOST_DRAWS)


def leaf_draws(ties: int) -> int:
    """The fewest draws in a leaf."""
    return max(_FEWEST_IN_LEAF, round(_LEAF_SHARE * draws(ties)))


class Forest:
    """scikit-learn's `RandomForestClassifier(class_weight="balanced")` on binned features.

    Each tree is grown by Gini impurity on a bootstrap sample, trying the square root of the number
    of features at each node. The forest averages the leaves' class shares.
    """

    def __init__(self, split: Split) -> None:
        features, cells = split.train.shape
        self._train = np.zeros((cells, -(-features // 8) * 8), np.uint8)  # padded to whole words
        self._train[:, :features] = split.train.T
        self._test = split.test.astype(np.uint8)

    def fit(self, counts: Ints, seed: int) -> Fit:
        ties, size = int(counts.sum()), trees(len(self._test))
        cells = np.arange(len(self._train), dtype=np.uint32)
        low, high = np.repeat(cells, counts[0]), np.repeat(cells, counts[1])
        state = np.array([seed], np.uint64)
        shares, importance = _forest(
            self._train, self._test, low, high, size, draws(ties), leaf_draws(ties), state
        )
        return Fit(shares > size / 2, importance)


@kernel
def _below(state: Hashes, limit: int) -> np.uint64:
    """A random integer below `limit`, from the upper half of Knuth's 64-bit generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.uint64(((state[0] >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def _draw(ties: Indices, picks: Indices, state: Hashes) -> None:
    for draw in range(len(picks)):
        picks[draw] = _below(state, len(ties))
    # A loop of its own, in which the processor overlaps the look-ups.
    for draw in range(len(picks)):
        picks[draw] = ties[picks[draw]]


@kernel
def _gather(train: Bytes, cells: Indices, rows: Bytes) -> None:
    """Copy whole rows, eight bytes at a time."""
    source, copy = train.view(np.uint64), rows.view(np.uint64)
    for row, cell in enumerate(cells):
        for word in range(source.shape[1]):
            copy[row, word] = source[cell, word]


@kernel
def _forest(
    train: Bytes,
    test: Bytes,
    low: Indices,
    high: Indices,
    size: int,
    sample: int,
    leaf: int,
    state: Hashes,
) -> tuple[Floats, Floats]:
    """Each test cell's summed share of high, and each feature's importance.

    `low` and `high` hold the cell of each training tie of that class.
    """
    features = len(test)
    shares, importance = np.zeros(test.shape[1]), np.zeros(features)
    drawn = np.zeros(len(train), np.int64)
    cells = np.empty(sample + 1, np.uint32)
    rows, counts = np.empty((sample, train.shape[1]), np.uint8), np.empty(sample, np.int64)
    picks = np.empty(sample, np.uint32)
    undecided = np.arange(len(shares)).astype(np.uint32)
    for to_come in range(size - 1, -1, -1):
        # Equal class weights: half of the draws come from each class.
        _draw(low, picks[: sample // 2], state)
        _draw(high, picks[sample // 2 :], state)
        found = 0
        for draw in range(sample):
            cell = picks[draw]
            cells[np.uint64(found)] = cell
            found += drawn[cell] == 0
            drawn[cell] += 1 if draw < sample // 2 else 1 << 32
        for row in range(found):
            counts[row], drawn[cells[row]] = drawn[cells[row]], 0
        _gather(train, cells[:found], rows)
        decrease = _grow(rows[:found], counts[:found], test, undecided.copy(), leaf, state, shares)
        importance += decrease / max(decrease.sum(), 1e-300)
        if to_come < size / 2:
            # A cell whose verdict the remaining trees cannot change skips them.
            found = 0
            for cell in undecided:
                undecided[np.uint64(found)] = cell
                found += (shares[cell] <= size / 2) & (shares[cell] + to_come > size / 2)
            undecided = undecided[:found]
    return shares, importance / max(importance.sum(), 1e-300)


@kernel
def _grow(
    rows: Bytes,
    counts: Ints,
    test: Bytes,
    tested: Indices,
    leaf: int,
    state: Hashes,
    shares: Floats,
) -> Floats:
    """Grow one tree and add its leaves to `shares`. Returns each feature's decrease in impurity."""
    features = len(test)
    decrease, candidates = np.zeros(features), np.arange(features).astype(np.uint32)
    histograms = np.zeros((int(np.sqrt(features)), BINS), np.int64)
    members = np.arange(len(rows)).astype(np.uint32)
    scratch = np.empty(max(len(members), len(tested)), np.uint32)

    # A node is its count and a stretch of each of `members` and `tested`.
    nodes = [(int(counts.sum()), 0, len(members), 0, len(tested))]
    while nodes:
        count, first, last, first_test, last_test = nodes.pop()
        low, high = count & _LOW_BITS, count >> 32
        feature, threshold, left, gain = -1, 0, 0, 0.0
        if low and high and low + high >= 2 * leaf and last - first > 1:
            feature, threshold, left, gain = _best_split(
                rows, counts, members[first:last], count, leaf, candidates, histograms, state
            )
        if feature < 0:
            share = high / (low + high)
            for cell in tested[first_test:last_test]:
                shares[cell] += share
            continue
        decrease[feature] += gain
        middle = first + _partition(members[first:last], rows[:, feature], threshold, scratch)
        middle_test = first_test + _partition(
            tested[first_test:last_test], test[feature], threshold, scratch
        )
        nodes.append((count - left, middle, last, middle_test, last_test))
        nodes.append((left, first, middle, first_test, middle_test))
    return decrease


@kernel
def _best_split(
    rows: Bytes,
    counts: Ints,
    members: Indices,
    count: int,
    leaf: int,
    candidates: Indices,
    histograms: Ints,
    state: Hashes,
) -> tuple[int, int, int, float]:
    """The feature (-1 for none), last left bin, left count and decrease in impurity."""
    low, high = count & _LOW_BITS, count >> 32
    best, best_gain = (-1, 0, 0), -1.0
    tried, batch, varied = 0, len(histograms), False
    while not varied and tried < len(candidates):
        for place in range(tried, tried + batch):
            other = place + np.int64(_below(state, len(candidates) - place))
            candidates[place], candidates[other] = candidates[other], candidates[place]
        drawn = candidates[tried : tried + batch]
        for member in members:
            weight = counts[member]
            for place in range(batch):
                histograms[place, rows[member, drawn[place]]] += weight

        for place in range(batch):
            feature, left, previous = drawn[place], 0, 0
            for code in range(BINS):
                weight = histograms[place, code]
                if weight == 0:
                    continue
                histograms[place, code] = 0
                varied |= left > 0
                left_high = left >> 32
                on_left = (left & _LOW_BITS) + left_high
                on_right = low + high - on_left
                if on_left >= leaf and on_right >= leaf:
                    # For two classes the Gini decrease is the between-sides variance of the class.
                    gap = float(left_high * (low + high) - high * on_left)
                    gain = gap * gap / (on_left * on_right)
                    if gain > best_gain:
                        best = (feature, (previous + code) // 2, left)
                        best_gain = gain
                left, previous = left + weight, code
                if left == count:
                    break
        # If all that were drawn are constant here, draw on, one at a time.
        tried, batch = tried + batch, 1
    return best[0], best[1], best[2], best_gain / (low + high)


@kernel
def _partition(members: Indices, column: Bytes, threshold: int, scratch: Indices) -> int:
    """Move those at or below the threshold to the front, in order, and count them."""
    left = right = np.uint64(0)
    for place in range(len(members)):
        member = members[place]
        above = np.uint64(column[member] > threshold)
        # Writing to both sides is faster than a branch that cannot be predicted.
        members[left] = scratch[right] = member
        left += np.uint64(1) - above
        right += above
    for moved in range(right):
        members[left + moved] = scratch[moved]
    return int(left)
