"""The sentences on the comparison with an earlier observation."""

from tiewise.report.words import span
from tiewise.results.manifest import Manifest


def describe_changes(manifest: Manifest) -> str:
    facts = manifest.facts
    return (
        "We compared each tie with an earlier observation of "
        f"{span(facts['old']['end'] - facts['old']['start'])}. A tie counted as fading or growing "
        "if its active hours departed from the overall ratio at p < 0.05, by a two-sided "
        "quasi-binomial test with the dispersion taken from the tie's own gaps"
        + " and the variance reduced for the shared events" * bool(facts["shared_activity"])
        + ". We did not correct for the number of ties."
    )
