"""The tables that `predict`, `score` and `validate` write."""

from tiewise.results.columns import Column, Table
from tiewise.tie_table.columns import SIGNATURES

WEEKLY_PROFILE = "weekly_profile"
"""The predictor that is all weekly shares together."""
ALL_PREDICTORS = "all"
"""The `predictor` of the full scenario."""
LABEL = "label"
"""The `target` when `--labels` gives it."""
MODEL_FILE = "strength-model.json"
SMALLEST_GAIN = 0.01
"""No fitted baseline is perfect, so on many ties a smaller gain passes any test without meaning."""
STRONG = 0.75
"""The `strength` from which `people/` counts a tie as strong."""

_TARGET = Column("target", "string", "what is predicted: a column of the tie table, or `label`")
_MODEL = Column(
    "model", "string", "`logistic`, `forest`, `qda`, `adaboost`, or a scikit-learn class"
)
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
        Column("noise", "float64", "two standard errors of `gain`, allowing for shared people"),
        Column("beats_contacts", "bool", "whether `gain` exceeds `noise`"),
        Column(
            "added", "float64", "the mean MCC it adds to a model of contacts, degrees and activity"
        ),
        Column(
            "added_noise",
            "float64",
            "the margin of chance in `added`: one-sided at 1%, corrected for the predictors tried",
        ),
        Column(
            "adds_beyond_chance",
            "bool",
            f"whether `added` exceeds both `added_noise` and {SMALLEST_GAIN}",
        ),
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
        Column("strength", "float64", "how close its two people are, as a percentile from 0 to 1"),
        Column(
            "predicted_overlap",
            "float64",
            "the percentile of its overlap rank as estimated from temporal features, from 0 to 1",
            "there was no overlap to learn from",
        ),
    ),
)
SCORE_NAMES = ("strength", "predicted_overlap")
VALIDATED_FIRST = (*SCORE_NAMES, "overlap", "dynamic_overlap", "contacts")
"""The first rows of `validation/`. The features follow, farthest from chance first."""

PEOPLE = Table(
    "people",
    "A subscriber",
    (
        *SIGNATURES.columns,
        Column(
            "strong_ties",
            "int32",
            f"how many of their ties in the tie table have a `strength` of {STRONG} or more",
        ),
    ),
)

VALIDATION = Table(
    "validation",
    "A score or a feature against the labels",
    (
        Column(
            "predictor", "string", "a column of `strength/`, of the tie table or of `--features`"
        ),
        Column("measure", "string", "`auc` for labels of two values, or else `spearman`"),
        Column("value", "float64", "that measure; under 0.5 (AUC) or 0, low values are the close"),
        Column("low", "float64", "the lower end of its 95% interval, allowing for shared people"),
        Column("high", "float64", "the upper end"),
        Column("gain", "float64", "`value` less that of `contacts`"),
        Column("gain_low", "float64", "the lower end of the 95% interval of `gain`"),
        Column("gain_high", "float64", "the upper end"),
        Column("ties", "int64", "how many labelled ties were used"),
    ),
)
