"""The settings of `tiewise forecast`."""

from pydantic import field_validator

from tiewise.settings import Settings, Span

TABLE_ONLY = ("window", "step", "overlap_series", "weekly_groups", "weekly_groups_from")
"""These tie settings shape columns of the tie table that a forecast does not read."""


class HorizonSettings(Settings):
    """Forecasting"""

    horizon: Span | None = None
    """Forecast whether each tie has an event within this time after the observation's end."""

    @field_validator("horizon")
    @classmethod
    def _is_long_enough(cls, span: Span | None) -> Span | None:
        if span is not None and span < 1:
            raise ValueError("must be at least 1s")
        return span


class ForecastSettings(HorizonSettings):
    """Forecasting"""

    model: str | None = None
    """A forecast-model.json to use in place of learning one. It brings its own horizon."""
