"""`tiewise.forecast`."""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from tiewise.events.api import frame_events
from tiewise.forecasting.columns import FORECAST, MODEL_FILE
from tiewise.forecasting.model import ForecastModel
from tiewise.forecasting.pipeline import forecast_ties, resolve_settings
from tiewise.forecasting.settings import HorizonSettings
from tiewise.input.settings import ReadSettings
from tiewise.results.computed import Computed
from tiewise.results.manifest import Summary
from tiewise.settings import split_settings
from tiewise.tie_table.settings import TieSettings


@dataclass(frozen=True, repr=False)
class Forecast:
    """Printing it gives the closing summary."""

    forecast: DataFrame
    """`node_a`, `node_b` and `p_active` for every tie."""
    backtest: pd.DataFrame
    calibration: pd.DataFrame
    model: ForecastModel
    """`model.save(file)` keeps it for later events."""
    summary: Summary
    computed: Computed

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines)


def forecast(
    events: Any,
    horizon: str | timedelta | None = None,
    subscribers: Any = None,
    exclude: Any = None,
    *,
    model: ForecastModel | str | os.PathLike[str] | None = None,
    work_dir: str | os.PathLike[str] | None = None,
    spark: SparkSession | None = None,
    **settings: Any,
) -> Forecast:
    """Each tie's probability of an event within `horizon`, computed before this returns.

    A saved `model` brings its own horizon. The other arguments are those of `tiewise.ties`.
    """
    given, reading = split_settings(settings, TieSettings, ReadSettings)
    wanted = HorizonSettings.parse({"horizon": horizon}).horizon
    with frame_events(events, work_dir, spark, **reading) as read:
        if not isinstance(model, ForecastModel | None):
            model = ForecastModel.load(model, lambda: read.engine)
        span, own = resolve_settings(wanted, given, model)
        found = forecast_ties(read, span, own, subscribers, exclude, model)
        tables: dict[str, pa.Table | DataFrame] = {"activity": found.events.activity()}
        if "rejected" in found.events.accounting:
            tables["rejected"] = found.events.rejected().materialise()
        frame = found.rows.materialise(*found.held)
    computed = Computed(
        "forecast",
        [read.settings, own, HorizonSettings(horizon=span)],
        found.summary,
        {FORECAST.name: frame, **found.tables, **tables},
        {MODEL_FILE: found.model.to_bytes()},
    )
    small = {name: table.to_pandas() for name, table in found.tables.items()}
    return Forecast(frame, **small, model=found.model, summary=found.summary, computed=computed)
