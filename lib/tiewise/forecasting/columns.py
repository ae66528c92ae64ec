"""Every column that `tiewise forecast` writes."""

from tiewise.results.columns import Column, Table
from tiewise.tie_table.columns import PAIR

MODEL_FILE = "forecast-model.json"

PLAIN_PREDICTORS = frozendict(freshness=-1, contacts=1, active_days=1)
"""The baselines of one column, each with the sign that makes more mean a livelier tie."""
RELIABLE_ERROR = 0.03
"""The largest calibration error of a backtest at which the level counts as reliable."""

FORECAST = Table(
    "forecast",
    "One row for each focal tie.",
    (
        *PAIR,
        Column(
            "p_active",
            "float64",
            "The probability of an event within `--horizon` after the observation's end.",
        ),
    ),
)

_PREDICTOR = Column(
    "predictor",
    "string",
    "`forecast`, or a baseline: `freshness` (the last contact's time), `contacts`, "
    "`active_days` or `people` (the two people's activity on all their ties).",
)

BACKTEST = Table(
    "backtest",
    "One row for each predictor, run one horizon before the end and scored on what followed.",
    (
        _PREDICTOR,
        Column("ties", "int64", "How many ties were scored: those known then, or a sample."),
        Column(
            "auc",
            "float64",
            "The chance that a tie which was active ranks above one which was not.",
            "all of the ties were active, or none",
        ),
        Column("brier", "float64", "Mean squared difference between probability and outcome."),
        Column(
            "calibration_error",
            "float64",
            "Mean over the ties of abs(`predicted` − `observed`) in their bin of `calibration/`.",
        ),
        Column("predicted", "float64", "The mean probability."),
        Column("observed", "float64", "The share of the ties that were active."),
    ),
)

CALIBRATION = Table(
    "calibration",
    "One row for each predictor and each tenth of the range of probabilities that holds a tie.",
    (
        _PREDICTOR,
        Column("bin", "int32", "0 for probabilities under 0.1, and so on to 9."),
        Column("ties", "int64", "How many ties of the backtest are in the bin."),
        Column("predicted", "float64", "Their mean probability."),
        Column("observed", "float64", "The share of them that were active."),
    ),
)

FORECAST_TABLES = (FORECAST, BACKTEST, CALIBRATION)
