"""The tables of `tiewise persistence`."""

from tiewise.results.columns import Column, Table

SIMILARITIES = ("jaccard", "cosine")
TYPES = ("loyal", "explorer", "avoider", "switcher")
TESTED_TYPES = ("switcher", "loyal", "avoider")
"""In order of precedence. Anyone else is an explorer."""
CONSISTENCIES = ("both", "jaccard", "cosine", "neither")


def _for_each_similarity(*columns: Column) -> list[Column]:
    return [
        Column(c.name.format(similarity), c.type, c.meaning, c.null_when)
        for c in columns
        for similarity in SIMILARITIES
    ]


_UNINFORMED = "no row is informative"
_NODE = Column("node", "id", "The person")
_SIMILARITY = Column("similarity", "string", "`jaccard` or `cosine`")
_PERIOD_PAIR = (
    Column("period_a", "int32", "The earlier period"),
    Column("period_b", "int32", "The later period"),
)
_ALPHA_SPREAD = (
    Column("rows", "int64", "How many alphas"),
    Column("mean", "float64", "Their mean"),
    Column("lower_quartile", "float64", "Their 25th percentile"),
    Column("median", "float64", "Their median"),
    Column("upper_quartile", "float64", "Their 75th percentile"),
)

PERIODS = Table(
    "periods",
    "A period",
    (
        Column("period", "int32", "Its number, from 0 in time order"),
        Column("start", "float64", "Unix seconds, included"),
        Column("end", "float64", "Unix seconds, not included"),
        Column("label", "string", "The label given, or else the period's local start"),
        Column("people", "int64", "People with an edge in it, outsiders left out"),
        Column("edges", "int64", "Pairs in contact in it, after the filter"),
        Column("seconds", "float64", "Its length, without the gaps of a merged period"),
    ),
)

PERSISTENCE = Table(
    "persistence",
    "A person, but no outsider, in two periods where they are active",
    (
        _NODE,
        *_PERIOD_PAIR,
        Column("jaccard", "float64", "Partners in both periods over partners in either"),
        Column("cosine", "float64", "The cosine between the two periods' weights by partner"),
        *_for_each_similarity(
            Column("alpha_{}", "float64", "The share of draws below it, less the share above"),
            Column("null_mean_{}", "float64", "The mean of the draws"),
            Column("null_sd_{}", "float64", "Their standard deviation"),
            Column("z_{}", "float64", "(observed − mean) / deviation", "no two draws differ"),
            Column("uninformative_{}", "bool", "It is positive and every draw equals it"),
        ),
        Column(
            "retention",
            "float64",
            "(c − E[c]) / (the smaller degree − E[c]), with c partners in both periods",
            "the denominator is 0",
        ),
    ),
)

EGOS = Table(
    "egos",
    "A person with at least one row in `persistence`",
    (
        _NODE,
        Column("measures", "int32", "How many rows"),
        *_for_each_similarity(
            Column("mean_alpha_{}", "float64", "The mean of their alphas"),
            Column("tmdt_{}", "float64", "The dispersion of their alphas (TMDT)"),
            Column(
                "type_{}",
                "string",
                "`loyal`, `explorer`, `avoider` or `switcher`, from the informative rows",
                _UNINFORMED,
            ),
        ),
        Column(
            "consistent",
            "string",
            "Where they are no switcher: `both`, `jaccard`, `cosine` or `neither`",
            "either type is null",
        ),
        Column(
            "retention",
            "float64",
            "The summed numerators of their rows' retention over the summed denominators",
            "the denominator is 0",
        ),
        *_for_each_similarity(
            Column("p_loyal_{}", "float64", "The p of alphas this high", _UNINFORMED),
            Column("p_avoider_{}", "float64", "The p of alphas this low", _UNINFORMED),
            Column("p_switcher_{}", "float64", "The p of alphas this unlike", _UNINFORMED),
        ),
    ),
)

