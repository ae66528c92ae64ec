"""The forecast model and its file."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from tiewise.errors import InputError
from tiewise.forecasting.columns import MODEL_FILE
from tiewise.forecasting.features import feature_names
from tiewise.forecasting.learning import Ranker
from tiewise.prediction.model_file import ModelFile
from tiewise.prediction.trees import check_trees
from tiewise.settings import Span, flag
from tiewise.tie_table.settings import TieSettings


class ForecastModel(ModelFile):
    """It ranks ties, and the events that it is given set the level. It holds no person's id."""

    FILE: ClassVar = MODEL_FILE
    COMMAND: ClassVar = "forecast"

    format: Literal["tiewise forecast model"]
    version: Literal[1]
    horizon: Span = Field(ge=1)
    burst_gap: Span
    burst_gaps: tuple[Span, ...]
    directed: bool
    sampled_ties: int
    learned_until: float
    """The end of the events that it learned from, in Unix seconds."""
    features: list[str]
    ranker: Ranker = Field(repr=False)

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        if self.features != feature_names(self.burst_gaps):
            raise ValueError("it has other features")
        if len(self.ranker.weights) != len(self.features):
            raise ValueError("it needs one weight for each feature")
        check_trees(self.ranker.trees, len(self.features) + 1)
        return self

    def followed_by(self, horizon: Span | None, settings: TieSettings) -> TieSettings:
        """`settings` with the model's burst gaps. Any that the user gave must be the model's."""
        own = {"burst_gap": self.burst_gap, "burst_gaps": self.burst_gaps}
        given = {name: getattr(settings, name) for name in own.keys() & settings.model_fields_set}
        for name, value in (given | {"horizon": horizon}).items():
            if value not in (None, needed := getattr(self, name)):
                shown = ",".join(map(str, needed)) if isinstance(needed, tuple) else needed
                raise InputError(
                    f"--model was learned with {flag(name)} {shown or 'unset'}. Leave "
                    f"{flag(name)} out, or leave --model out to learn another."
                )
        return settings.model_copy(update=own)
