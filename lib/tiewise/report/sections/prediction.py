"""Which features predict overlap, alone, in pairs and all together."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from tiewise.report.content import Cell, Exhibit, Listing, Part, Plot
from tiewise.report.plots import prediction as plots
from tiewise.report.predictors import target_name
from tiewise.report.results import Results
from tiewise.report.sections import prediction_added as additions
from tiewise.report.style import BLUE
from tiewise.report.words import decimal, listed, printable, sentences
from tiewise.settings import Span
from tiewise.tie_table.columns import burst_gap_of

_MOST_RANKED = 48
_MOST_PAIRED = 14
_MOST_IMPORTANT = 13
_PAPERS_STRATIFIED = ("bursts", "daily_jsd", "stability")
_ORIGINS = {"paper": "", "addition": "beyond the paper", "own": "your own"}


def parts(results: Results) -> Iterator[Part]:
    ranked = results.table("predict", "ranking").sort_values("rank", ignore_index=True)
    ranked["name"] = ranked["predictor"].map(results.names)
    scores = results.table("predict", "scores")
    target = results.jobs["predict"].facts["target"]
    best = _best_models(scores[scores["target"] == target])
    yield from additions.parts(results, ranked)
    yield _ranking(results, ranked, best)
    yield _stratified(results, ranked)
    yield _pairs(results, ranked, best)
    yield _full(results, scores[scores["scenario"] == "full"])
    yield _burst_gaps(results, ranked)


def _best_models(scores: pd.DataFrame) -> pd.DataFrame:
    """At each cutoff, the row of the model that scored highest."""
    keys = ["scenario", "predictor", "partner", "percentile"]
    return scores.sort_values(["mcc", "model"]).drop_duplicates(keys, keep="last")


def _leading(ranked: pd.DataFrame, most: int) -> pd.DataFrame:
    return ranked[(ranked["rank"] <= most) | (ranked["predictor"] == "contacts")]


def _ranking(results: Results, ranked: pd.DataFrame, best: pd.DataFrame) -> Exhibit:
    facts, shown = results.jobs["predict"].facts, _leading(ranked, _MOST_RANKED)
    singles = best[best["scenario"] == "single"]
    by_cutoff = singles.pivot(index="predictor", columns="percentile", values="mcc")
    draw = partial(plots.ranking, ranked=shown, by_cutoff=by_cutoff.loc[shown["predictor"]])
    height = plots.rows_height(len(shown), 1.5)
    left_out = [printable(name) for name in facts["left_out"]]
    caption = sentences(
        f"How well each feature alone tells ties above a cutoff of {target_name(facts['target'])} "
        "from those below it, with the best model for each. An MCC of 0 is chance and 1 is "
        "perfect. The bars show the noise in the difference from contacts: a feature beats "
        "contacts only if its bar clears the line.",
        len(shown) < len(ranked) and f"The table has all {len(ranked):,} features.",
        left_out and f"Left out as empty or constant: {listed(left_out, 8)}.",
    )
    rows: list[list[Cell | str]] = [
        [
            str(row["rank"]),
            Cell(row["name"], "strong" if row["beats_contacts"] else "", _ORIGINS[row["origin"]]),
            decimal(row["mcc"], 3),
            ""
            if row["predictor"] == "contacts"
            else f"{decimal(row['gain'], 3, signed=True)} ±{decimal(row['noise'], 3)}",
            Cell(printable(row["predictor"], 200), "code"),
            results.names.meaning(row["predictor"]),
        ]
        for row in ranked.to_dict("records")
    ]
    header = ["Rank", "Feature", "MCC", "Against contacts", "Column", "Definition"]
    return Exhibit(
        "ranking",
        "Each feature on its own",
        caption,
        [Plot("feature-ranking", "The MCC of each feature alone", draw, height, height)],
        [Listing(header, rows, [2, 3], "The ranking as a table, with definitions")],
    )


def _stratified(results: Results, ranked: pd.DataFrame) -> Part:
    groups = results.table("predict", "stratified")
    if groups.empty:
        return None
    target = results.jobs["predict"].facts["target"]
    groups = groups[(groups["target"] == target) & (groups["ties"] > 10)]
    varies = groups[groups.duplicated(["predictor", "band"], keep=False)]
    usable = set(varies["predictor"]) - {"contacts"}
    best = [name for name in ranked["predictor"] if name in usable]
    chosen = [*best[:1], *(name for name in _PAPERS_STRATIFIED if name in usable), *best]
    chosen = list(dict.fromkeys(chosen))[:4]
    if not chosen:
        return None
    varies = varies[varies["predictor"].isin(chosen)].copy()
    bands = list(varies.sort_values("min_contacts")["band"].unique())
    # The bands' spreads overlap so much that more than one would hide the lines.
    shaded = bands[len(bands) // 2]
    varies.loc[varies["band"] != shaded, ["p10", "p90"]] = None
    low, high = varies[["p10", "mean"]].min().min(), varies[["p90", "mean"]].max().max()
    draw = partial(
        plots.stratified,
        bands=bands,
        y=f"{target_name(target).capitalize()} (mean)",
        limits=(low, high + (0.04 * (high - low) or 1)),
    )
    drawn = [
        Plot(
            f"within-bands-{place}",
            f"{target_name(target).capitalize()} by the rank of {results.names(name)}",
            partial(draw, groups=varies[varies["predictor"] == name], name=results.names(name)),
            3.2,
        )
        for place, name in enumerate(chosen, 1)
    ]
    caption = (
        "Each line holds ties with about the same number of contacts, ranked by one feature. A "
        "line that slopes shows what the feature knows and the count does not. The shading holds "
        f"the middle 80% of the ties in the band {shaded}."
    )
    return Exhibit("bands", "What features add at equal intensity", caption, drawn)


def _pairs(results: Results, ranked: pd.DataFrame, best: pd.DataFrame) -> Part:
    paired = best[best["scenario"] == "pair"]
    if paired.empty:
        return None
    alone = _leading(ranked, _MOST_PAIRED)
    errors = best[best["scenario"] == "single"].groupby("predictor")["mcc_sd"].mean()
    alone = alone.assign(mcc_sd=alone["predictor"].map(errors))
    means: dict[Any, float] = paired.groupby(["partner", "predictor"])["mcc"].mean().to_dict()
    with_each = {
        results.names(partner): [
            means.get((partner, name), means.get((name, partner), float("nan")))
            for name in alone["predictor"]
        ]
        for partner in results.jobs["predict"].facts["partners"]
    }
    pair = max(means, key=means.__getitem__)
    caption = (
        "The leading features alone, with two bootstrap standard deviations, and then paired with "
        "each of the best three and with the number of contacts. The best pair is "
        f"{' with '.join(map(results.names, pair))}, at {decimal(means[pair])}; the best single "
        f"feature reaches {decimal(ranked['mcc'].iloc[0])}."
    )
    draw = partial(plots.pairs, alone=alone, paired=with_each)
    height = 1.0 + 0.22 * len(alone)
    plot = Plot(
        "feature-pairs", "The MCC of features alone and in pairs", draw, height, height + 0.6
    )
    return Exhibit("pairs", "One feature against two", caption, [plot])


def _full(results: Results, full: pd.DataFrame) -> Part:
    if full.empty:
        return None
    facts = results.jobs["predict"].facts
    low, high = (full["mcc"] - 2 * full["mcc_sd"]).min(), (full["mcc"] + 2 * full["mcc_sd"]).max()
    limits = min(low, 0), max(1.05 * high, 0.1)
    targets = sorted(full["target"].unique(), key=lambda target: target != facts["target"])
    if results.jobs["ties"].facts["shorter_than_a_window"]:
        targets = targets[:1]  # the two overlaps are the same
    drawn = [
        Plot(
            "full-model" + "-static" * (target != facts["target"]),
            f"The MCC of each model at each cutoff of {target_name(target)}",
            partial(
                plots.full_model,
                scores=full[full["target"] == target],
                title=f"Predicting {target_name(target)}",
                limits=limits,
            ),
            3.2,
        )
        for target in targets
    ]
    means = full[full["target"] == facts["target"]].groupby("model")["mcc"].mean()
    importances = list(_importances(results, facts["target"]))
    caption = sentences(
        f"With every feature, the best model ({plots.model_name(means.idxmax())}) reaches a mean "
        f"MCC of {decimal(means.max())}. The shading is two bootstrap standard deviations.",
        importances
        and "Importance is a feature's share of the decrease in impurity, averaged over the "
        "cutoffs. Features that say the same thing split it between them.",
    )
    return Exhibit("full-model", "All features together", caption, [*drawn, *importances])


def _importances(results: Results, target: str) -> Iterator[Plot]:
    table = results.table("predict", "importance")
    if table.empty:
        return
    for model, rows in table[table["target"] == target].groupby("model"):
        means = rows.groupby("predictor")["importance"].mean().nlargest(_MOST_IMPORTANT)
        name = plots.model_name(model)
        draw = partial(
            plots.bars,
            values=[(results.names(str(predictor)), mean) for predictor, mean in means.items()],
            colours=BLUE,
            x="Importance (share of the total)",
            title=f"What the {name} model uses",
        )
        file = re.sub(r"\W+", "-", str(model).lower())
        yield Plot(f"importance-{file}", f"Feature importance in the {name} model", draw, 3.2)


def _burst_gaps(results: Results, ranked: pd.DataFrame) -> Part:
    own = Span(results.jobs["ties"].facts["provenance"]["burst_gap"])
    gaps = [own if name == "bursts" else burst_gap_of(name) for name in ranked["predictor"]]
    sweep = ranked.assign(gap=pd.Series(gaps, dtype=float)).dropna(subset="gap")
    sweep = sweep.drop_duplicates("gap").sort_values("gap")
    if len(sweep) < 2:
        return None
    sweep["label"] = [str(Span(gap)) for gap in sweep["gap"]]
    top = sweep.sort_values("rank").iloc[0]
    caption = (
        "A burst is a run of contacts with no longer gap than this. Counting bursts does best at "
        f"{top['label']}, with a mean MCC of {decimal(top['mcc'])}. The bars show the noise in "
        "the difference from contacts."
    )
    draw = partial(plots.burst_gaps, sweep=sweep)
    plot = Plot("burst-gaps", "The MCC of the number of bursts at each gap", draw)
    return Exhibit("burst-gaps", "Which burst gap serves best", caption, [plot])
