"""Set the scores, overlap and each feature against what people said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import InputError
from tiewise.prediction.agreement import auc, rank_correlation
from tiewise.prediction.columns import LABEL, SCORE_NAMES, VALIDATED_FIRST, VALIDATION
from tiewise.prediction.cutoffs import SMALLEST_CLASS
from tiewise.prediction.grid import threads
from tiewise.prediction.metrics import Estimate
from tiewise.prediction.own_data import with_features, with_labels
from tiewise.prediction.sample import NothingToLearn, TrainingSample
from tiewise.prediction.sampling import collect_sample
from tiewise.prediction.settings import ValidateSettings
from tiewise.prediction.uncertainty import critical_value, standard_error
from tiewise.results.computed import Computed
from tiewise.results.manifest import Summary
from tiewise.tie_table.columns import features_in

_CHANCE = {"auc": 0.5, "spearman": 0.0}
_SHOWN_FEATURES = 5


@dataclass(frozen=True, repr=False)
class Validation:
    """What `validate` returns. Printing it gives the closing summary."""

    validation: pd.DataFrame
    summary: Summary
    settings: ValidateSettings
    sources: Sequence[str] = ("ties",)

    @property
    def computed(self) -> Computed:
        tables = {VALIDATION.name: VALIDATION.of(self.validation)}
        return Computed("validate", [self.settings], self.summary, tables, sources=self.sources)

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines)


def validate_ties(
    engine: Engine,
    ties: DataFrame,
    strength: DataFrame | None,
    settings: ValidateSettings,
    labels: Any,
    features: Any = None,
) -> Validation:
    """Nothing is fitted here, and `score` gives each tie to trees that never saw its label."""
    with engine.progress.stage("Finding the labelled ties"), translate_spark_errors():
        scores = [] if strength is None else [n for n in SCORE_NAMES if n in strength.columns]
        # The scores' names are taken at once. Their values join only the labelled ties.
        for name in scores:
            ties = ties.withColumn(name, sql.lit(None))
        ties, own = with_features(engine, ties, features, settings.encoding)
        columns = ties.columns
        names = [name for name in VALIDATED_FIRST if name in columns]
        names += [*(feature.name for feature in features_in(columns)), *own]
        labelled = with_labels(engine, ties, labels, settings.encoding)
        if strength is not None:
            pair = ["node_a", "node_b"]
            labelled = labelled.drop(*scores).join(strength.select(*pair, *scores), pair, "left")
        sample = collect_sample(engine, labelled, names, [LABEL], settings.sample, settings.seed)
    if sample is None:
        raise InputError("No tie has a label. Do the ids in --labels match those in the events?")
    return compare_with_labels(sample, settings)


def compare_with_labels(sample: TrainingSample, settings: ValidateSettings) -> Validation:
    labels, threshold = sample.targets[LABEL], settings.threshold
    if threshold is None and len(np.unique(labels)) == 2:
        threshold = float(labels.max())
    _require_variety(labels, threshold)
    if threshold is None:
        measure, agreement = "spearman", partial(rank_correlation, labels=labels)
    else:
        measure, agreement = "auc", partial(auc, close=labels >= threshold)
    chance, margin = _CHANCE[measure], critical_value(0.025, sample.people)
    contacts, left_out = agreement(sample.predictors["contacts"]), sample.unusable()

    def half_width(estimate: Estimate) -> float:
        return margin * standard_error(estimate.influence, sample.people)

    def row(name: str) -> dict[str, Any]:
        own = agreement(sample.predictors[name])
        gain = own.less(contacts)
        low, high = _interval(own.value, half_width(own), chance)
        return {
            "predictor": name,
            "measure": measure,
            "value": own.value,
            "low": low,
            "high": high,
            "gain": gain.value,
            "gain_low": gain.value - half_width(gain),
            "gain_high": gain.value + half_width(gain),
            "ties": len(sample),
        }

    with threads() as pool:
        names = (name for name in sample.predictors if name not in left_out or name == "contacts")
        rows = list(pool.map(row, names))
    rows.sort(
        key=lambda r: -np.inf if r["predictor"] in VALIDATED_FIRST else -abs(r["value"] - chance)
    )
    facts = {
        "measure": measure,
        "chance": chance,
        "threshold": threshold,
        "labelled_ties": len(sample),
        "labelled_people": int(sample.people.max()) + 1,
        "close_ties": None if threshold is None else int((labels >= threshold).sum()),
        "left_out": left_out,
        "values": {r["predictor"]: r["value"] for r in rows if r["predictor"] in VALIDATED_FIRST},
    }
    table = VALIDATION.of(pd.DataFrame(rows)).to_pandas()
    return Validation(table, Summary(list(_lines(rows, facts)), facts), settings)


def _require_variety(labels: Any, threshold: float | None) -> None:
    if threshold is None:
        fewer, what = len(labels) - np.unique_counts(labels).counts.max(), "differ from the rest"
    else:
        close = (labels >= threshold).sum()
        fewer = min(close, len(labels) - close)
        what = f"are {'at least' if fewer == close else 'below'} {threshold:g}"
    if fewer < SMALLEST_CLASS:
        raise NothingToLearn(
            f"Only {fewer} of the {len(labels):,} labelled ties {what}, and a comparison needs "
            f"{SMALLEST_CLASS}. The labels run from {labels.min():g} to {labels.max():g}."
        )


def _interval(value: float, half_width: float, chance: float) -> tuple[float, float]:
    """An interval on Fisher's scale, which keeps it within the measure's range."""
    reach = 1 - chance
    scaled = (value - chance) / reach
    if abs(scaled) >= 1 - 1e-12:
        return value, value
    ends = np.arctanh(scaled) + np.array([-1, 1]) * half_width / reach / (1 - scaled**2)
    low, high = chance + reach * np.tanh(ends)
    return float(low), float(high)


def _lines(rows: list[dict[str, Any]], facts: dict[str, Any]) -> Iterator[str]:
    ties = f"{facts['labelled_ties']:,} labelled ties among {facts['labelled_people']:,} people"
    if facts["threshold"] is None:
        yield f"Spearman correlation with the labels, on {ties}:"
    else:
        close = f"{facts['close_ties']:,} with a label of {facts['threshold']:g} or more"
        yield f"AUC for the {close}, on {ties}:"
    shown = rows[: len(facts["values"]) + _SHOWN_FEATURES]
    width = max(len(row["predictor"]) for row in shown)
    yield f"  {'':<{width}}   value      95% interval  against contacts"
    for row in shown:
        own = f"{row['value']:>6.3f}  {row['low']:>6.3f} to {row['high']:>6.3f}"
        gain = f"  {row['gain']:+.3f} ±{row['gain_high'] - row['gain']:.3f}"
        yield f"  {row['predictor']:<{width}}  {own}{gain * (row['predictor'] != 'contacts')}"
    if facts["left_out"]:
        yield f"Left out as null or constant: {', '.join(facts['left_out'])}."
    if "strength" not in facts["values"] | facts["left_out"]:
        yield "Run `tiewise score` first to compare strength and predicted_overlap too."
