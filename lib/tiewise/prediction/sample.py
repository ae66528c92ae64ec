"""The ties that are learned from, as arrays on the driver."""

from dataclasses import dataclass, field, replace

import numpy as np

from tiewise.errors import InputError
from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.columns import LABEL
from tiewise.prediction.cutoffs import FOLDS, SMALLEST_CLASS, Cutoffs


class NothingToLearn(InputError):
    """The ties are sound, but too few or too alike to be divided into high and low."""


@dataclass(frozen=True)
class TrainingSample:
    """The ties are in the order of their hashes, so the first few are a random sample too."""

    predictors: dict[str, Floats]  # NaN is null
    targets: dict[str, Floats]  # the first is the main one
    folds: Ints
    people: Ints  # (2, tie): the two ends, numbered from 0
    weekly: tuple[str, ...] = ()  # the predictors that make up the weekly profile
    origins: dict[str, str] = field(default_factory=dict)  # of those that are not the paper's
    context: dict[str, Floats] = field(default_factory=dict)  # other columns, such as the degrees

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def target(self) -> str:
        return next(iter(self.targets))

    @property
    def columns(self) -> dict[str, Floats]:
        return self.context | self.predictors

    def head(self, ties: int) -> TrainingSample:
        def cut(columns: dict[str, Floats]) -> dict[str, Floats]:
            return {name: values[:ties] for name, values in columns.items()}

        return replace(
            self,
            predictors=cut(self.predictors),
            targets=cut(self.targets),
            context=cut(self.context),
            folds=self.folds[:ties],
            people=self.people[:, :ties],
        )

    def unusable(self) -> dict[str, str]:
        """The predictors that tell no ties apart, with the reason."""
        reasons = {}
        for name, values in self.predictors.items():
            if np.isnan(values).all():
                reasons[name] = "all null"
            elif (values == values[0]).all():
                reasons[name] = "constant"
        return reasons

    def usable(self) -> list[str]:
        unusable = self.unusable()
        if len(unusable) == len(self.predictors):
            raise NothingToLearn("Every predictor is null or constant on the sampled ties.")
        return [name for name in self.predictors if name not in unusable]

    def cutoffs(self, target: str, step: int) -> Cutoffs:
        """The target's usable cutoffs. It is an error if the main target has none."""
        values = self.targets[target]
        # Overlap starts at 0. A survey's scale starts wherever its lowest answer is.
        floor = values.min() if target == LABEL else min(values.min(), 0.0)
        cutoffs = Cutoffs.of(target, values, self.folds, step, floor)
        if target == self.target and not cutoffs:
            raise NothingToLearn(self._why_no_cutoff(target, values, floor))
        return cutoffs

    def _why_no_cutoff(self, target: str, values: Floats, floor: float) -> str:
        if target.endswith("overlap") and not values.any():
            when = " within one window" if target == "dynamic_overlap" else ""
            other = "--target overlap, " if when else ""
            return (
                f"None of the {len(self):,} sampled ties is in a triangle{when}, so {target} is 0 "
                f"throughout and there is nothing to predict. Give {other}--labels FILE, or events "
                "that include the contacts among each person's partners."
            )
        advice = "--labels needs more pairs of each kind" if target == LABEL else "Give more events"
        return (
            f"No cutoff of {target} leaves {SMALLEST_CLASS} high and {SMALLEST_CLASS} low ties in "
            f"each of {FOLDS} folds: {(values > floor).sum():,} of the {len(self):,} sampled ties "
            f"are above {floor:g}. {advice}, or a larger --sample or lower --min-contacts."
        )
