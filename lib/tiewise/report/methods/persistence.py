"""The sentences on egonet persistence."""

from tiewise.report.methods.reading import describe_reading, span_as_set
from tiewise.report.words import count, sentences
from tiewise.results.manifest import Manifest


def describe_persistence(manifest: Manifest, citation: int) -> str:
    settings, facts = manifest.settings, manifest.facts
    pairs = "all pairs" if settings["pairs"] == "all" else "consecutive pairs"
    weight = "time in contact" if facts["weight"] == "duration" else "number of events"
    return sentences(
        describe_reading(manifest) if citation == 1 else "",
        f"We measured the Neighbourhood Persistency Criterion [{citation}] over {pairs} of "
        f"{count(facts['periods'], 'period')}, with edges weighted by {weight}.",
        facts["drop_contacts"]
        and f"Contacts of up to {span_as_set(facts['drop_contacts'])} were dropped first.",
        f"Each similarity was compared with {count(settings['randomisations'], 'randomisation')}: "
        "degree-preserving rewiring for Jaccard, and permuted weights for cosine. Alpha is the "
        "share of randomisations below the observed similarity less the share above it. A "
        f"person's dispersion is the TMDT of their alphas, with a trim of {settings['trim']:g}.",
        facts["groups"]
        and f"Groups of more than ten people were tested with {settings['permutations']:,} "
        "permutations of each attribute, at a Benjamini-Hochberg false discovery rate of 5%.",
    )
