"""The closing summary of `predict`, as sentences and as facts for programs."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from tiewise.prediction.cutoffs import FOLDS, Cutoffs
from tiewise.prediction.sample import TrainingSample
from tiewise.results.manifest import Summary

# Good and poor predictors lie about 0.1 apart, so noise of half that blurs the ranking.
TOO_NOISY = 0.05
_SHOWN = 10
_MARKS = {"paper": "", "addition": " (addition)", "own": " (own)"}


def describe_suite(
    sample: TrainingSample,
    targets: list[Cutoffs],
    ranking: pd.DataFrame,
    scores: pd.DataFrame,
    baseline_mcc: float,
) -> Summary:
    others = ranking[ranking["predictor"] != "contacts"]
    noise = float(others["noise"].median()) if len(others) else 0.0
    means = scores[scores["scenario"] == "full"].groupby(["target", "model"], sort=False)["mcc"]
    adding = ranking[ranking["adds_beyond_chance"]].sort_values("added", ascending=False)
    facts = {
        **sample_facts(sample, targets),
        "fits": len(scores) * FOLDS,
        "best": list(ranking["predictor"][:3]),
        "partners": list(scores["partner"].dropna().unique()),
        "beat_contacts": list(ranking["predictor"][ranking["beats_contacts"]]),
        "baseline_mcc": baseline_mcc,
        "add_beyond_chance": list(adding["predictor"]),
        "noise": noise,
        "too_few_ties": noise > TOO_NOISY,
        "full": means.mean().reset_index().to_dict("records"),
    }
    lines = [
        f"Predicting {sample.target} on {len(sample):,} ties at {_count(len(targets[0]), 'cutoff')}"
        f": {len(scores) * FOLDS:,} fits.",
        *_ranking_lines(ranking),
        _additions(facts),
        _verdict(facts),
        *_full_lines(facts["full"]),
        *omissions(sample, targets),
    ]
    return Summary(lines, facts)


def sample_facts(sample: TrainingSample, targets: list[Cutoffs]) -> dict[str, Any]:
    return {
        "target": sample.target,
        "sampled_ties": len(sample),
        "sampled_people": int(sample.people.max()) + 1,
        "left_out": sample.unusable(),
        "cutoffs": {cutoffs.target: len(cutoffs) for cutoffs in targets},
        "skipped_cutoffs": [
            {"target": cutoffs.target, **asdict(skipped)}
            for cutoffs in targets
            for skipped in cutoffs.skipped
        ],
    }


def _ranking_lines(ranking: pd.DataFrame) -> Iterator[str]:
    always = (ranking["predictor"] == "contacts") | (ranking["origin"] == "own")
    adds_most = ranking["adds_beyond_chance"] & (ranking["added"].rank(ascending=False) <= 3)
    rows = ranking[(ranking["rank"] <= _SHOWN) | always | adds_most].to_dict("records")
    names = [row["predictor"] + _MARKS[row["origin"]] for row in rows]
    width = max(map(len, ["predictor", *names]))
    yield f"      {'predictor':<{width}}  mean MCC  against contacts   added"
    for name, row in zip(names, rows, strict=True):
        gain = f"     {row['gain']:+.3f} ±{row['noise']:.3f}  {row['added']:+.3f}"
        gain = "" if name == "contacts" else gain + " *" * row["adds_beyond_chance"]
        yield f"  {row['rank']:>2}  {name:<{width}}  {row['mcc']:>8.3f}{gain}"


def _additions(facts: dict[str, Any]) -> str:
    baseline = (
        f"Contacts, degrees and activity together have an MCC of {facts['baseline_mcc']:.3f}."
    )
    if winners := ", ".join(facts["add_beyond_chance"]):
        return f"{baseline} Adding to that beyond chance (*): {winners}."
    return f"{baseline} No predictor adds to that beyond chance."


def _verdict(facts: dict[str, Any]) -> str:
    winners = ", ".join(facts["beat_contacts"])
    found = (
        f"Better than contacts by more than the noise: {winners}."
        if winners
        else "No predictor beats contacts by more than the noise."
    )
    if not facts["too_few_ties"]:
        return found
    return (
        f"Too few ties to tell the predictors apart: the noise is about ±{facts['noise']:.2f}, so "
        f"much of this order is chance. {found}"
    )


def _full_lines(full: list[dict[str, Any]]) -> Iterator[str]:
    for target in dict.fromkeys(row["target"] for row in full):
        models = ", ".join(f"{r['model']} {r['mcc']:.3f}" for r in full if r["target"] == target)
        yield f"All predictors together, for {target}: {models}."


def omissions(sample: TrainingSample, targets: list[Cutoffs]) -> Iterator[str]:
    for reason, names in _by_reason(sample.unusable().items()).items():
        yield f"Left out as {reason}: {names}."
    for cutoffs in targets:
        skipped = _by_reason((skip.percentile, skip.reason) for skip in cutoffs.skipped)
        for reason, percentiles in skipped.items():
            yield f"Skipped for {cutoffs.target}, as it {reason}: percentile {percentiles}."


def _by_reason(items: Iterable[tuple[object, str]]) -> dict[str, str]:
    grouped: dict[str, list[str]] = {}
    for item, reason in items:
        grouped.setdefault(reason, []).append(str(item))
    return {reason: ", ".join(names) for reason, names in grouped.items()}


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + "s" * (number != 1)
