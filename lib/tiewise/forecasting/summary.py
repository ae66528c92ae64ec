"""The closing summary of `tiewise forecast`."""

from typing import Any

from tiewise.forecasting.columns import PLAIN_PREDICTORS, RELIABLE_ERROR

_MODELS = {
    "learned": "",
    "saved": "A saved model ranked the ties, and these events set the level.",
    "saved_too_late": "A saved model ranked the ties, and these events set the level. It learned "
    "from the time that the backtest scores, so the backtest uses one learned before that.",
}


def describe(facts: dict[str, Any]) -> list[str]:
    tested = facts["backtest"]["predictors"]
    own, horizon = tested["forecast"], facts["horizon"]
    lines = [
        f"{facts['expected_share']:.1%} of {facts['focal_ties']:,} ties are expected to be active "
        f"in the next {horizon}, with overall activity at {facts['growth']:.0%} of that in the "
        f"last {horizon}.",
        _MODELS[facts["model"]],
        f"Run {horizon} earlier on {own['ties']:,} ties, the method expected "
        f"{own['predicted']:.1%} to be active, and {own['observed']:.1%} were.",
    ]
    if own["auc"] is not None:
        plain = ", ".join(f"{tested[name]['auc']:.3f} for {name}" for name in PLAIN_PREDICTORS)
        lines.append(f"Its AUC was {own['auc']:.3f}, against {plain}.")
    error = f"the backtest's calibration error is {own['calibration_error']:.4f}"
    if facts["backtest"]["level_is_reliable"]:
        lines.append(f"The level held: {error}.")
    else:
        lines.append(
            f"The level is unreliable: {error}, which is over {RELIABLE_ERROR}. Use p_active to "
            "rank ties rather than as a probability."
        )
    return [line for line in lines if line]
