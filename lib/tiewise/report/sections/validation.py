"""The scores and the features against a survey."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from tiewise.prediction.columns import VALIDATED_FIRST
from tiewise.report.content import Cell, Exhibit, Finding, Listing, Part, Plot
from tiewise.report.plots import validation as plots
from tiewise.report.plots.prediction import rows_height
from tiewise.report.results import Results
from tiewise.report.words import count, decimal, printable, sentences

_QUESTION = "Does strength agree with what people say?"
_MEASURES = {"auc": "AUC", "spearman": "Spearman correlation"}
_MOST_DRAWN = 15


def parts(results: Results) -> Iterator[Part]:
    facts, table = results.jobs["validate"].facts, results.table("validate", "validation")
    table["name"] = table["predictor"].map(results.names)
    yield _finding(facts, table.set_index("predictor").to_dict("index"))
    yield _exhibit(facts, table)


def _finding(facts: dict[str, Any], rows: dict[Any, Any]) -> Finding:
    measure, contacts = _MEASURES[facts["measure"]], rows["contacts"]
    ties = count(facts["labelled_ties"], "labelled tie")
    if "strength" not in rows:
        answer = "There is no strength to compare. Run `tiewise score`, and then validate again."
        evidence = f"On {ties}, the {measure} of the number of contacts is {_interval(contacts)}."
        return Finding(_QUESTION, answer, evidence, "validation", id="validation")
    strength = rows["strength"]
    agrees = strength["low"] > facts["chance"]
    if not agrees:
        answer = "Not beyond chance."
    elif strength["gain_low"] > 0:
        answer = "Yes, and better than contact counts do."
    elif strength["gain_high"] < 0:
        answer = "Yes, but less well than contact counts do."
    else:
        answer = "Yes, though it cannot be told apart from contact counts."
    evidence = (
        f"On {ties} its {measure} is {_interval(strength)}, where chance is {facts['chance']:g} "
        f"and the number of contacts has {decimal(contacts['value'])}. The difference from "
        f"contacts is {_gain(strength)}."
    )
    return Finding(
        _QUESTION,
        answer,
        evidence,
        "validation",
        id="validation",
        observed=strength["value"],
        chance=facts["chance"],
        beyond_chance=agrees,
    )


def _exhibit(facts: dict[str, Any], table: pd.DataFrame) -> Exhibit:
    measure, shown = _MEASURES[facts["measure"]], table.head(_MOST_DRAWN)
    caption = sentences(
        f"Agreement with the labels of {count(facts['labelled_ties'], 'tie')} among "
        f"{count(facts['labelled_people'], 'person')}.",
        facts["threshold"] is not None
        and f"The AUC is the chance that a tie with a label of {facts['threshold']:g} or more "
        "has a higher value than another.",
        "The bars are 95% intervals that allow for ties which share a person. Left of the chance "
        "line, low values go with closeness. The features shown are the farthest from chance, so "
        "luck flatters them a little.",
    )
    rows: list[list[Cell | str]] = [
        [
            Cell(row["name"], "strong" if row["predictor"] in VALIDATED_FIRST else ""),
            _interval(row),
            "" if row["predictor"] == "contacts" else _gain(row),
            Cell(printable(row["predictor"], 200), "code"),
        ]
        for row in table.to_dict("records")
    ]
    draw = partial(plots.agreement, rows=shown, measure=measure, chance=facts["chance"])
    height = rows_height(len(shown))
    header = ["Measure", measure, "Against contacts", "Column"]
    return Exhibit(
        "validation",
        "Agreement with the survey",
        caption,
        [
            Plot(
                "validation", f"The {measure} of each measure with the labels", draw, height, height
            )
        ],
        [Listing(header, rows, [1, 2], "Every measure as a table")],
    )


def _interval(row: dict[Any, Any]) -> str:
    return f"{decimal(row['value'])} ({decimal(row['low'])} to {decimal(row['high'])})"


def _gain(row: dict[Any, Any]) -> str:
    return f"{decimal(row['gain'], 3, signed=True)} ±{decimal(row['gain_high'] - row['gain'], 3)}"
