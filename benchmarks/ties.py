"""The tie table against its peers, on several shapes of graph. Each run starts its own Spark."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import CACHE, Measurement, city, fresh, python, row, tiewise

PEERS = Path(__file__).parent / "peers"
PEOPLE_FOR_20M = 410_000


def ties(events: Path, *options: object, cores: int | None = None) -> Measurement:
    return tiewise("ties", events, "--out", fresh("ours"), *options, cores=cores)


def warm_up() -> None:
    """Numba compiles once for an installation, and that is not timed."""
    small = city(2000, market_share=0.5)
    ties(small / "events", "--subscribers", small / "subscribers")
    ties(as_hashed_csv(small))


def rows_in(table: Path) -> int:
    return sum(pq.read_metadata(file).num_rows for file in table.glob("*.parquet"))


def assert_agree(theirs: Path) -> None:
    """The peer's table has our last run's ties, and our values in each column that both have."""
    db = duckdb.connect()
    db.execute("set enable_progress_bar = false")
    ours = db.read_parquet(str(CACHE / "ours/ties/*.parquet"))
    peer = db.read_parquet(str(theirs / "*.parquet"))
    names = [name for name in ours.columns if name in peer.columns and "week_" not in name]
    assert len(ours) == len(peer)
    # In SQL, 0/0 is NaN, and a difference of squares loses the digits of a tiny spread.
    differs = (
        "count(*) filter (coalesce(abs(ours.# - peer.#) > 1e-4 * (1 + abs(ours.#)), "
        "(ours.# is null) <> (peer.# is null or not isfinite(peer.#))))"
    )
    counts = ", ".join(differs.replace("#", name) for name in names)
    query = f"select count(*), {counts} from ours join peer using (node_a, node_b)"
    joined, *wrong = db.sql(query).fetchall()[0]
    assert joined == len(ours)
    assert max(wrong) <= joined / 1e6, dict(zip(names, wrong, strict=True))


def against_duckdb(label: str, events: Path) -> tuple[Measurement, Measurement]:
    """Time local mode and then DuckDB, whose table stays in the folder `peer`."""
    ours, out = ties(events), fresh("peer")
    peer = python(PEERS / "ties_duckdb.py", events / "*.parquet", out / "ties.parquet")
    assert_agree(out)
    size = f"{rows_in(events) / 1e6:.0f}M events, {rows_in(out) / 1e6:.1f}M ties"
    row(f"{label}: {size}", ours, f"DuckDB: {peer}", f"{peer.seconds / ours.seconds:.2f}x")
    return ours, peer


def duckdb_20m() -> None:
    against_duckdb("Tie table", city(PEOPLE_FOR_20M) / "events")


def duckdb_100m() -> None:
    against_duckdb("Tie table", city(5 * PEOPLE_FOR_20M) / "events")


def other_shapes(scale: int = 1) -> Iterator[tuple[str, Path]]:
    """Graphs unlike the usual one, of about `scale` times 20M events."""
    yield "Dense", city(scale * 30_000, mean_degree=200) / "events"
    yield "Large hubs", city(scale * PEOPLE_FOR_20M, hubs=20, hub_reach=0.6) / "events"
    yield "Busy ties", city(scale * 25_000, events_per_tie=100) / "events"


def shapes() -> None:
    for label, events in other_shapes():
        against_duckdb(label, events)


def variations() -> None:
    """The same events with other ids, buckets and cores, and an operator's share of as many."""
    usual = city(PEOPLE_FOR_20M)
    base = ties(usual / "events")
    operator = city(1_150_000, market_share=0.2)
    runs = {
        "CSV with 32-character ids": ties(as_hashed_csv(usual)),
        "5,000 buckets": ties(usual / "events", "--buckets", 5000),
        "One core": ties(usual / "events", cores=1),
        "A fifth are subscribers": ties(
            operator / "events", "--subscribers", operator / "subscribers"
        ),
    }
    for label, run in runs.items():
        row(f"{label}: 20M events", run, f"Defaults: {base}", f"{base.seconds / run.seconds:.2f}x")


