"""The tables that `predict` and `score` write."""

from tiewise.results.columns import Column, Table

WEEKLY_PROFILE = "weekly_profile"
"""The predictor that is all weekly shares together."""
ALL_PREDICTORS = "all"
"""The `predictor` of the full scenario."""
LABEL = "label"
"""The `target` when `--labels` gives it."""
MODEL_FILE = "strength-model.json"

_TARGET = Column("target", "string", "what is predicted: a column of the tie table, or `label`")
_MODEL = Column("model", "string", "`logistic`, `forest`, `qda` or `adaboost`")
_PERCENTILE = Column("percentile", "int32", "the cutoff's percentile among the positive values")
_PREDICTOR = Column("predictor", "string", "a column of the tie table or of `--features`")

SCORES = Table(
    "scores",
    "A model at one cutoff, under 3-fold cross-validation",
    (
        _TARGET,
        Column("scenario", "string", "`single`, `pair` or `full`"),
        Column("predictor", "string", "a column, `weekly_profile`, or `all` in the full scenario"),
        Column("partner", "string", "the other predictor of a pair", "it is not a pair"),
        _MODEL,
        _PERCENTILE,
        Column("cutoff", "float64", "a tie is high when its target is above this"),
        Column("mcc", "float64", "Matthews correlation of the held-out predictions"),
        Column("mcc_sd", "float64", "its standard deviation in a bootstrap over ties"),
    ),
)

RANKING = Table(
    "ranking",
    "A predictor on its own, best first",
    (
        _TARGET,
        Column("rank", "int32", "1 is the best"),
        Column("predictor", "string", "a column, or `weekly_profile`"),
        Column(
            "origin", "string", "`paper`, `addition` (beyond the paper) or `own` (`--features`)"
        ),
        Column("mcc", "float64", "the best model's MCC, averaged over the cutoffs"),
        Column("gain", "float64", "`mcc` less that of `contacts`"),
        Column("noise", "float64", "two standard deviations of `gain` in a bootstrap over people"),
        Column("beats_contacts", "bool", "whether `gain` exceeds `noise`"),
    ),
)

IMPORTANCE = Table(
    "importance",
    "A predictor's part in a full forest or AdaBoost model at one cutoff",
    (
        _TARGET,
        _MODEL,
        _PERCENTILE,
        _PREDICTOR,
        Column("importance", "float64", "its share of the decrease in impurity, over the folds"),
    ),
)

STRATIFIED = Table(
    "stratified",
    "Ties with similar contacts and a similar rank in one predictor",
    (
        _TARGET,
        _PREDICTOR,
        Column("band", "string", "the range of `contacts`, such as `4–9`"),
        Column("min_contacts", "int32", "the band's lower end, to sort by"),
        Column(
            "rank", "float64", "the ties' mean rank within the band, from 0 to 1; null is lowest"
        ),
        Column("ties", "int64", "how many ties"),
        Column("mean", "float64", "their mean target"),
        Column("p10", "float64", "its 10th percentile"),
        Column("p90", "float64", "its 90th percentile"),
    ),
)

PREDICT_TABLES = (RANKING, SCORES, IMPORTANCE, STRATIFIED)

STRENGTH = Table(
    "strength",
    "A tie",
    (
        Column("node_a", "id", "as in the tie table"),
        Column("node_b", "id", "as in the tie table"),
        Column("strength", "float64", "the percentile of its estimated overlap rank, from 0 to 1"),
    ),
)
