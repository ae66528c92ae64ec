"""`tiewise.predict`, `tiewise.score` and `tiewise.validate`."""

import os
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.session import spark_session
from tiewise.errors import InputError
from tiewise.prediction.columns import MODEL_FILE, PEOPLE, STRENGTH
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.people import describe_people, signatures_of
from tiewise.prediction.sampling import draw_sample
from tiewise.prediction.scanning import count_rows
from tiewise.prediction.scoring import score_table
from tiewise.prediction.settings import LearningSettings, PredictSettings, ValidateSettings
from tiewise.prediction.suite import Prediction, run_suite
from tiewise.prediction.surveys import Validation, validate_ties
from tiewise.results.computed import Computed
from tiewise.results.manifest import Summary
from tiewise.tie_table.columns import SIGNATURES
from tiewise.tie_table.provenance import Provenance


@dataclass(frozen=True, repr=False)
class Scoring:
    """What `score` returns. Printing it gives the closing summary."""

    strength: DataFrame
    """`node_a`, `node_b`, `strength` and `predicted_overlap` for every tie."""
    people: DataFrame
    """A row for each subscriber."""
    model: StrengthModel
    """`model.save(file)` keeps it for a later table."""
    summary: Summary
    settings: LearningSettings

    @property
    def computed(self) -> Computed:
        tables = {STRENGTH.name: self.strength, PEOPLE.name: self.people}
        files = {MODEL_FILE: self.model.to_bytes()}
        return Computed("score", [self.settings], self.summary, tables, files, ["ties"])

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines)


def predict(
    ties: DataFrame | pd.DataFrame, *, features: Any = None, labels: Any = None, **settings: Any
) -> Prediction:
    """Which features tell a high-overlap tie from a low one: the paper's grid, as pandas tables.

    `features` and `labels` are each a path, a catalog table or a DataFrame whose first two columns
    are ids. `classifiers` may hold scikit-learn classifiers beside the built-in names. The other
    keywords are the options of `tiewise predict`.
    """
    chosen = PredictSettings.parse(settings)
    frame = _on_spark(ties)
    engine = Engine(frame.sparkSession)
    return run_suite(draw_sample(engine, frame, chosen, labels, features), chosen, engine.progress)


def score(
    ties: DataFrame | pd.DataFrame,
    model: StrengthModel | str | os.PathLike[str] | None = None,
    *,
    features: Any = None,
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
    if model is not None and not isinstance(model, StrengthModel):
        model = StrengthModel.load(model, lambda: engine)
    with translate_spark_errors():
        scored = score_table(engine, frame, Provenance.of(frame), model, chosen, features, labels)
    strength = scored.rows.materialise()
    # The table that `tiewise.ties` returned also knows of people's ties with outsiders.
    made = getattr(frame, "computed", None)
    signatures = (
        made.tables[SIGNATURES.name] if isinstance(made, Computed) else signatures_of(frame)
    )
    count = count_rows(engine, strength)
    people = describe_people(engine, signatures, strength, count).materialise()
    summary = Summary(scored.summary.lines, scored.summary.facts | {"scored_ties": count})
    return Scoring(strength, people, scored.model, summary, chosen)


def validate(
    ties: DataFrame | pd.DataFrame,
    labels: Any,
    scoring: Scoring | DataFrame | pd.DataFrame | None = None,
    *,
    features: Any = None,
    **settings: Any,
) -> Validation:
    """How well the scores, overlap and each feature agree with a survey's `labels`.

    `scoring` is what `score` returned, or its `strength` table. Without it, ties that have no
    `strength` column are first scored with no labels. The other keywords are the options of
    `tiewise validate`.
    """
    chosen = ValidateSettings.parse(settings)
    frame = _on_spark(ties)
    sources = ["ties", *["score"] * isinstance(scoring, Scoring)]
    if scoring is None and "strength" not in frame.columns:
        scoring = score(frame, seed=chosen.seed)
    strength = scoring.strength if isinstance(scoring, Scoring) else scoring
    if isinstance(strength, pd.DataFrame):
        strength = frame.sparkSession.createDataFrame(strength)
    found = validate_ties(Engine(frame.sparkSession), frame, strength, chosen, labels, features)
    return replace(found, sources=sources)


def _on_spark(ties: DataFrame | pd.DataFrame) -> DataFrame:
    if not {"node_a", "node_b", "contacts"} <= set(getattr(ties, "columns", ())):
        raise InputError(
            "Give a tie table, with node_a, node_b and contacts: the DataFrame that `tiewise.ties` "
            "returns, or the ties/ of a results folder read by Spark or pandas."
        )
    if isinstance(ties, pd.DataFrame):
        return (SparkSession.getActiveSession() or spark_session()).createDataFrame(ties)
    return ties
