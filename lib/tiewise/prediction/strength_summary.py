"""The sentences that close `score`."""

from collections.abc import Iterator
from typing import Any

from tiewise.prediction.model import StrengthModel
from tiewise.results.manifest import Summary


def describe_strength(facts: dict[str, Any]) -> Iterator[str]:
    if labels := facts.get("labels"):
        rho = {name: _shown(value) for name, value in labels["spearman"].items()}
        yield (
            f"strength was learned from {labels['ties']:,} labelled ties. Its held-out Spearman "
            f"correlation with them is {rho['strength']}, against {rho['blend']} for the strength "
            f"that needs no labels and {rho['contacts']} for contacts."
        )
    else:
        timing = "timing, " * facts["blend"]["timing"]
        yield (
            f"strength blends {timing}intensity ({', '.join(facts['blend']['intensity'])}) and "
            "the share of each person's attention."
            + " Timing is left out, as it predicts no overlap beyond degree here."
            * (not timing)
        )
    if "no_overlap" in facts:
        yield f"predicted_overlap is null. {facts['no_overlap']}"
        return
    yield (
        f"predicted_overlap was learned from {facts['sampled_ties']:,} ties. "
        f"Held-out agreement with {facts['target']}:"
    )
    yield f"  {'':<32}{'Spearman':>8}{'mean MCC':>10}"
    for name, score in facts["mcc"].items():
        yield f"  {name:<32}{_shown(facts['spearman'][name]):>8}{score:>10.3f}"
    yield f"  {'contacts, degrees and activity':<40}{facts['baseline_mcc']:>10.3f}"
    yield (
        f"It adds {facts['added']:+.3f} to contacts, degrees and activity, which is "
        f"{'' if facts['adds_beyond_chance'] else 'not '}beyond chance."
    )
    if facts["too_few_ties"]:
        yield "These are too few ties for a reliable predicted_overlap."


def describe_saved_model(model: StrengthModel) -> Summary:
    learned = model.labels or model.overlap
    facts = {"target": learned and learned.target, "sampled_ties": model.sampled_ties}
    lines = [f"The saved model was made from {model.sampled_ties:,} ties."]
    if not model.blend and not model.labels:
        lines.append(
            "It is of format 1, whose strength is the predicted overlap. Score without --model "
            "for a strength that follows closeness."
        )
    return Summary(lines, {"model": facts})


def _shown(correlation: float | None) -> str:
    return "none" if correlation is None else f"{correlation:.3f}"
