"""One side of a comparison: a tie table, and what is known of the observation behind it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyspark.sql import DataFrame

from tiewise.errors import InputError
from tiewise.prediction.columns import MODEL_FILE, STRENGTH
from tiewise.results.computed import Computed
from tiewise.results.folder import ResultsFolder
from tiewise.tie_table.provenance import Provenance
lazy from tiewise.prediction.model import StrengthModel


@dataclass(frozen=True)
class Side:
    """Its large tables are functions, so that a refusal need not wait for Spark to start."""

    settings: Mapping[str, Any]
    facts: Mapping[str, Any]
    activity: pd.DataFrame
    ties: Callable[[], DataFrame]
    model: StrengthModel | None = None
    strength: Callable[[], DataFrame] | None = None

    @classmethod
    def stored(cls, folder: ResultsFolder) -> Self:
        manifest, model, strength = folder.require("ties"), None, None
        if folder.current("score"):
            model = StrengthModel.load(folder.locate("score", MODEL_FILE), folder.engine)
            strength = partial(folder.frame, "score", STRENGTH.name)
        activity, ties = folder.read("ties", "activity"), partial(folder.frame, "ties", "ties")
        return cls(manifest.settings, manifest.facts, activity, ties, model, strength)

    @classmethod
    def returned(cls, ties: DataFrame) -> Self:
        computed = vars(ties).get("computed")
        if not isinstance(computed, Computed) or computed.job != "ties":
            raise InputError(
                "compare() takes results folders, or tie tables as `tiewise.ties` returned them. "
                "Another table does not record the activity of its observation."
            )
        settings = {k: v for s in computed.settings for k, v in s.model_dump(mode="json").items()}
        activity = pa.table(computed.tables["activity"]).to_pandas()
        return cls(settings, computed.summary.facts, activity, lambda: ties)

    @property
    def provenance(self) -> Provenance:
        return Provenance.model_validate(self.facts["provenance"])

    @property
    def events(self) -> int:
        return int(self.activity["events"].sum())

    def events_between(self, start: float, end: float) -> float:
        """Events are taken to be spread evenly over the part of each bin that was observed."""
        own, time = self.provenance, self.activity["time"]
        opens = np.maximum(time, own.start)
        lengths = np.maximum(np.minimum(time + self.activity["seconds"], own.end) - opens, 1e-3)
        until_end = 1 if end >= own.end else np.clip((end - opens) / lengths, 0, 1)
        until_start = np.clip((start - opens) / lengths, 0, 1)
        return float(((until_end - until_start) * self.activity["events"]).sum())
