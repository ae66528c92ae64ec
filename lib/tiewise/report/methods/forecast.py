"""The sentences on the forecast."""

from tiewise.report.methods.reading import span_as_set
from tiewise.report.words import count, sentences
from tiewise.results.manifest import Manifest


def describe_forecast(manifest: Manifest) -> str:
    facts = manifest.facts
    horizon = span_as_set(facts["horizon"])
    return sentences(
        f"For each of {count(facts['focal_ties'], 'tie')} we forecast whether it would have an "
        f"event in the following {horizon}, from its own history, its overlap and its two "
        "people's activity.",
        "A ridge logistic regression, with boosted trees on its residuals where there were over "
        f"a thousand ties, was learned on the last {horizon}."
        if facts["model"] == "learned"
        else "A saved model ranked the ties.",
        "The level followed the share of ties that had stayed active and the trend of overall "
        f"activity. We tested the method by running it {horizon} earlier.",
    )
