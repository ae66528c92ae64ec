"""Score a forecast that was made one horizon before the end, beside plain baselines."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tiewise.forecasting.columns import BACKTEST, CALIBRATION, PLAIN_PREDICTORS, RELIABLE_ERROR
from tiewise.forecasting.cuts import BACKTEST_CUT
from tiewise.forecasting.dataset import Dataset
from tiewise.forecasting.features import PEOPLE_FEATURES
from tiewise.forecasting.learning import Ranker, learn_ranker, learn_regression
from tiewise.forecasting.level import probability
from tiewise.kernels.arrays import Bools, Floats
from tiewise.prediction.agreement import auc
from tiewise.prediction.metrics import Estimate

_BINS = 10
_FEWEST_OF_EACH_OUTCOME = 20
_STANDARD_ERRORS = 3
"""More than the usual two, since ties that share a person are not independent."""
_SMALLEST_GAIN = 0.005


class Backtest(NamedTuple):
    scores: pa.Table
    calibration: pa.Table
    facts: dict[str, Any]


def backtest(dataset: Dataset, ranker: Ranker, features: list[str], seed: int) -> Backtest:
    """Each baseline becomes a probability as the forecast does, and has the same level."""
    training, tested = dataset.samples[BACKTEST_CUT - 1], dataset.samples[BACKTEST_CUT]
    log_odds = {"forecast": ranker.scores(tested.matrix)}
    ranks = dict(log_odds)
    for name, sign in PLAIN_PREDICTORS.items():
        column = [features.index(name)]
        alone = learn_regression(training.matrix[:, column], training.active)
        log_odds[name] = alone.scores(tested.matrix[:, column])
        ranks[name] = sign * tested.matrix[:, column[0]]
    columns = [features.index(name) for name in PEOPLE_FEATURES]
    of_people = learn_ranker(training.matrix[:, columns], training.active, seed)
    log_odds["people"] = ranks["people"] = of_people.scores(tested.matrix[:, columns])

    rows, bins, active = [], [], tested.active
    is_mixed = active.any() and not active.all()
    aucs = {name: auc(values, active) for name, values in ranks.items() if is_mixed}
    for name, scores in log_odds.items():
        chance = probability(scores, dataset.levels[BACKTEST_CUT].hazard_scale(scores))
        bins.append(calibration_bins(chance, active).assign(predictor=name))
        rows.append(
            {
                "predictor": name,
                "ties": len(active),
                "auc": aucs[name].value if aucs else np.nan,
                "brier": float(np.mean((chance - active) ** 2)),
                "calibration_error": calibration_error(bins[-1]),
                "predicted": float(chance.mean()),
                "observed": float(active.mean()),
            }
        )
    scores_table = BACKTEST.of(pd.DataFrame(rows))
    by_name = {row.pop("predictor"): row for row in scores_table.to_pylist()}
    facts = {
        "predictors": by_name,
        "level_is_reliable": by_name["forecast"]["calibration_error"] <= RELIABLE_ERROR,
        **dict.fromkeys(["best_baseline", "noise", "beats_baselines"]),
        **(_verdicts(aucs, active) if aucs else {}),
    }
    return Backtest(scores_table, CALIBRATION.of(pd.concat(bins)), facts)


def calibration_bins(chance: Floats, active: Bools) -> pd.DataFrame:
    ties = pd.DataFrame({"p": chance, "active": active})
    ties["bin"] = np.minimum(chance * _BINS, _BINS - 1).astype(np.int32)
    return ties.groupby("bin", as_index=False).agg(
        ties=("p", "size"), predicted=("p", "mean"), observed=("active", "mean")
    )


def calibration_error(bins: pd.DataFrame) -> float:
    return float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["ties"]))


def _verdicts(aucs: dict[str, Estimate], active: Bools) -> dict[str, Any]:
    """The forecast must beat chance, every plain predictor, and the people's activity alone."""
    own = aucs["forecast"]
    best = max(list(aucs)[1:], key=lambda name: aucs[name].value)
    if min(active.sum(), (~active).sum()) < _FEWEST_OF_EACH_OUTCOME:
        return {"best_baseline": best}
    gain = own.less(aucs[best]) if aucs[best].value > 0.5 else own._replace(value=own.value - 0.5)
    noise = max(_STANDARD_ERRORS * float(np.linalg.norm(gain.influence)), _SMALLEST_GAIN)
    return {"best_baseline": best, "noise": noise, "beats_baselines": gain.value > noise}