GROUPS = Table(
    "groups",
    "A group of more than ten people, on one measure",
    (
        Column("attribute", "string", "The column of `--attributes`"),
        Column("group", "string", "Its value"),
        Column(
            "measure", "string", "`alpha_jaccard`, `alpha_cosine`, `tmdt_jaccard`, `tmdt_cosine`"
        ),
        Column("people", "int64", "Members who are in `egos`"),
        Column("bm_statistic", "float64", "Brunner-Munzel against everyone", "all values tie"),
        Column("bm_p", "float64", "Its two-sided p", "all values tie"),
        Column("ks_statistic", "float64", "Kolmogorov-Smirnov, signed: positive means lower"),
        Column("ks_p", "float64", "Its two-sided p"),
        Column("ks_location", "float64", "The value where the distributions are furthest apart"),
        Column("paper_rule", "bool", "One p is under 0.001 and the other under 0.01"),
        Column("direction", "string", "`higher` or `lower`: the sign of `difference`", "that is 0"),
        Column("permutation_p", "float64", "The two-sided p of `difference`, permuting people"),
        Column(
            "significant",
            "bool",
            "That p holds at a false discovery rate of 5%, and two checks agree",
        ),
        Column("difference", "float64", "Members' mean less that of others with as many partners"),
    ),
)

DISPERSION = Table(
    "robustness/dispersion",
    "A person's alphas for one similarity (Appendix A)",
    (
        _NODE,
        _SIMILARITY,
        Column("std", "float64", "Standard deviation"),
        Column("mad", "float64", "Mean distance from the mean"),
        Column("medad", "float64", "Mean distance from the median"),
        Column("iqr", "float64", "Percentile 100 − q less percentile q"),
        Column("qcd", "float64", "That difference over their sum", "the sum is 0"),
        Column("tmd", "float64", "`mad` between those percentiles", "no alpha is there"),
        Column("tmedd", "float64", "`medad` between those percentiles", "no alpha is there"),
        Column("tmdt", "float64", "`mad` inside Tukey's window"),
        Column("tmeddt", "float64", "`medad` inside Tukey's window"),
    ),
)

TRIMS = Table(
    "robustness/trims",
    "Two trims from 5 to 20 (Appendix B)",
    (
        _SIMILARITY,
        Column("trim_a", "int32", "One trim"),
        Column("trim_b", "int32", "The other"),
        Column("agreement", "float64", "The cosine between everyone's TMDTs", "all are 0"),
    ),
)

FILTERS = Table(
    "robustness/filters",
    "Two contact filters (Appendix E)",
    (
        Column("measure", "string", "A mean or TMDT column of `egos`"),
        Column("drop_a", "int32", "Contacts of up to this many seconds were dropped"),
        Column("drop_b", "int32", "The other filter"),
        Column("people", "int64", "People measured under both"),
        Column("agreement", "float64", "The cosine between their values", "all are 0"),
    ),
)

FILTERED_TYPES = Table(
    "robustness/filtered_types",
    "The population under one contact filter (Appendix F)",
    (
        _SIMILARITY,
        Column("drop_contacts", "int32", "Contacts of up to this many seconds were dropped"),
        Column("people", "int64", "People measured"),
        Column("mean_alpha", "float64", "The mean of their mean alphas", "no one is measured"),
        Column("mean_tmdt", "float64", "The mean of their TMDTs", "no one is measured"),
        *(Column(name, "int64", "People of this type") for name in TYPES),
    ),
)

CONSECUTIVE = Table(
    "robustness/consecutive",
    "The alphas of two consecutive periods (Appendix G)",
    (_SIMILARITY, *_PERIOD_PAIR, *_ALPHA_SPREAD),
)

DISTANCES = Table(
    "robustness/distances",
    "The alphas of periods equally far apart (Appendix G)",
    (_SIMILARITY, Column("distance", "int32", "`period_b` − `period_a`"), *_ALPHA_SPREAD),
)

ATTRIBUTES = "attributes"
"""The table of `--attributes` as it was read: `node`, and then the user's own columns."""

ROBUSTNESS = (DISPERSION, TRIMS, FILTERS, FILTERED_TYPES, CONSECUTIVE, DISTANCES)
TABLES = (PERIODS, PERSISTENCE, EGOS, GROUPS, *ROBUSTNESS)
