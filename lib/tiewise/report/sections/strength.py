"""The strength score beside its baselines."""

from collections.abc import Iterator
from functools import partial

from tiewise.report.content import Exhibit, Finding, Part, Plot
from tiewise.report.plots import prediction as plots
from tiewise.report.predictors import target_name
from tiewise.report.results import Results
from tiewise.report.style import BLUE, GREY, VERMILION
from tiewise.report.words import count, decimal, sentences

_QUESTION = "How good is the strength score?"


def parts(results: Results) -> Iterator[Part]:
    facts = results.jobs["score"].facts
    if "mcc" not in facts:
        yield Finding(
            _QUESTION,
            f"A saved model scored {count(facts['scored_ties'], 'tie')}.",
            "Nothing was learned or tested on this data. The report of the run that made the "
            "model says how well it does.",
            "methods",
        )
        return
    target, mcc = target_name(facts["target"]), facts["mcc"]
    gain = mcc["strength"] - mcc["contacts"]
    if gain > facts["noise"]:
        answer = f"It predicts {target} better than contact counts do."
    elif -gain > facts["noise"]:
        answer = f"It predicts {target} worse than contact counts do."
    else:
        answer = "It cannot be told apart from contact counts here."
    evidence = (
        f"On ties that it did not learn from, its mean MCC is {decimal(mcc['strength'])}, against "
        f"{decimal(mcc['contacts'])} for the number of contacts (noise "
        f"±{decimal(facts['noise'], 3)}) and "
        f"{decimal(mcc['best_full_model'])} for the best of the paper's models."
    )
    too_few = f"{count(facts['sampled_ties'], 'tie')} are too few for a reliable score."
    yield Finding(
        _QUESTION, answer, evidence, "score", sentences(facts["too_few_ties"] and too_few)
    )

    looks = {
        "strength": ("strength score", BLUE),
        "best_full_model": (f"best paper model ({plots.MODELS[facts['best_full_model']]})", GREY),
        "contacts": ("number of contacts", VERMILION),
    }
    drawn = []
    for measure, title, axis in (
        ("mcc", "Telling high from low", plots.MEAN_MCC),
        ("spearman", "Putting ties in order", "Spearman correlation"),
    ):
        known = [name for name in looks if facts[measure].get(name) is not None]
        values = [(looks[name][0], facts[measure][name]) for name in known]
        colours = [looks[name][1] for name in known]
        if known:
            draw = partial(plots.bars, values=values, colours=colours, x=axis, title=title)
            drawn.append(Plot(f"strength-{measure}", f"{axis}, for each score", draw, 1.7))
    caption = (
        f"Agreement with {target} on {count(facts['sampled_ties'], 'tie')}, each judged by a "
        "model that did not see it. The score is a gradient-boosted estimate from temporal "
        "features alone."
    )
    yield Exhibit("score", "The strength score against its baselines", caption, drawn)
