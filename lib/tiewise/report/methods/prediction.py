"""The sentences on the classifiers, the strength score and its validation."""

from tiewise.prediction.columns import SMALLEST_GAIN
from tiewise.report.plots.prediction import model_name
from tiewise.report.predictors import target_name
from tiewise.report.words import count, listed, printable, sentences
from tiewise.results.manifest import Manifest


def describe_predict(manifest: Manifest) -> str:
    settings, facts = manifest.settings, manifest.facts
    busy = f" with at least {settings['min_contacts']:,} contacts" * (settings["min_contacts"] > 1)
    cutoffs = count(facts["cutoffs"][facts["target"]], "cutoff")
    spaced = f", {settings['cutoff_step']} percentiles apart," * (
        facts["cutoffs"][facts["target"]] > 1
    )
    classes = (name.partition("(")[0] for name in settings["classifiers"])
    return sentences(
        f"On {count(facts['sampled_ties'], 'tie')}{busy} we classified "
        f"{target_name(facts['target'])} as high or low at {cutoffs}{spaced} from the ranks of "
        f"the features (models: {listed(map(model_name, classes))}).",
        "Scores are Matthews correlations under three-fold cross-validation. A feature beats the "
        "number of contacts if it gains more than two standard errors, allowing for ties that "
        "share a person.",
        "baseline_mcc" in facts
        and "We also added each feature to a model of the number of contacts and both people's "
        "degrees and numbers of events. It adds beyond chance if the held-out gain is over "
        f"{SMALLEST_GAIN} and significant at 1%, with Bonferroni's correction for the features "
        "tried.",
        settings["without"] and f"We left out {listed(map(printable, settings['without']), 12)}.",
    )


def describe_score(manifest: Manifest) -> str:
    facts = manifest.facts
    if "model" in facts:
        return "Strength was scored by a model saved from an earlier run."
    estimate = (
        "the percentile of a gradient-boosted estimate of the rank of "
        f"{target_name(facts['target'])}, learned from {count(facts['sampled_ties'], 'tie')}."
    )
    if "blend" not in facts:  # as tiewise 0.1 scored
        return f"Strength is {estimate}"
    parts = ["the tie's intensity", "its share of each person's events"]
    parts += ["the overlap beyond degree that its timing predicts"] * facts["blend"]["timing"]
    return sentences(
        "Strength is the percentile of a gradient-boosted estimate of the labels of "
        f"{count(facts['labels']['ties'], 'tie')}, under three-fold cross-validation."
        if "labels" in facts
        else f"Strength is the percentile of the mean of the percentiles of {listed(parts)}.",
        "mcc" in facts and f"Predicted overlap is {estimate}",
    )


def describe_validate(manifest: Manifest) -> str:
    facts = manifest.facts
    measure = (
        "Spearman's correlation"
        if facts["threshold"] is None
        else f"the area under the ROC curve for a label of {facts['threshold']:g} or more"
    )
    return (
        f"We compared each measure with the labels of {count(facts['labelled_ties'], 'tie')} by "
        f"{measure}. The 95% intervals use dyadic-robust standard errors."
    )