def growth() -> None:
    for people in PEOPLE_FOR_20M // 2, 5 * PEOPLE_FOR_20M:
        events = city(people) / "events"
        run = ties(events)
        memory = f"driver {run.driver_mib} MiB, largest task {run.task_mib} MiB"
        row(f"Growth: {rows_in(events) / 1e6:.0f}M events", run, memory, "")
    for _ in range(3):  # a ratio this small needs repeats
        two, one = ties(events, cores=2), ties(events, cores=1)
        row("The larger, on two cores", two, f"One: {one}", f"{one.seconds / two.seconds:.2f}x")


def extremes() -> None:
    """Time and memory should follow the size, whatever the shape."""
    random = np.random.default_rng(0)
    for label, size, callees in [
        *(("Star", leaves, np.arange(1, leaves + 1)) for leaves in (100_000, 1_000_000)),
        *(("One tie", events, np.ones(events, int)) for events in (500_000, 5_000_000)),
    ]:
        time = 1_700_000_000 + random.integers(120 * 86_400, size=size)
        file = fresh("extreme") / "events.parquet"
        pq.write_table(pa.table({"caller": 0 * callees, "callee": callees, "time": time}), file)
        run = ties(file)
        row(f"{label}: {size:,} events", run, f"largest task {run.task_mib} MiB", "")


def per_tie_udf() -> None:
    from benchmarks.peers.on_spark import SAMPLED_TIES

    for people in PEOPLE_FOR_20M, 5 * PEOPLE_FOR_20M:
        events = city(people) / "events"
        ours = ties(events)
        sample = python(PEERS / "on_spark.py", "per_tie", events, fresh("peer") / "out")
        seconds = float(sample.output.split()[-1]) * rows_in(CACHE / "ours/ties") / SAMPLED_TIES
        row(
            f"Whole table against seven features: {rows_in(events) / 1e6:.0f}M events",
            ours,
            f"A UDF call a tie, extrapolated: {seconds:,.0f} s",
            f"{seconds / ours.seconds:.0f}x",
        )


def static_overlap() -> None:
    events = city(3_800_000, events_per_tie=1) / "events"
    ours, best = ties(events), math.inf
    for way in "ordered_sql", "motif":
        out = fresh("peer") / "out"
        # A peer that is already slower than the other need not finish.
        peer = python(PEERS / "on_spark.py", way, events, out, limit=best)
        if peer.seconds < best:
            assert_agree(out)
            best = peer.seconds
            outcome = f"{way}: {peer}", f"{best / ours.seconds:.2f}x"
        else:
            outcome = f"{way}: stopped after {best:.0f} s", ""
        row(f"Whole table against overlap alone: {rows_in(events) / 1e6:.0f}M ties", ours, *outcome)
    stages = json.loads((CACHE / "ours/ties.json").read_text())["stage_seconds"]
    until = ours.seconds - stages["Computing features"]
    row("The same, less features and writing", f"{until:.1f} s", "", f"{best / until:.2f}x")


def small_input() -> None:
    """The Copenhagen calls, or about as many. The best of three, as start-up varies."""
    calls = fresh("small") / "calls.csv"
    pq.read_table(city(75) / "events").to_pandas().to_csv(calls, index=False)
    if "TIEWISE_TEST_DATA" in os.environ:
        calls = Path(os.environ["TIEWISE_TEST_DATA"], "data/copenhagen/calls.csv")
    pairs = [
        (ties(calls), python(PEERS / "on_spark.py", "empty", "", fresh("peer") / "out"))
        for _ in range(3)
    ]
    ours, empty = map(min, zip(*pairs, strict=True))
    row(
        "A small CSV file",
        ours,
        f"An empty Spark job: {empty}",
        f"{empty.seconds / ours.seconds:.2f}x",
    )


def as_hashed_csv(folder: Path) -> Path:
    file = CACHE / f"{folder.name}.csv"
    if not file.exists():
        events = duckdb.read_parquet(str(folder / "events/*.parquet"))
        ids = "md5(caller::text) caller, md5(callee::text) callee"
        events.select(f"{ids}, timestamp, duration").write_csv(str(file))
    return file
