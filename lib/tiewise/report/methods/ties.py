"""The sentences on the tie table and on bridges."""

from tiewise.report.methods.reading import describe_reading, span_as_set
from tiewise.report.results import Results
from tiewise.report.words import count, sentences
from tiewise.results.manifest import Manifest
from tiewise.settings import Span


def describe_ties(manifest: Manifest) -> str:
    settings, facts = manifest.settings, manifest.facts
    burst_gap = str(Span(facts["provenance"]["burst_gap"]))
    groups = count(max(facts["provenance"]["weekly_groups"]), "group")
    windows = count(facts["windows"] - len(facts["outage_windows"]), "window")
    return sentences(
        describe_reading(manifest),
        f"For each of {count(facts['focal_ties'], 'tie')}"
        + " between two subscribers" * facts["has_subscribers"]
        + " we computed the temporal features of Ureña-Carrion et al. [1], with a burst gap of "
        f"{span_as_set(burst_gap)} and the hours of the week in {groups}.",
        "Overlap is a pair's common neighbours as a share of all their other neighbours.",
        "The observation is shorter than one window, so dynamic overlap equals it."
        if facts["shorter_than_a_window"]
        else f"Dynamic overlap is its mean over {windows} of {span_as_set(settings['window'])}, "
        f"{span_as_set(settings['step'])} apart.",
    )


def describe_bridges(manifest: Manifest, results: Results) -> str:
    return (
        f"We removed ties in {count(manifest.settings['removal_steps'], 'step')}, by "
        f"{results.names(manifest.facts['by'])} in both directions and at random, and followed "
        "the connected components."
    ) + (
        " The baseline permutes weights among ties whose people have like degrees and mean weights."
        * ("noise" in manifest.facts)
    )
