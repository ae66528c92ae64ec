"""The parts of a saved model: percentile scales, and boosted trees for each fold."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.prediction.boosting import fit_trees
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.model_file import Stored
from tiewise.prediction.ranks import Ranked
from tiewise.prediction.trees import NULL, Ensemble, Tree, check_trees, feature_matrix

type Columns = Mapping[str, Floats]
"""Some ties' values by column name. NaN is null."""

_SCALE_POINTS = 2_001


class Scale(Stored):
    """Turns a value into its percentile among the sampled ties. A null is lowest."""

    estimates: list[float] = Field(min_length=1, repr=False)
    percentiles: list[Annotated[float, Field(ge=0, le=1)]] = Field(repr=False)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if len(self.estimates) != len(self.percentiles) or (np.diff(self.estimates) <= 0).any():
            raise ValueError("a percentile scale is out of order")
        return self

    @staticmethod
    def of(values: Floats) -> Scale:
        distinct, counts = np.unique(np.fmax(values, NULL), return_counts=True)
        ends = np.cumsum(counts)
        places = np.linspace(0, len(values) - 1, _SCALE_POINTS).round()
        kept = np.unique(np.searchsorted(ends, places, side="right"))
        percentiles = (ends - counts / 2) / len(values)
        return Scale(estimates=distinct[kept].tolist(), percentiles=percentiles[kept].tolist())

    def __call__(self, values: Floats) -> Floats:
        return np.interp(np.fmax(values, NULL), self.estimates, self.percentiles)


class FoldModel(Scale):
    """Trees that never saw the ties of one fold, and that fold's percentile scale."""

    trees: list[Annotated[Tree, Field(min_length=1)]] = Field(min_length=1, repr=False)

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble.of(self.trees)


class Estimator(Stored):
    """Estimates the percentile of a target, for each tie by the trees that did not see its fold."""

    target: str
    features: list[str] = Field(min_length=1)
    folds: list[FoldModel] = Field(min_length=FOLDS, max_length=FOLDS, repr=False)

    @model_validator(mode="after")
    def _check_indices(self) -> Self:
        for fold in self.folds:
            check_trees(fold.trees, len(self.features))
        return self

    @classmethod
    def learn(
        cls,
        target: str,
        columns: Columns,
        folds: Ints,
        values_for: Callable[[Bools], Floats],
        seed: int,
        pool: Executor,
        is_rough: bool = False,
    ) -> tuple[Self, Floats]:
        """The estimator, and its percentile for each of these ties.

        `values_for` is told which ties a fold trains on, and gives what to learn for them.
        """
        matrix, percentiles = feature_matrix(columns.values()), np.empty(len(folds))

        def learn_fold(number: int) -> FoldModel:
            train = folds != number
            trees = fit_trees(matrix[train], values_for(train), seed, is_rough)
            held_out = Ensemble.of(trees).estimate(matrix[~train])
            scale = Scale.of(held_out)
            percentiles[~train] = scale(held_out)
            return FoldModel(trees=trees, **dict(scale))

        learned = list(pool.map(learn_fold, range(FOLDS)))
        return cls(target=target, features=list(columns), folds=learned), percentiles

    def __call__(self, columns: Columns, folds: Ints) -> Floats:
        percentiles = np.empty(len(folds))
        for number, fold in enumerate(self.folds):
            own = np.flatnonzero(folds == number)
            matrix = feature_matrix(columns[name].take(own) for name in self.features)
            percentiles[own] = fold(fold.ensemble.estimate(matrix))
        return percentiles


def ranks_of(values: Floats) -> Callable[[Bools], Floats]:
    """For `Estimator.learn`: the ranks of the values among the training ties."""
    return lambda train: Ranked.of(values[train]).ranks
