"""This run's settings as paragraphs for a paper, and what to cite.

Only settings that are numbers or fixed words are told. Paths and SQL could hold a person's id.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tiewise.report.plots.prediction import MODELS
from tiewise.report.predictors import target_name
from tiewise.report.results import Results
from tiewise.report.words import count, listed, printable, sentences, span
from tiewise.results.manifest import Manifest
from tiewise.settings import Span


class Reference(NamedTuple):
    text: str
    link: str


_TIE_STRENGTH = Reference(
    "J. Ureña-Carrion, J. Saramäki and M. Kivelä, Going beyond communication intensity for "
    "estimating tie strengths in social networks (2020). Published in EPJ Data Science as "
    "Estimating tie strength in social networks using temporal communication data.",
    "https://doi.org/10.1140/epjds/s13688-020-00256-5",
)
_PERSISTENCE = Reference(
    "Extracting behavioural properties from face-to-face interactions temporal networks: a "
    "measure of egonet persistency (2026).",
    "https://arxiv.org/abs/2606.27860",
)


def references(results: Results) -> list[Reference]:
    cited = {"ties": _TIE_STRENGTH, "persistence": _PERSISTENCE}
    return [reference for job, reference in cited.items() if job in results.jobs]


def paragraphs(results: Results) -> Iterator[str]:
    jobs = results.jobs
    if "ties" in jobs:
        yield _ties(jobs["ties"])
    later = [
        "predict" in jobs and _predict(jobs["predict"]),
        "score" in jobs and _score(jobs["score"]),
        "bridges" in jobs and _bridges(jobs["bridges"], results),
    ]
    if any(later):
        yield sentences(*later)
    if "persistence" in jobs:
        yield _persistence(jobs["persistence"], len(references(results)))
    versions = listed(sorted({manifest.tiewise_version for manifest in jobs.values()}))
    spark = listed(sorted({m.spark_version for m in jobs.values() if m.spark_version}))
    seeds = sorted({m.settings["seed"] for m in jobs.values() if "seed" in m.settings})
    yield (
        f"The analysis used tiewise {versions}{f' on Spark {spark}' * bool(spark)}, with random "
        f"seed{'s' * (len(seeds) > 1)} {listed(map(str, seeds))}."
    )


def _span(setting: str) -> str:
    """In the unit that it was set in, so that 26h stays 26 hours."""
    text = str(Span.parse(setting))
    unit = {"d": "day", "h": "hour", "m": "minute", "s": "second"}[text[-1]]
    return f"{text[:-1]} {unit}{'s' * (text[:-1] != '1')}"


def _reading(manifest: Manifest) -> str:
    settings, reading = manifest.settings, manifest.facts["reading"]
    events = (manifest.accounting or {})["events"]
    kind = "undirected event" if settings["undirected"] else "event"
    return sentences(
        f"We analysed {count(events, kind)} over {span(reading['end'] - reading['start'])}"
        + f", in the time zone {reading['timezone']}" * reading["dated"]
        + ".",
        settings["resolution"]
        and f"Consecutive snapshots, {_span(settings['resolution'])} apart, were merged into one "
        "contact.",
        (settings["where"] or settings["channel"]) and "Only selected kinds of record were kept.",
        settings["deduplicate"] and "Duplicate rows were dropped.",
        settings["max_recipients"]
        and f"Mailings to more than {settings['max_recipients']:,} recipients were dropped.",
        settings["exclude"] and "Listed service numbers were removed.",
        settings["max_degree"]
        and f"People with more than {count(settings['max_degree'], 'tie')} were removed.",
    )


def _ties(manifest: Manifest) -> str:
    settings, facts = manifest.settings, manifest.facts
    groups = count(max(facts["provenance"]["weekly_groups"]), "group")
    windows = count(facts["windows"] - len(facts["outage_windows"]), "window")
    return sentences(
        _reading(manifest),
        f"For each of {count(facts['focal_ties'], 'tie')}"
        + " between two subscribers" * facts["has_subscribers"]
        + " we computed the temporal features of Ureña-Carrion et al. [1], with a burst gap of "
        f"{_span(settings['burst_gap'])} and the hours of the week in {groups}.",
        "Overlap is a pair's common neighbours as a share of all their other neighbours.",
        "The observation is shorter than one window, so dynamic overlap equals it."
        if facts["shorter_than_a_window"]
        else f"Dynamic overlap is its mean over {windows} of {_span(settings['window'])}, "
        f"{_span(settings['step'])} apart.",
    )


def _predict(manifest: Manifest) -> str:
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


def _score(manifest: Manifest) -> str:
    facts = manifest.facts
    if "mcc" not in facts:
        return "Strength was scored by a model saved from an earlier run."
    return (
        "Strength is the percentile of a gradient-boosted estimate of the rank of "
        f"{target_name(facts['target'])}, learned from {count(facts['sampled_ties'], 'tie')}."
    )


def _bridges(manifest: Manifest, results: Results) -> str:
    return (
        f"We removed ties in {count(manifest.settings['removal_steps'], 'step')}, by "
        f"{results.names(manifest.facts['by'])} in both directions and at random, and followed "
        "the connected components."
    )


def _persistence(manifest: Manifest, citation: int) -> str:
    settings, facts = manifest.settings, manifest.facts
    pairs = "all pairs" if settings["pairs"] == "all" else "consecutive pairs"
    weight = "time in contact" if facts["weight"] == "duration" else "number of events"
    return sentences(
        _reading(manifest) if citation == 1 else "",
        f"We measured the Neighbourhood Persistency Criterion [{citation}] over {pairs} of "
        f"{count(facts['periods'], 'period')}, with edges weighted by {weight}.",
        facts["drop_contacts"]
        and f"Contacts of up to {_span(facts['drop_contacts'])} were dropped first.",
        f"Each similarity was compared with {count(settings['randomisations'], 'randomisation')}: "
        "degree-preserving rewiring for Jaccard, and permuted weights for cosine. Alpha is the "
        "share of randomisations below the observed similarity less the share above it. A "
        f"person's dispersion is the TMDT of their alphas, with a trim of {settings['trim']:g}.",
        facts["groups"]
        and f"Groups of more than ten people were tested with {settings['permutations']:,} "
        "permutations of each attribute, at a Benjamini-Hochberg false discovery rate of 5%.",
    )
