"""Predictors in order, with what each gains over `contacts` and adds to the baseline."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from tiewise.prediction.baseline import Addition, Baseline
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.grid import Design, Result
from tiewise.prediction.metrics import Estimate, mean_mcc
from tiewise.prediction.sample import TrainingSample
from tiewise.prediction.uncertainty import standard_error


def rank_predictors(
    singles: Mapping[str, Result],
    designs: Mapping[str, Design],
    baseline: Baseline,
    sample: TrainingSample,
    cutoffs: Cutoffs,
    pool: Executor,
) -> pd.DataFrame:
    """If `contacts` is constant, it is not among `singles` and counts as an MCC of 0."""

    def alone(name: str) -> Estimate:
        verdicts = singles[name].verdicts
        assert verdicts is not None
        return mean_mcc(verdicts, cutoffs)

    contacts = alone("contacts") if "contacts" in singles else Estimate(0, np.zeros(len(sample)))
    tried = len(singles.keys() - {"contacts"})

    def row(name: str) -> dict[str, Any]:
        own = alone(name)
        gain = own.less(contacts)
        noise = 2 * standard_error(gain.influence, sample.people)
        columns = [sample.predictors[column] for column in designs[name]]
        addition = Addition(0, 0) if name == "contacts" else baseline.adding(columns, tried)
        return {
            "target": cutoffs.target,
            "predictor": name,
            "origin": sample.origins.get(name, "paper"),
            "mcc": own.value,
            "gain": gain.value,
            "noise": noise,
            "beats_contacts": gain.value > noise,
            "added": addition.gain,
            "added_noise": addition.noise,
            "adds_beyond_chance": addition.is_beyond_chance,
        }

    table = pd.DataFrame(pool.map(row, singles))
    table = table.sort_values("mcc", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rank=table.index + 1)
