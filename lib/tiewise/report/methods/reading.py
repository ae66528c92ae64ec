"""The sentences on how the events were read."""

from tiewise.report.words import count, sentences, span
from tiewise.results.manifest import Manifest
from tiewise.settings import Span


def span_as_set(setting: str) -> str:
    """In the unit that it was set in, so that 26h stays 26 hours."""
    text = str(Span.parse(setting))
    unit = {"d": "day", "h": "hour", "m": "minute", "s": "second"}[text[-1]]
    return f"{text[:-1]} {unit}{'s' * (text[:-1] != '1')}"


def describe_reading(manifest: Manifest) -> str:
    settings, reading = manifest.settings, manifest.facts["reading"]
    ledger = manifest.accounting or {}
    observed = span(reading["end"] - reading["start"])
    kind = "event" if reading["directed"] else "undirected event"
    return sentences(
        f"We analysed {count(ledger['events'], kind)} over {observed}"
        + f", in the time zone {reading['timezone']}" * reading["dated"]
        + ".",
        settings["resolution"]
        and f"Consecutive snapshots, {span_as_set(settings['resolution'])} apart, were merged "
        "into one contact.",
        (settings["where"] or settings["channel"]) and "Only selected kinds of record were kept.",
        ledger.get("merged_legs") and "The legs of a call were merged into one event.",
        ledger.get("extra_recipients") and "A message to several people gave an event for each.",
        settings.get("phone_region") and "Phone numbers were brought to E.164.",
        settings["deduplicate"] and "Duplicate rows were dropped.",
        settings["max_recipients"]
        and f"Mailings to more than {settings['max_recipients']:,} recipients were dropped.",
        settings["exclude"] and "Listed service numbers were removed.",
        settings["max_degree"]
        and f"People with more than {count(settings['max_degree'], 'tie')} were removed.",
    )
