"""The sentences on the classifiers and the strength score."""

from tiewise.report.plots.prediction import MODELS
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
    return sentences(
        f"On {count(facts['sampled_ties'], 'tie')}{busy} we classified "
        f"{target_name(facts['target'])} as high or low at {cutoffs}{spaced} from the ranks of "
        f"the features (models: {listed(MODELS[name] for name in settings['classifiers'])}).",
        "Scores are Matthews correlations under three-fold cross-validation. A feature beats the "
        "number of contacts if it gains more than two standard deviations of a paired bootstrap "
        "over people.",
        settings["without"] and f"We left out {listed(map(printable, settings['without']), 12)}.",
    )


def describe_score(manifest: Manifest) -> str:
    facts = manifest.facts
    if "mcc" not in facts:
        return "Strength was scored by a model saved from an earlier run."
    return (
        "Strength is the percentile of a gradient-boosted estimate of the rank of "
        f"{target_name(facts['target'])}, learned from {count(facts['sampled_ties'], 'tie')}."
    )
