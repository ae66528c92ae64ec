"""`tiewise.predict` and `tiewise.score`."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session
from tiewise.errors import InputError
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.sampling import draw_sample
from tiewise.prediction.scoring import score_ties
from tiewise.prediction.settings import LearningSettings, PredictSettings
from tiewise.prediction.strength import learn_strength
from tiewise.prediction.suite import Prediction, run_suite
from tiewise.prediction.summary import describe_saved_model
from tiewise.results.manifest import Summary
from tiewise.tie_table.provenance import Provenance


@dataclass(frozen=True, repr=False)
class Scoring:
    """Printing it gives the closing summary."""

    strength: DataFrame
    """`node_a`, `node_b` and `strength` for every tie."""
    model: StrengthModel
    """`model.save(file)` keeps it for a later table."""
    summary: Summary

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines)


def predict(
    ties: DataFrame | pd.DataFrame, *, features: Any = None, labels: Any = None, **settings: Any
) -> Prediction:
    """Which features tell a high-overlap tie from a low one: the paper's grid, as pandas tables.

    `features` and `labels` are each a path, a catalog table or a DataFrame whose first two columns
    are ids. The other keywords are the options of `tiewise predict`.
    """
    chosen = PredictSettings.parse(settings)
    frame = _on_spark(ties)
    engine = Engine(frame.sparkSession)
    return run_suite(draw_sample(engine, frame, chosen, labels, features), chosen, engine.progress)


def score(
    ties: DataFrame | pd.DataFrame,
    model: StrengthModel | str | os.PathLike[str] | None = None,
    *,
    labels: Any = None,
    work_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Scoring:
    """A strength between 0 and 1 for every tie, from a new model or from a saved `model`.

    The other keywords are the options of `tiewise score`.
    """
    chosen = LearningSettings.parse(settings)
    frame = _on_spark(ties)
    engine = Engine(frame.sparkSession, work_dir)
    if model is None:
        sample = draw_sample(engine, frame, chosen, labels)
        model, summary = learn_strength(sample, Provenance.of(frame), chosen, engine.progress)
    else:
        if not isinstance(model, StrengthModel):
            model = StrengthModel.load(model, lambda: engine)
        model.require_comparable(Provenance.of(frame))
        summary = describe_saved_model(model)
    return Scoring(score_ties(engine, frame, model).materialise(), model, summary)


def _on_spark(ties: DataFrame | pd.DataFrame) -> DataFrame:
    if not {"node_a", "node_b", "contacts"} <= set(getattr(ties, "columns", ())):
        raise InputError(
            "Give a tie table, with node_a, node_b and contacts: the DataFrame that `tiewise.ties` "
            "returns, or the ties/ of a results folder read by Spark or pandas."
        )
    if isinstance(ties, pd.DataFrame):
        return (SparkSession.getActiveSession() or spark_session()).createDataFrame(ties)
    return ties
