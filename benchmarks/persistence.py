"""NPC against igraph's `rewire` with NumPy, and at its largest size."""

import os
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import CACHE, fresh, row, tiewise
from benchmarks.peers import npc_igraph
from tiewise.npc.egonets import Edges, Egonets, Graphs
from tiewise.npc.nulls import cosine_draws, jaccard_draws, standing, tally

WEEK = 7 * 86_400


def our_alphas(graphs: Graphs, draws: int) -> tuple[Egonets, np.ndarray]:
    egonets = Egonets(graphs, consecutive=False)
    nulls = [(egonets.jaccard(), jaccard_draws), (egonets.cosine(egonets.weights), cosine_draws)]
    return egonets, np.array(
        [standing(x, tally(x, null(egonets, 0, range(draws))), draws).alpha for x, null in nulls]
    )


def against_igraph(label: str, graphs: Graphs, draws: int) -> None:
    """Both nulls and both alphas, in this process and on one core."""
    cuts = graphs.period_offsets[1:-1]
    periods = list(zip(np.split(graphs.edges, cuts), np.split(graphs.weights, cuts), strict=True))
    our_alphas(graphs, 1)  # Loads the kernels.
    began = time.perf_counter()
    egonets, ours = our_alphas(graphs, draws)
    between = time.perf_counter()
    theirs = npc_igraph.alphas(periods, len(graphs.people), draws)
    our_seconds, their_seconds = between - began, time.perf_counter() - between

    pairs = pd.MultiIndex.from_tuples(combinations(range(len(periods)), 2))
    pair = pairs.get_indexer([*zip(*egonets.period[[egonets.first, egonets.second]], strict=True)])
    difference = ours - theirs[:, pair, egonets.person[egonets.first]]
    assert np.abs(difference).mean() < 1.2 / np.sqrt(draws)
    assert np.abs(difference.mean(axis=1)).max() < 0.01
    row(
        f"NPC, {label}: {len(graphs.edges):,} edges, {draws:,} randomisations",
        f"{our_seconds:.2f} s",
        f"igraph and NumPy: {their_seconds:.1f} s",
        f"{their_seconds / our_seconds:.0f}x",
    )


def npc_ws16() -> None:
    """Needs the public data sets, as the tests do."""
    if "TIEWISE_TEST_DATA" not in os.environ:
        row("NPC, WS16", "not run: TIEWISE_TEST_DATA is not set", "", "")
        return
    from tests.npc.graphs import graphs_of, ws16_weights

    folder = Path(os.environ["TIEWISE_TEST_DATA"], "data/ws16")
    against_igraph("WS16", graphs_of(ws16_weights(folder)), 1000)


def sparse_periods(periods: int, edges: int) -> Edges:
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
    return Edges(*np.divmod(chosen, people), np.repeat(np.arange(periods), edges), weights)


def npc_sparse() -> None:
    against_igraph("two sparse periods", Graphs.of(sparse_periods(2, 1_000_000), 2), 2)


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
            "duration": calls.weight.clip(max=3600),
        }
        for week in range(4):
            rows = pa.table(columns).slice(week * edges, edges)
            pq.write_table(rows, folder / f"{week}.parquet")
    return folder


def npc_large(edges: int = 10_000_000, draws: int = 100) -> None:
    """The whole command, from Parquet to Parquet."""
    options = "--periods", "week", "--weight", "duration", "--randomisations", draws
    run = tiewise("persistence", weekly_calls(edges), *options, "--out", fresh("ours"))
    label = f"NPC, four periods of {edges:,} edges, {draws} randomisations"
    row(label, run, f"largest task {run.task_mib / 1024:.1f} GiB", "")
