"""The strength model, its file, and the tables that it may score."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tiewise.errors import InputError
from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.blend import Blend
from tiewise.prediction.columns import LABEL, MODEL_FILE
from tiewise.prediction.estimator import Columns, Estimator
from tiewise.prediction.model_file import ModelFile
from tiewise.settings import Span
from tiewise.tie_table.provenance import Provenance

BLEND = "(blend)"
"""The name under which the estimator of labels is given the blend."""

_LENGTH_TOLERANCE = 0.1
_DAY = 86_400


class StrengthModel(ModelFile):
    """All that is needed to score another table on the same scale. It holds no person's id.

    `strength` comes from the first that it has of `labels`, `blend` and `overlap`.
    """

    FILE: ClassVar = MODEL_FILE
    COMMAND: ClassVar = "score"

    format: Literal["tiewise strength model"]
    version: Literal[2]
    sampled_ties: int
    seed: int = Field(ge=0, lt=2**32)
    """With a pair's ids, it decides which fold's trees score the pair."""
    provenance: Provenance | None
    own_features: list[str] = Field(default_factory=list)
    """The columns that came from `--features`."""
    overlap: Estimator | None = None
    blend: Blend | None = None
    labels: Estimator | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, content: Any) -> Any:
        """Format 1 held one estimator, which gave the strength."""
        if not isinstance(content, dict) or content.get("version") != 1:
            return content
        estimator = {key: content.get(key) for key in Estimator.model_fields}
        others = {key: value for key, value in content.items() if key not in estimator}
        return others | {
            "version": 2,
            "labels" if estimator["target"] == LABEL else "overlap": estimator,
        }

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if not (self.labels or self.blend or self.overlap):
            raise ValueError("it has nothing to score with")
        if self.labels and BLEND in self.labels.features and not self.blend:
            raise ValueError("its blend is missing")
        return self

    @property
    def features(self) -> list[str]:
        """The columns that it reads."""
        parts: list[Estimator | Blend] = [p for p in (self.overlap, self.blend, self.labels) if p]
        return list(dict.fromkeys(n for part in parts for n in part.features if n != BLEND))

    def score(self, columns: Columns, folds: Ints) -> tuple[Floats, Floats]:
        """Each tie's `strength` and `predicted_overlap`."""
        overlap = self.overlap(columns, folds) if self.overlap else np.full(len(folds), np.nan)
        strength = self.blend(columns, folds) if self.blend else overlap
        if self.labels:
            strength = self.labels({**columns, BLEND: strength}, folds)
        return strength, overlap

    def require_comparable(self, table: Provenance | None) -> None:
        """Refuse a table whose features do not mean what they meant in training."""
        if self.provenance is None or table is None:
            which = "The tie table" if table is None else "The table that the model learned from"
            raise InputError(
                f"{which} does not record its observation and settings, so the two cannot be "
                "compared. Use the Spark DataFrame or results folder that `ties` made."
            )
        if problems := list(differences(self.provenance, table)):
            lines = (f"\n  {problem}" for problem in problems)
            raise InputError("The model cannot score this tie table:" + "".join(lines))


def differences(model: Provenance, table: Provenance) -> Iterator[str]:
    """How a table's settings depart from a model's, each with the option that mends it."""
    learned, given = model.end - model.start, table.end - table.start
    if abs(given - learned) > _LENGTH_TOLERANCE * learned:
        yield (
            f"its observation lasts {given / _DAY:.4g} days and the model's {learned / _DAY:.4g}; "
            f"set --start and --end to within {_LENGTH_TOLERANCE:.0%} of that"
        )
    if table.timezone != model.timezone:
        yield f"its time zone is {table.timezone}; the model needs --timezone {model.timezone}"
    if table.burst_gap != model.burst_gap:
        yield (
            f"its burst gap is {Span(table.burst_gap)}; "
            f"the model needs --burst-gap {Span(model.burst_gap)}"
        )
    if table.weekly_groups != model.weekly_groups:
        yield (
            "its weekly groups are not the model's; make it with `tiewise run --model`, or with "
            "--weekly-groups-from the model's results folder"
        )
    if table.directed != model.directed:
        yield "one of the two is undirected, which changes reciprocity and daily_jsd"
