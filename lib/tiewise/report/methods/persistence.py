"""The sentences on egonet persistence."""

from tiewise.npc.settings import PERMUTED_UP_TO
from tiewise.report.methods.reading import describe_reading, span_as_set
from tiewise.report.words import count, printable, sentences
from tiewise.results.manifest import Manifest

_NULL_MODELS = {
    "rewiring": "Each similarity was compared with {draws}: degree-preserving rewiring for "
    "Jaccard, and permuted weights for cosine.",
    "degrees": "Jaccard was compared with a binomial matched to the maximum-entropy graph with "
    "each period's degrees, and cosine with {draws} of weights sampled from each period's.",
}


def describe_persistence(manifest: Manifest, citation: int) -> str:
    settings, facts = manifest.settings, manifest.facts
    within = facts.get("within")
    pairs = "all pairs" if settings["pairs"] == "all" else "consecutive pairs"
    weight = "time in contact" if facts["weight"] == "duration" else "number of events"
    return sentences(
        describe_reading(manifest) if citation == 1 else "",
        f"We measured the Neighbourhood Persistency Criterion [{citation}] over {pairs} of "
        f"{count(facts['periods'], 'period')}, with edges weighted by {weight}.",
        facts["drop_contacts"]
        and f"Contacts of up to {span_as_set(facts['drop_contacts'])} were dropped first.",
        facts.get("has_subscribers") and "Only subscribers were measured, with all their partners.",
        _NULL_MODELS[facts.get("null_model", "rewiring")].format(
            draws=count(settings["randomisations"], "randomisation")
        ),
        facts.get("has_subscribers")
        and "Each person kept their numbers of subscriber and outside partners.",
        within
        and "Each person kept their number of partners in each block of "
        f"“{printable(within['attribute'])}”, and the weights inside a block stayed in it.",
        "Alpha is the null's probability below the observed similarity less that above it. A "
        f"person's dispersion is the TMDT of their alphas, with a trim of {settings['trim']:g}.",
        "retention" in facts
        and "Retention is the number of partners common to two periods less its expectation, over "
        "the smaller degree less that expectation. A type also had to hold against the person's "
        "own null, allowing for pairs that share a period, at a false discovery rate of 5%.",
        facts["groups"]
        and f"Groups of more than ten people were tested with {settings['permutations']:,} "
        f"permutations of each attribute{' among people of like degree' * ('retention' in facts)}, "
        "at a Benjamini-Hochberg false discovery rate of 5%.",
        facts["groups"]
        and "retention" in facts
        and facts["people"] > PERMUTED_UP_TO
        and f"Beyond {PERMUTED_UP_TO:,} people, the first three moments of the permutations stood "
        "in for them.",
    )
