"""The closing summaries of `predict` and `score`, as sentences and as facts for programs."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from tiewise.prediction.cutoffs import FOLDS, Cutoffs
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.sample import Sample
from tiewise.results.manifest import Summary

# Good and poor predictors lie about 0.1 apart, so noise of half that blurs the ranking.
_TOO_NOISY = 0.05
_SHOWN = 10
_MARKS = {"paper": "", "addition": " (addition)", "own": " (own)"}


def describe_suite(
    sample: Sample, targets: list[Cutoffs], ranking: pd.DataFrame, scores: pd.DataFrame
) -> Summary:
    others = ranking[ranking["predictor"] != "contacts"]
    noise = float(others["noise"].median()) if len(others) else 0.0
    means = scores[scores["scenario"] == "full"].groupby(["target", "model"], sort=False)["mcc"]
    facts = {
        **_sample_facts(sample, targets),
        "fits": len(scores) * FOLDS,
        "best": list(ranking["predictor"][:3]),
        "partners": list(scores["partner"].dropna().unique()),
        "beat_contacts": list(ranking["predictor"][ranking["beats_contacts"]]),
        "noise": noise,
        "too_few_ties": noise > _TOO_NOISY,
        "full": means.mean().reset_index().to_dict("records"),
    }
    lines = [
        f"Predicting {sample.target} on {len(sample):,} ties at {_count(len(targets[0]), 'cutoff')}"
        f": {len(scores) * FOLDS:,} fits.",
        *_ranking_lines(ranking),
        _verdict(facts),
        *_full_lines(facts["full"]),
        *_omissions(sample, targets),
    ]
    return Summary(lines, facts)


def describe_strength(
    sample: Sample,
    cutoffs: Cutoffs,
    spearman: dict[str, float | None],
    mcc: dict[str, float],
    full_mcc: dict[str, float],
    noise: float,
) -> Summary:
    """`spearman` and `mcc` are those of `strength` and of `contacts`."""
    best = max(full_mcc, key=full_mcc.__getitem__)
    facts = {
        **_sample_facts(sample, [cutoffs]),
        "spearman": spearman,
        "mcc": mcc | {"best_full_model": full_mcc[best]},
        "best_full_model": best,
        "noise": noise,
        "too_few_ties": noise > _TOO_NOISY,
    }
    shown = {name: "none" if value is None else f"{value:.3f}" for name, value in spearman.items()}
    beats = "beats" if mcc["strength"] - mcc["contacts"] > noise else "does not beat"
    lines = [
        f"Learned from {len(sample):,} ties. Held-out agreement with {sample.target}:",
        f"  {'':<34}{'Spearman':>8}{'mean MCC':>10}",
        *(f"  {name:<34}{shown[name]:>8}{mcc[name]:>10.3f}" for name in mcc),
        f"  {f'the paper’s best model ({best})':<34}{'':>8}{full_mcc[best]:>10.3f}",
        f"In MCC, strength {beats} contacts by more than the noise (±{noise:.3f}).",
        *(["These are too few ties for a reliable strength."] if facts["too_few_ties"] else []),
        *_omissions(sample, [cutoffs]),
    ]
    return Summary(lines, facts)


def describe_saved_model(model: StrengthModel) -> Summary:
    facts = model.model_dump(include={"target", "sampled_ties"})
    line = f"The saved model learned {model.target} from {model.sampled_ties:,} ties."
    return Summary([line], {"model": facts})


def _sample_facts(sample: Sample, targets: list[Cutoffs]) -> dict[str, Any]:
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
    rows = ranking[(ranking["rank"] <= _SHOWN) | always].to_dict("records")
    names = [row["predictor"] + _MARKS[row["origin"]] for row in rows]
    width = max(map(len, ["predictor", *names]))
    yield f"      {'predictor':<{width}}  mean MCC  against contacts"
    for name, row in zip(names, rows, strict=True):
        gain = "" if name == "contacts" else f"  {row['gain']:+.3f} ±{row['noise']:.3f}"
        yield f"  {row['rank']:>2}  {name:<{width}}  {row['mcc']:>8.3f}{gain}"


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


def _omissions(sample: Sample, targets: list[Cutoffs]) -> Iterator[str]:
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
