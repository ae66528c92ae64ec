"""NPC against igraph's `rewire` with NumPy, its two null models, and its largest sizes."""

import json
import os
import time
from itertools import combinations
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.cluster import on_executors, uri
from benchmarks.harness import CACHE, city, fresh, row, tiewise
from benchmarks.paper_scale import paper_city
from benchmarks.peers import npc_igraph
from benchmarks.ties import PEOPLE_FOR_20M
from tests.npc.graphs import edge_frame, random_periods, whole_graphs, ws16_weights
from tests.npc.in_memory import npc

ALPHAS = ["alpha_jaccard", "alpha_cosine"]
CHECKED_PEOPLE = 2000
WEEK = 7 * 86_400


def against_igraph(label: str, edges: pd.DataFrame, draws: int) -> None:
    """Both nulls and both alphas by rewiring, in this process and on one core."""
    graphs, _ = whole_graphs(edges)
    cuts = graphs.period_offsets[1:-1]
    periods = list(zip(np.split(graphs.edges, cuts), np.split(graphs.weights, cuts), strict=True))
    npc(edges, 1, null_model="rewiring")  # Loads the kernels.
    began = time.perf_counter()
    ours = npc(edges, draws, null_model="rewiring").rows[ALPHAS]
    between = time.perf_counter()
    theirs = npc_igraph.alphas(periods, len(graphs.people), draws)
    our_seconds, their_seconds = between - began, time.perf_counter() - between

    pairs = pd.MultiIndex.from_tuples(combinations(range(len(periods)), 2))
    pair = pairs.get_indexer(ours.index.droplevel("node"))
    person = np.searchsorted(graphs.people, ours.index.get_level_values("node"))
    difference = ours.to_numpy().T - theirs[:, pair, person]
    assert np.abs(difference).mean() < 1.2 / np.sqrt(draws)
    assert np.abs(difference.mean(axis=1)).max() < 0.01
    row(
        f"NPC, {label}: {len(edges):,} edges, {draws:,} randomisations",
        f"{our_seconds:.2f} s",
        f"igraph and NumPy: {their_seconds:.1f} s",
        f"{their_seconds / our_seconds:.0f}x",
    )


def public_data(name: str) -> Path | None:
    """The folder of a public data set, found as the tests find it."""
    if "TIEWISE_TEST_DATA" in os.environ:
        return Path(os.environ["TIEWISE_TEST_DATA"], "data", name)
    row(f"NPC, {name}", "not run: TIEWISE_TEST_DATA is not set", "", "")
    return None


def npc_ws16() -> None:
    if folder := public_data("ws16"):
        against_igraph("WS16", edge_frame(ws16_weights(folder)), 1000)


def npc_null_models(draws: int = 4000) -> None:
    """How far `degrees` is from `rewiring`, on sparse graphs and on the way to where it strays."""
    random = np.random.default_rng(0)
    graphs = {}
    if folder := public_data("collegemsg"):
        messages = pd.read_csv(folder / "CollegeMsg.txt.gz", sep=" ", names=["a", "b", "time"])
        messages[["a", "b"]] = np.sort(messages[["a", "b"]], axis=1)
        messages["period"] = (messages["time"] - messages["time"].min()) // (2 * WEEK)
        counts = messages.groupby(["a", "b", "period"]).size()
        graphs["CollegeMsg by fortnight"] = counts.reset_index(name="weight")
    for reach in 0.2, 0.5, 0.9:
        hubs = [reach, reach / 2, reach / 3]
        edges = random_periods(random, random.lognormal(0, 0.7, 1500), 4000, 2, hubs)
        graphs[f"a hub that reaches {reach:.0%} of 1,500 people"] = edges
    for density in 0.2, 0.5, 0.9:
        events = round(-np.log(1 - density) * 100**2 / 2)
        edges = random_periods(random, np.ones(100), events, 3)
        graphs[f"{density:.0%} of the pairs of 100 people joined"] = edges
    for label, edges in graphs.items():
        exact, ours = (npc(edges, draws, null_model=name) for name in ("rewiring", "degrees"))
        difference = ours.rows[ALPHAS] - exact.rows[ALPHAS]
        row(
            f"degrees less rewiring, {label}",
            f"likeliest partner {ours.likeliest_partner:.2f}",
            "mean absolute difference: Jaccard {:.4f}, cosine {:.4f}".format(
                *difference.abs().mean()
            ),
            "mean difference: {:+.4f}, {:+.4f}".format(*difference.mean()),
        )


