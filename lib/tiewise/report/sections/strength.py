"""The predicted overlap beside its baselines, and what the strength score is made of."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tiewise.prediction.columns import SMALLEST_GAIN
from tiewise.report.content import Exhibit, Finding, Part, Plot
from tiewise.report.plots import prediction as plots
from tiewise.report.predictors import target_name
from tiewise.report.results import Results
from tiewise.report.style import BLUE, GREEN, GREY, VERMILION
from tiewise.report.words import count, decimal, sentences

_QUESTION = "Does the score find more than contacts, degrees and activity do?"


def parts(results: Results) -> Iterator[Part]:
    facts = results.jobs["score"].facts
    if "added" in facts:
        yield _finding(facts, "validate" in results.jobs)
        baseline = facts["baseline_mcc"]
        mcc = facts["mcc"] | {"baseline": baseline, "both": baseline + facts["added"]}
        yield _exhibit(facts["target"], facts["tested_ties"], mcc, facts["spearman"])
        return
    if "model" in facts:
        answer = f"A saved model scored {count(facts['scored_ties'], 'tie')}."
        evidence = (
            "Nothing was learned or tested on this data. The report of the run that made the "
            "model says how well it does."
        )
    elif "no_overlap" in facts:
        answer = "There is too little overlap to tell."
        evidence = "No overlap could be predicted, so timing has no part in the strength."
    else:
        yield from _of_the_first_release(facts)
        return
    yield Finding(_QUESTION, answer, evidence, "methods", id="strength")


def _of_the_first_release(facts: dict[str, Any]) -> Iterator[Part]:
    """Its `strength` was the predicted overlap, and was tested against no baseline of degrees."""
    answer = "These results are too old to tell. Run `tiewise score --overwrite` to add it."
    evidence = (
        f"Their strength is an estimate of {target_name(facts['target'])}, with a mean MCC of "
        f"{decimal(facts['mcc']['strength'])} against {decimal(facts['mcc']['contacts'])} for "
        "the number of contacts."
    )
    yield Finding(_QUESTION, answer, evidence, "score", id="strength")
    mcc, spearman = (
        {**facts[m], "predicted_overlap": facts[m]["strength"]} for m in ("mcc", "spearman")
    )
    yield _exhibit(facts["target"], facts["sampled_ties"], mcc, spearman)


def _finding(facts: dict[str, Any], is_validated: bool) -> Finding:
    target, baseline, mcc = target_name(facts["target"]), facts["baseline_mcc"], facts["mcc"]
    verdict = facts["adds_beyond_chance"] or (None if facts["too_few_ties"] else False)
    answer = {
        True: f"Yes. The ties' own features predict {target} beyond those.",
        False: f"No. What it predicts of {target}, those predict already.",
        None: "There are too few ties to tell.",
    }[verdict]
    evidence = (
        "On ties that were not learned from, contacts, degrees and activity have a mean MCC of "
        f"{decimal(baseline, 3)}, and with the predicted overlap too "
        f"{decimal(baseline + facts['added'], 3)}. A gain counts from "
        f"{decimal(max(facts['added_noise'], SMALLEST_GAIN), 3)}. On its own the predicted overlap "
        f"has {decimal(mcc['predicted_overlap'])}, against {decimal(mcc['contacts'])} for the "
        "number of contacts."
    )
    caution = sentences(
        facts["too_few_ties"]
        and f"{count(facts['sampled_ties'], 'tie')} are too few for a reliable estimate.",
        not is_validated
        and "Overlap is not closeness. To test the strength itself, give a survey to "
        "`tiewise validate`.",
    )
    return Finding(
        _QUESTION,
        answer,
        evidence,
        "score",
        caution,
        id="strength",
        observed=baseline + facts["added"],
        chance=baseline,
        beyond_chance=verdict,
    )


def _exhibit(target: str, ties: int, mcc: dict[str, Any], spearman: dict[str, Any]) -> Exhibit:
    looks = {
        "contacts": ("number of contacts", VERMILION),
        "predicted_overlap": ("predicted overlap", BLUE),
        "baseline": ("contacts, degrees, activity", GREY),
        "both": ("those and predicted overlap", GREEN),
        "best_full_model": ("the paper’s best model", GREY),
    }
    drawn = []
    for measure, scores, title, axis in (
        ("mcc", mcc, "Telling high from low", plots.MEAN_MCC),
        ("spearman", spearman, "Putting ties in order", "Spearman correlation"),
    ):
        if known := [name for name in looks if scores.get(name) is not None]:
            values = [(looks[name][0], scores[name]) for name in known]
            colours = [looks[name][1] for name in known]
            draw = partial(plots.bars, values=values, colours=colours, x=axis, title=title)
            drawn.append(Plot(f"strength-{measure}", f"{axis}, for each score", draw, 1.7))
    caption = (
        f"Agreement with {target_name(target)} on {count(ties, 'tie')}, "
        "each judged by a model that did not see it. The predicted overlap is a gradient-boosted "
        "estimate from temporal features alone."
    )
    return Exhibit("score", "The predicted overlap against its baselines", caption, drawn)
