"""Which features add to a model of contacts, degrees and activity."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from tiewise.prediction.columns import SMALLEST_GAIN
from tiewise.report.content import Cell, Exhibit, Finding, Listing, Part, Plot
from tiewise.report.plots import prediction as plots
from tiewise.report.predictors import target_name
from tiewise.report.results import Results
from tiewise.report.words import count, decimal, listed, sentences

_QUESTION = "Which features add to contacts, degrees and activity?"
_MOST_DRAWN = 12


def parts(results: Results, ranked: pd.DataFrame) -> Iterator[Part]:
    """`ranked` is the ranking with each predictor's plain `name`."""
    others = ranked[ranked["predictor"] != "contacts"]
    if others.empty:
        answer, evidence = (
            "No feature was tried.",
            "Every feature but contacts is null or constant.",
        )
        yield Finding(_QUESTION, answer, evidence, "ranking", id="features")
    elif "added" not in ranked:
        answer = "These results are too old to tell. Run `tiewise predict --overwrite` to add it."
        yield Finding(_QUESTION, answer, _against_contacts(others), "ranking", id="features")
    else:
        by_gain = others.sort_values(["adds_beyond_chance", "added"], ascending=False)
        yield _finding(results, by_gain)
        yield _exhibit(results, by_gain)


def _finding(results: Results, by_gain: pd.DataFrame) -> Finding:
    facts = results.jobs["predict"].facts
    target, baseline = target_name(facts["target"]), facts["baseline_mcc"]
    lead, winners = by_gain.iloc[0], by_gain[by_gain["adds_beyond_chance"]]
    if len(winners) == 1:
        answer = f"One feature tells more about {target}: {lead['name']}."
    elif len(winners):
        answer = f"{len(winners):,} features tell more about {target}, led by {lead['name']}."
    elif facts["too_few_ties"]:
        answer = "There are too few ties to tell."
    else:
        answer = f"None. No feature tells more about {target} than chance would."
    evidence = sentences(
        "The number of contacts and the two people's degrees and events tell high from low with a "
        f"mean Matthews correlation (MCC) of {decimal(baseline, 3)}. With {lead['name']} too it is "
        f"{decimal(baseline + lead['added'], 3)}. With {count(len(by_gain), 'feature')} tried, a "
        f"gain counts from {decimal(max(lead['added_noise'], SMALLEST_GAIN), 3)}.",
        len(winners) > 1 and f"Also adding: {listed(winners['name'].iloc[1:], 4)}.",
        _against_contacts(by_gain),
    )
    best_alone = by_gain.sort_values("rank").iloc[0].to_dict()
    caution = sentences(
        facts["too_few_ties"]
        and f"With {count(facts['sampled_ties'], 'tie')} the noise is about "
        f"±{decimal(facts['noise'])}, so much of the order is chance.",
        best_alone["beats_contacts"]
        and not best_alone["adds_beyond_chance"]
        and f"The best feature on its own, {best_alone['name']}, adds nothing beyond chance: it "
        "may only reflect how connected or active the two people are.",
    )
    return Finding(
        _QUESTION,
        answer,
        evidence,
        "added",
        caution,
        id="features",
        observed=float(baseline + lead["added"]),
        chance=baseline,
        beyond_chance=bool(len(winners)) or (None if facts["too_few_ties"] else False),
    )


def _against_contacts(others: pd.DataFrame) -> str:
    """The paper's own comparison."""
    best = others.sort_values("rank").iloc[0]
    return (
        f"On its own the best feature is {best['name']}, at {decimal(best['mcc'])} against "
        f"{decimal(best['mcc'] - best['gain'])} for the number of contacts (noise "
        f"±{decimal(best['noise'], 3)})."
    )


def _exhibit(results: Results, by_gain: pd.DataFrame) -> Exhibit:
    facts, shown = results.jobs["predict"].facts, by_gain.head(_MOST_DRAWN)
    caption = (
        f"Even in a random network, {target_name(facts['target'])} depends on how many partners "
        "and events the two people have. Each feature is added to a model that knows those and the "
        f"number of contacts, whose mean MCC is {decimal(facts['baseline_mcc'])}. A feature adds "
        "only if its point clears its bar, which allows for ties that share a person and for the "
        f"number of features tried, and is never under {SMALLEST_GAIN}."
    )
    draw = partial(plots.added, ranked=shown, smallest=SMALLEST_GAIN)
    height = plots.rows_height(len(shown))
    rows: list[list[Cell | str]] = [
        [
            Cell(row["name"], "strong" if row["adds_beyond_chance"] else ""),
            decimal(row["added"], 3, signed=True),
            decimal(max(row["added_noise"], SMALLEST_GAIN), 3),
        ]
        for row in by_gain.to_dict("records")
    ]
    return Exhibit(
        "added",
        "What each feature adds",
        caption,
        [Plot("feature-gains", "Each feature's gain over the baseline", draw, height, height)],
        [Listing(["Feature", "Adds", "Needs"], rows, [1, 2], "Every feature's gain as a table")],
    )
