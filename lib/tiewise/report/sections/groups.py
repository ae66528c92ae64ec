"""Which groups of people differ in persistence. `groups/` holds none of ten people or fewer."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tiewise.report.content import Cell, Exhibit, Finding, Listing, Part
from tiewise.report.results import Results
from tiewise.report.words import count, listed, printable, sentences

_ID = "groups"
_QUESTION = "Which groups differ?"
_MOST_LISTED = 150
_GROUP = ["attribute", "group"]
# Each measure's heading, and what it means to be higher or lower in it.
_MEASURES = {
    "alpha_jaccard": ("Alpha, Jaccard", "more persistent", "less persistent"),
    "alpha_cosine": ("Alpha, cosine", "more persistent", "less persistent"),
    "tmdt_jaccard": ("TMDT, Jaccard", "less consistent", "more consistent"),
    "tmdt_cosine": ("TMDT, cosine", "less consistent", "more consistent"),
}


def parts(results: Results) -> Iterator[Part]:
    if results.jobs["persistence"].facts["groups"] is None:
        return
    tests = results.table("persistence", "groups")
    if tests.empty:
        answer = "None was tested: no group has more than ten measured people."
        yield Finding(_QUESTION, answer, "Smaller groups are never reported.", "methods", id=_ID)
        return
    yield _finding(tests, results.jobs["persistence"].facts)
    yield _table(tests)


def _finding(tests: pd.DataFrame, facts: Mapping[str, Any]) -> Finding:
    tested = len(tests.drop_duplicates(_GROUP))
    found = tests[tests["significant"]].sort_values("permutation_p", kind="stable")
    found = found.drop_duplicates(_GROUP)
    is_adjusted, within = "difference" in tests, facts.get("within")
    method = "by permuting people"
    method += " who have about as many partners" * is_adjusted
    method += f", inside the blocks of “{printable(within['attribute'])}”" if within else ""
    method += f", at a 5% false discovery rate over {count(len(tests), 'test')}"
    if found.empty:
        answer = f"None of the {count(tested, 'group')} differs by more than chance would give."
        evidence = f"Each group was compared with everyone {method}."
    else:
        verb = "differs" if len(found) == 1 else "differ"
        answer = (
            f"{len(found):,} of {count(tested, 'group')} {verb} by more than chance would give."
        )
        evidence = f"{listed(map(_described, found.to_dict('records')), 4)}. Tested {method}."
    unconfirmed = int((tests["paper_rule"] & ~tests["significant"]).sum())
    caution = sentences(
        not is_adjusted
        and "These tests do not allow for people's numbers of partners, which alone can set a "
        "group apart. Running persistence again does.",
        unconfirmed
        and f"The paper's own rule would flag {count(unconfirmed, 'more difference')}. It takes "
        "one person's alphas as independent, so it flags even random groups too often.",
    )
    return Finding(
        _QUESTION,
        answer,
        evidence,
        "groups",
        caution,
        id=_ID,
        observed=len(found),
        chance=0,
        beyond_chance=not found.empty if is_adjusted else None,
    )


def _described(test: Mapping[Any, Any]) -> str:
    _, higher, lower = _MEASURES[test["measure"]]
    how = {"higher": higher, "lower": lower}.get(test["direction"], "different")
    return f"“{printable(test['attribute'])}: {printable(test['group'])}” is {how}"


def _table(tests: pd.DataFrame) -> Exhibit:
    groups = [rows for _, rows in tests.groupby(_GROUP)]
    by_p = np.argsort([rows["permutation_p"].min() for rows in groups], kind="stable")
    shown = [groups[place] for place in sorted(by_p[:_MOST_LISTED])]
    rows, previous = [], None
    for group in shown:
        first, by_measure = group.iloc[0], {row["measure"]: row for row in group.to_dict("records")}
        if first["attribute"] != previous:
            rows.append([Cell(printable(first["attribute"]))])
        previous = first["attribute"]
        name = Cell(printable(first["group"]), "inset", f"({first['people']:,} people)")
        rows.append([name, *(_verdict(by_measure.get(measure)) for measure in _MEASURES)])
    caption = sentences(
        "Each group of more than ten people against everyone, with its permutation p. An arrow "
        "marks a difference that holds at a false discovery rate of 5%.",
        tests["paper_rule"].any()
        and "A dagger (†) marks what the paper's Brunner-Munzel and Kolmogorov-Smirnov rule flags.",
        len(shown) < len(groups)
        and f"These are the {len(shown)} of {len(groups):,} groups with the smallest p.",
    )
    header = ["Group", *(words[0] for words in _MEASURES.values())]
    listing = Listing(header, rows, range(1, len(header)))
    return Exhibit("groups", "Groups against everyone", caption, listings=[listing])


def _verdict(test: Mapping[Any, Any] | None) -> Cell:
    if test is None or pd.isna(test["permutation_p"]):
        return Cell("")
    value = test["permutation_p"]
    p = "† " * bool(test["paper_rule"])
    p += "p<0.001" if value < 0.001 else f"p={value:.{3 if value < 0.1 else 2}f}"
    if test["significant"] and test["direction"] == "higher":
        return Cell("▲ higher", "higher", p)
    if test["significant"] and test["direction"] == "lower":
        return Cell("▼ lower", "lower", p)
    return Cell(p, "faint")
