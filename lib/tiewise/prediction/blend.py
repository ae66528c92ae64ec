"""Strength without labels: timing, intensity and attention, in equal parts.

Each part is a percentile, and their mean is made a percentile again. No weight is fitted, because
without labels there is nothing to fit one to.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Self

import numpy as np
from pydantic import Field

from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.prediction.baseline import degree_terms
from tiewise.prediction.boosting import fit_booster
from tiewise.prediction.estimator import Columns, Estimator, Scale
from tiewise.prediction.model_file import Stored
from tiewise.prediction.ranks import Ranked, spearman
from tiewise.prediction.sample import TrainingSample
from tiewise.prediction.trees import feature_matrix
from tiewise.tie_table.columns import channel_features, channel_of

_TIMING_TIES = 30_000
"""Timing is one part in three, so larger trees would slow the scoring for little gain."""
_MEASURES_ACTIVITY = "daily_jsd"
"""It is large for anyone with few events, whatever the tie."""


class Blend(Stored):
    timing: Estimator | None
    """Estimates how far a tie's overlap exceeds what its degrees predict, if timing can."""
    volumes: dict[str, Scale] = Field(min_length=1)
    """The columns whose mean percentile is the intensity."""
    intensity: Scale
    is_directed: bool
    attention: Scale
    mean: Scale

    @classmethod
    def learn(cls, sample: TrainingSample, timing: Estimator | None, own: Iterable[str]) -> Self:
        columns = sample.columns
        names = _volume_columns({k: columns[k] for k in columns.keys() - set(own)})
        volumes = {name: Scale.of(columns[name]) for name in names}
        is_directed = "reciprocity" in columns and not np.isnan(columns["reciprocity"]).all()
        unfinished = cls(
            timing=timing,
            volumes=volumes,
            intensity=Scale.of(_intensity(volumes, columns)),
            is_directed=is_directed,
            attention=Scale.of(attention_share(columns, is_directed)),
            mean=Scale(estimates=[0, 1], percentiles=[0, 1]),
        )
        return unfinished.model_copy(update={"mean": Scale.of(unfinished(columns, sample.folds))})

    @property
    def features(self) -> list[str]:
        attention = ["contacts", "events_a", "events_b", *["reciprocity"] * self.is_directed]
        return [*(self.timing.features if self.timing else ()), *self.volumes, *attention]

    def __call__(self, columns: Columns, folds: Ints) -> Floats:
        parts = [
            self.intensity(_intensity(self.volumes, columns)),
            self.attention(attention_share(columns, self.is_directed)),
            *([self.timing(columns, folds)] if self.timing else []),
        ]
        return self.mean(np.mean(parts, axis=0))


def attention_share(columns: Columns, is_directed: bool) -> Floats:
    """The geometric mean, over the two people, of the share of their events that the tie takes.

    Where events have a direction, each person counts twice the events that they began. A balanced
    tie then keeps its share, and one that is never returned has none.
    """
    share = columns["contacts"] / np.sqrt(columns["events_a"] * columns["events_b"])
    if not is_directed:
        return share
    mutual: Floats = share * np.sqrt(np.fmax(1 - 4 * columns["reciprocity"] ** 2, 0))
    return mutual


def learn_timing(sample: TrainingSample, seed: int, pool: Executor) -> Estimator | None:
    """Trees for the overlap that degrees leave unexplained, or None if they cannot predict it."""
    sample = sample.head(_TIMING_TIES)
    columns = {n: sample.predictors[n] for n in sample.usable() if n != _MEASURES_ACTIVITY}
    if not columns:
        return None
    target, degrees = sample.targets[sample.target], feature_matrix(degree_terms(sample))
    excess = np.empty(len(sample))

    def beyond_degrees(train: Bools) -> Floats:
        ranks = Ranked.of(target[train]).ranks
        expected = fit_booster(degrees[train], ranks, seed, is_rough=True).predict(
            degrees, num_threads=1
        )
        excess[~train] = Ranked.of(target[~train]).ranks - expected[~train]
        residual: Floats = ranks - expected[train]
        return residual

    timing, held_out = Estimator.learn(
        sample.target, columns, sample.folds, beyond_degrees, seed, pool, is_rough=True
    )
    # Trees that found nothing would make a third of the strength noise.
    return timing if (spearman(held_out, excess) or 0) > 2 / np.sqrt(len(sample)) else None


def _volume_columns(columns: Columns) -> list[str]:
    """Each channel's count, so that a busy channel drowns no other; or else contacts and time."""
    channels = sorted(set(filter(None, map(channel_of, columns))))
    pairs = [[feature.name for feature in channel_features(channel)] for channel in channels]
    if counts := [count for count, share in pairs if count in columns and share in columns]:
        return counts
    is_timed = "total_duration" in columns and not np.isnan(columns["total_duration"]).all()
    return ["contacts", *["total_duration"] * is_timed]


def _intensity(volumes: dict[str, Scale], columns: Columns) -> Floats:
    mean: Floats = np.mean([scale(columns[name]) for name, scale in volumes.items()], axis=0)
    return mean
