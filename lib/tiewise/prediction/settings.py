"""The settings of `predict`, `score` and `validate`."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_serializer, model_validator

from tiewise.settings import CommaList, Encoded, Seeded

Classifier = Literal["logistic", "forest", "qda", "adaboost"]
Scenario = Literal["single", "pair", "full"]


def _split_classifiers(value: object) -> object:
    """A comma inside parentheses belongs to a classifier's arguments."""
    if isinstance(value, str):
        parts = re.findall(r"(?:[^,(]|\((?:[^()]|\([^()]*\))*\)|\()+", value)
        return [part.strip() for part in parts]
    return [value] if hasattr(value, "fit") else value


class LearningSettings(Encoded, Seeded):
    """Learning"""

    sample: int = Field(500_000, ge=1, le=5_000_000)
    """How many ties to learn from, on the driver. Past 250,000, score takes half, or that many."""
    min_contacts: int = Field(1, ge=1, lt=2**31)
    """Learn only from ties with at least this many contacts."""
    target: str | None = None
    """The column to predict, in place of dynamic_overlap."""
    labels: str | None = None
    """A file of pairs to predict in place of overlap: with a value each, or a list of positives."""
    features: str | None = None
    """A file of node_a, node_b and your own columns, to use with the rest."""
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

    scenarios: CommaList[Scenario] = Field(get_args(Scenario), min_length=1)
    """The scenarios to run. The ranking rests on single, which always runs."""
    classifiers: Annotated[tuple[Any, ...], BeforeValidator(_split_classifiers)] = Field(
        get_args(Classifier), min_length=1
    )
    """The models to fit: these, or any scikit-learn classifier, as in GaussianNB or SVC(C=2)."""

    @field_serializer("classifiers")
    def _as_text(self, classifiers: tuple[Any, ...]) -> list[str]:
        return [str(classifier) for classifier in classifiers]


class ScoreSettings(LearningSettings):
    """Strength"""

    model: str | None = None
    """Score with this saved model, and learn nothing."""


class ValidateSettings(Encoded, Seeded):
    """Comparing with a survey"""

    labels: str | None = None
    """The survey: a file of pairs with a value each, or a list of positives. It is required."""
    threshold: float | None = None
    """Count a label of at least this as close, and give the AUC in place of Spearman's rho."""
    features: str | None = None
    """A file of node_a, node_b and your own columns, to compare with the rest."""
    sample: int = Field(500_000, ge=1, le=5_000_000)
    """The most labelled ties to use. They are held on the driver."""
