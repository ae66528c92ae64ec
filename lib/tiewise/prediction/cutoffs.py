"""A target as a series of high-or-low questions."""

from dataclasses import dataclass, replace

import numpy as np

from tiewise.kernels.arrays import Floats, Ints

FOLDS = 3
SMALLEST_CLASS = 5  # ties that each class needs in every fold


@dataclass(frozen=True)
class Skipped:
    percentile: int
    reason: str


@dataclass(frozen=True)
class Cutoffs:
    """The usable cutoffs of one target, lowest first."""

    target: str
    percentiles: list[int]
    values: list[float]
    skipped: list[Skipped]
    bands: Ints  # how many cutoffs each tie exceeds: it is high at cutoff k when its band is over k

    def __len__(self) -> int:
        return len(self.values)

    def head(self, ties: int) -> Cutoffs:
        return replace(self, bands=self.bands[:ties])

    @classmethod
    def of(cls, target: str, values: Floats, folds: Ints, step: int, floor: float = 0.0) -> Cutoffs:
        """`floor` itself, then every `step`-th percentile of the values above it."""
        above = values[values > floor]
        is_binary = len(above) > 0 and above.min() == above.max()
        percentiles = [0] if is_binary else list(range(0, 100, step))
        candidates = np.full(len(percentiles), floor)
        if len(above):
            candidates[1:] = np.percentile(above, percentiles[1:])

        kept: dict[int, float] = {}
        skipped = []
        fold_sizes = np.bincount(folds, minlength=FOLDS)
        last_high = None
        for percentile, cutoff in zip(percentiles, candidates, strict=True):
            high = np.bincount(folds[values > cutoff], minlength=FOLDS)
            if min(high.min(), (fold_sizes - high).min()) < SMALLEST_CLASS:
                skipped.append(Skipped(percentile, "leaves a class too small"))
            elif high.sum() == last_high:
                skipped.append(Skipped(percentile, "repeats the cutoff before it"))
            else:
                kept[percentile] = float(cutoff)
                last_high = high.sum()
        cutoffs = list(kept.values())
        return cls(target, list(kept), cutoffs, skipped, np.searchsorted(cutoffs, values))