def sparse_periods(periods: int, edges: int) -> pd.DataFrame:
    """Ten partners a person, unevenly spread. A period has half of the lasting ties."""
    random = np.random.default_rng(0)
    people = edges // 5
    a, b = (people * random.random((2, int(1.01 * edges * (1 + periods / 2)))) ** 1.3).astype(int)
    ties = pd.unique((np.minimum(a, b) * people + np.maximum(a, b))[a != b])
    lasting, passing = ties[:edges], ties[edges:]
    chosen = np.concatenate(
        [
            [random.permutation(lasting)[: edges // 2], passing[period::periods][: edges // 2]]
            for period in range(periods)
        ],
        axis=None,
    )
    weights = np.ceil(random.lognormal(4, 1, len(chosen)))
    a, b = np.divmod(chosen, people)
    period = np.repeat(np.arange(periods), edges)
    return pd.DataFrame({"a": a, "b": b, "period": period, "weight": weights})


def npc_sparse() -> None:
    against_igraph("two sparse periods", sparse_periods(2, 1_000_000), 2)


def weekly_calls(edges: int) -> Path:
    """Four weeks with one call for each edge."""
    folder = CACHE / f"four-weeks-{edges}"
    if not (folder / "3.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        calls = sparse_periods(4, edges)
        moments = np.random.default_rng(0).integers(WEEK - 86_400 // 4, size=4 * edges)
        moments[0] = 0
        columns = {
            "caller": calls.a,
            "callee": calls.b,
            "time": 1_704_067_200 + calls.period * WEEK + moments,
            "duration": calls.weight.clip(upper=3600),
        }
        for week in range(4):
            rows = pa.table(columns).slice(week * edges, edges)
            pq.write_table(rows, folder / f"{week}.parquet")
    return folder


def npc_large(edges: int = 10_000_000) -> None:
    """The whole command, from Parquet to Parquet."""
    options = "--periods", "week", "--weight", "duration", "--out", fresh("ours")
    run = tiewise("persistence", weekly_calls(edges), *options)
    row(f"NPC, four periods of {edges:,} edges", run, f"largest task {run.task_mib} MiB", "")


def npc_100m() -> None:
    """By month, against the tie table of the same events."""
    events = city(5 * PEOPLE_FOR_20M) / "events"
    ties = tiewise("ties", events, "--out", fresh("ours"))
    ours = tiewise("persistence", events, "--periods", "month", "--out", fresh("ours"))
    row("NPC, 100M events", ours, f"ties: {ties}", f"{ours.seconds / ties.seconds:.2f} of its time")


def npc_100m_submitted() -> None:
    events = uri(city(5 * PEOPLE_FOR_20M) / "events")
    ties = on_executors("ties", events, "--out", uri(fresh("ours")))
    ours = on_executors("persistence", events, "--periods", "month", "--out", uri(fresh("ours")))
    share = f"{ours.seconds / ties.seconds:.2f} of its time"
    row("NPC, 100M events by spark-submit", ours, f"ties: {ties}", share)


def npc_paper_scale() -> None:
    """The city of `paper_scale`, by month, with default settings."""
    operator = paper_city()
    out = fresh("paper-npc")
    options = "--subscribers", operator / "subscribers", "--periods", "month", "--out", out
    run = tiewise("persistence", operator / "events", *options)
    manifest = json.loads((out / "persistence.json").read_text())
    size = "{people:,} subscribers, {edges:,} edges, {rows:,} rows".format(**manifest["facts"])
    memory = f"driver {run.driver_mib} MiB, largest task {run.task_mib} MiB"
    memory += f", disk {run.disk_mib / 1024:.1f} GiB, {run.cpu_seconds:.0f} CPU s"
    row(f"NPC: {size}", run, memory, manifest["stage_seconds"])
    checked = check_similarities(operator / "events", out, manifest["facts"]["people"])
    row(f"{checked:,} sampled rows agree with DuckDB", "", "", "")


def check_similarities(events: Path, out: Path, people: int) -> int:
    """Work some people's similarities out again from all their calls."""
    db = duckdb.connect()
    db.execute("set enable_progress_bar = false")
    db.execute(f"""
        create table ours as from '{out}/persistence/*.parquet'
        where hash(node) % {max(people // CHECKED_PEOPLE, 1)} = 0;
        create table call as select distinct caller, callee, timestamp, duration
        from '{events}/*.parquet'
        where caller in (select node from ours) or callee in (select node from ours);
        create table arc as select node, partner, period, count(*) weight
        from (select caller node, callee partner, timestamp from call
            union all select callee, caller, timestamp from call)
        join '{out}/periods/*.parquet' on timestamp >= start and timestamp < "end" group by all;
        create table egonet as
        select node, period, count(*) k, sqrt(sum(weight ** 2)) norm from arc group by all;
        create table common as
        select node, x.period period_a, y.period period_b, count(*) c, sum(x.weight * y.weight) dot
        from arc x join arc y using (node, partner) group by all""")
    rows, worst = db.sql("""
        select count(*), max(greatest(
            abs(jaccard - coalesce(c / (a.k + b.k - c), 0)),
            abs(cosine - coalesce(dot / a.norm / b.norm, 0))))
        from ours left join common using (node, period_a, period_b)
        join egonet a on a.node = ours.node and a.period = period_a
        join egonet b on b.node = ours.node and b.period = period_b""").fetchall()[0]
    assert rows == len(db.table("ours"))
    assert worst < 1e-9
    return rows
