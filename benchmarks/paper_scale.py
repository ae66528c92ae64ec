"""An operator's four months at the size of the tie-strength paper, checked on sampled ties."""

import json
import os
from pathlib import Path

import duckdb

from benchmarks.harness import city, fresh, row, tiewise
from benchmarks.ties import rows_in
from tests.tie_table import oracle

FRACTION = float(os.environ.get("TIEWISE_PAPER_FRACTION", 1))
CHECKED_TIES = 2000


def paper_city() -> Path:
    # Subscribers are drawn at random, so it takes more than the paper's 6.5M to get its focal ties.
    people = round(82_500_000 * FRACTION)
    return city(people, market_share=0.094, mean_degree=86, events_per_tie=2, hub_reach=0.01)


def paper_scale() -> None:
    operator = paper_city()
    generating = sum(json.loads((operator / "generate.json").read_text())["stage_seconds"].values())
    row(f"generate: {rows_in(operator / 'events'):,} events", f"{generating:.0f} s", "", "")

    out = fresh("paper")
    run = tiewise(
        "ties", operator / "events", "--subscribers", operator / "subscribers", "--out", out
    )
    manifest = json.loads((out / "ties.json").read_text())
    size = "{people:,} subscribers, {focal_ties:,} focal ties of {all_ties:,}".format(
        **manifest["facts"]
    )
    memory = f"driver {run.driver_mib} MiB, largest task {run.task_mib} MiB"
    memory += f", disk {run.disk_mib / 1024:.1f} GiB, {run.cpu_seconds:.0f} CPU s"
    row(f"ties: {size}", run, memory, manifest["stage_seconds"])
    row(f"{check_sample(operator / 'events', out):,} sampled ties agree with NetworkX", "", "", "")
    for command in "predict", "score", "report":
        row(command, tiewise(command, out), "", "")


def check_sample(events, out) -> int:
    """Work some ties out again from all the events of their people."""
    db = duckdb.connect()
    db.execute("set enable_progress_bar = false")
    sample = db.sql(
        f"from '{out}/ties/*.parquet' where hash(node_a, node_b) % "
        f"{max(rows_in(out / 'ties') // CHECKED_TIES, 1)} = 0"
    ).df()
    subscribers = {*sample.node_a, *sample.node_b}
    db.execute("create table person as select unnest(?) id", [sorted(subscribers)])
    db.read_parquet(str(events / "*.parquet")).create_view("event")
    start, end = db.sql("select min(timestamp), max(timestamp) from event").fetchall()[0]
    # The first and the last event come too, since they fix the observation.
    theirs = db.sql(
        'select caller "source", callee "target", timestamp "time", duration from event '
        "where caller in (from person) or callee in (from person) "
        f"or timestamp in ({start}, {end})"
    ).df()
    expected = oracle.tie_table(theirs, subscribers=subscribers)
    expected = expected.merge(sample[["node_a", "node_b"]])
    oracle.assert_same_ties(sample, expected.drop(columns=["overlap_series", "bursts_1h"]), 1e-6)
    return len(sample)
