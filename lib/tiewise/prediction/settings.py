"""The settings of `predict` and `score`."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from tiewise.settings import CommaList, Encoded, Seeded

Classifier = Literal["logistic", "forest", "qda", "adaboost"]
Scenario = Literal["single", "pair", "full"]


class LearningSettings(Encoded, Seeded):
    """Learning"""

    sample: int = Field(500_000, ge=1, le=5_000_000)
    """How many ties to learn from. They are held on the driver."""
    min_contacts: int = Field(1, ge=1, lt=2**31)
    """Learn only from ties with at least this many contacts."""
    target: str | None = None
    """The column to predict, in place of dynamic_overlap."""
    labels: str | None = None
    """A file of pairs to predict in place of overlap: with a value each, or a list of positives."""
    without: CommaList[str] = ()
    """Predictors to leave out, such as daily_jsd,daily_jsd_corrected."""
    cutoff_step: int = Field(5, ge=5, le=50)
    """Percentiles from one cutoff to the next."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "contacts" in (*self.without, self.target):
            raise ValueError(
                "Every predictor is compared with contacts, so neither --without nor --target "
                "can name it."
            )
        return self


class PredictSettings(LearningSettings):
    """The classifier grid"""

    features: str | None = None
    """A file of node_a, node_b and your own columns, to rank with the rest."""
    scenarios: CommaList[Scenario] = Field(get_args(Scenario), min_length=1)
    """The scenarios to run. The ranking rests on single, which always runs."""
    classifiers: CommaList[Classifier] = Field(get_args(Classifier), min_length=1)
    """The models to fit."""


class ScoreSettings(LearningSettings):
    """Strength"""

    model: str | None = None
    """Score with this saved model, and learn nothing."""
