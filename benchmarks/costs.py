"""What the tie table costs where executors share no disk: the basis for sizing a cluster."""

import json
from pathlib import Path

from benchmarks.cluster import ties_on_executors, uri
from benchmarks.harness import CACHE, city, row
from benchmarks.ties import PEOPLE_FOR_20M


def cluster_costs() -> None:
    """Start-up alone, then loads that differ in events, in ties and in focal ties."""
    _measure(city(75))
    _measure(city(25_000, events_per_tie=100))
    _measure(city(PEOPLE_FOR_20M))
    operator = city(1_150_000, market_share=0.2)
    _measure(operator, "--subscribers", uri(operator / "subscribers"))


def _measure(folder: Path, *options: object) -> None:
    ours = ties_on_executors(uri(folder / "events"), *options)
    facts = json.loads((CACHE / "ours/ties.json").read_text())["facts"]
    written = sum(file.stat().st_size for file in (CACHE / "ours/ties").glob("*.parquet"))
    size = "{events:,} events, {all_ties:,} ties, {focal_ties:,} focal".format(**facts)
    used = f"{ours.run.cpu_seconds:.0f} CPU s, {written / 1e6:.0f} MB written"
    row(f"On executors: {size}", ours, used, "")
