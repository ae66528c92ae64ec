"""Which ties will last: the forecast, judged by its backtest."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tiewise.forecasting.columns import CALIBRATION, RELIABLE_ERROR
from tiewise.report.content import Cell, Exhibit, Finding, Listing, Part, Plot, Section
from tiewise.report.methods.reading import span_as_set
from tiewise.report.plots import forecast as plots
from tiewise.report.results import Results
from tiewise.report.words import count, decimal, percent, sentences

_PREDICTORS = {
    "forecast": "forecast",
    "freshness": "time of the last contact",
    "contacts": "number of contacts",
    "active_days": "days with contact",
    "people": "the two people's activity",
}
_ANSWERS = {
    True: "Yes, and better than by counting contacts or going by the last one.",
    None: "Too few ties stayed active, or too few fell silent, to tell.",
}


def section(results: Results) -> Section:
    return Section.of(
        "forecast",
        "Which ties will last",
        "A log carries its own test: some ties that it shows at one time are active later, and "
        "some are not. The forecast learns from the last such stretch. To judge it, the same "
        "method was run one horizon earlier and scored on what then happened.",
        _parts(results),
    )


def _parts(results: Results) -> Iterator[Part]:
    facts = results.jobs["forecast"].facts
    yield _finding(facts)
    horizon = span_as_set(facts["horizon"])
    draw = partial(plots.probabilities, shares=facts["histogram"], mean=facts["expected_share"])
    yield Exhibit(
        "forecast-ties",
        f"The next {horizon}",
        f"Of {count(facts['focal_ties'], 'tie')}, {percent(facts['expected_share'])} are expected "
        f"to be active, with overall activity at {facts['growth']:.0%} of that in the last "
        f"{horizon}. The folder forecast/ has each tie's probability.",
        [Plot("forecast", "The distribution of the forecast probabilities", draw, 2.4)],
    )
    yield _backtest(results, facts)


def _finding(facts: dict[str, Any]) -> Finding:
    test, horizon = facts["backtest"], span_as_set(facts["horizon"])
    own, rival = test["predictors"]["forecast"], test["best_baseline"]
    chance = rival and max(test["predictors"][rival]["auc"], 0.5)
    if test["beats_baselines"] is not False:
        answer = _ANSWERS[test["beats_baselines"]]
    elif chance - 0.5 > test["noise"]:
        answer = f"No better than by {'the ' * (rival != 'people')}{_PREDICTORS[rival]} alone."
    else:
        answer = "No: the forecast cannot be told from a guess."
    evidence = sentences(
        rival
        and f"Run {horizon} earlier, the forecast had an AUC of {decimal(own['auc'], 3)}, against "
        f"{decimal(test['predictors'][rival]['auc'], 3)} for the best baseline, "
        f"{_PREDICTORS[rival]}"
        + (f" (noise ±{decimal(test['noise'], 3)})." if test["noise"] else "."),
        f"In that backtest it expected {percent(own['predicted'])} of "
        f"{count(own['ties'], 'tie')} to be active, and {percent(own['observed'])} were.",
    )
    caution = sentences(
        not test["level_is_reliable"]
        and "The level is unreliable: the backtest's calibration error is "
        f"{decimal(own['calibration_error'], 4)}, which is over {RELIABLE_ERROR}. Use the "
        "probabilities to rank ties."
    )
    return Finding(
        f"Can we tell which ties will be active in the next {horizon}?",
        answer,
        evidence,
        "backtest",
        caution,
        id="forecast",
        observed=own["auc"],
        chance=chance,
        beyond_chance=test["beats_baselines"],
    )


def _backtest(results: Results, facts: dict[str, Any]) -> Exhibit:
    tested = facts["backtest"]["predictors"]
    bins = results.table("forecast", CALIBRATION.name).query("predictor == 'forecast'")
    draw = partial(plots.calibration, bins=bins.sort_values("bin"))
    drawn = [Plot("backtest-calibration", "Share active against forecast probability", draw, 2.8)]
    if tested["forecast"]["auc"] is not None:
        aucs = {label: tested[name]["auc"] for name, label in _PREDICTORS.items()}
        draw = partial(plots.ranking, aucs=aucs)
        drawn.insert(0, Plot("backtest-auc", "AUC of the forecast and its baselines", draw, 2.8))
    rows = []
    for name, label in _PREDICTORS.items():
        values = (tested[name][measure] for measure in ("auc", "brier", "calibration_error"))
        cells = ["–" if value is None else decimal(value, 3) for value in values]
        rows.append(
            [Cell(text, "strong" if name == "forecast" else "") for text in (label, *cells)]
        )
    listing = Listing(["Predictor", "AUC", "Brier score", "Calibration error"], rows, (1, 2, 3))
    caption = (
        f"The method was given the events up to {span_as_set(facts['horizon'])} before the end, "
        f"and scored on {count(tested['forecast']['ties'], 'tie')}. AUC is the chance that a tie "
        "which was active ranks above one which was not. For the other two measures, lower is "
        "better. The bars on the curve are two standard errors."
    )
    return Exhibit("backtest", "The backtest", caption, drawn, [listing])
