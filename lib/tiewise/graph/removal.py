"""Up to which step each tie survives, in each order of removal."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from tiewise.graph.columns import ORDERS
from tiewise.graph.forest import spanning_forest
from tiewise.graph.frames import one_task_each, pinned
from tiewise.graph.matching import permuted, strata
from tiewise.graph.settings import BridgeSettings
from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.pair_hashing import pair_hash
from tiewise.prediction.scanning import number

TIES_PER_BUCKET = 2_000_000
_ROW_BITS = 33  # of `monotonically_increasing_id`; the bits above them number the partition


def weighted(ties: DataFrame, settings: BridgeSettings) -> DataFrame:
    """Each tie with its `weight`, and a random `lot` that orders ties of equal weight."""
    weight = sql.nanvl(number(settings.by), sql.lit(None)).alias("weight")
    return ties.select("node_a", "node_b", weight, pair_hash(settings.seed).alias("lot"))


def numbered_people(links: DataFrame) -> DataFrame:
    """Each `id` with its `degree`, its `mean_weight`, and a number as `person`."""
    ends = links.select(sql.explode(sql.array("node_a", "node_b")).alias("id"), "weight")
    # In single precision, the order of a sum does not show.
    mean_weight = sql.avg("weight").cast("float").alias("mean_weight")
    people = ends.groupBy("id").agg(sql.count("*").alias("degree"), mean_weight)
    return pinned(people.withColumn("person", sql.monotonically_increasing_id()))


def surviving_links(
    links: DataFrame, people: DataFrame, count: int, permutations: int, settings: BridgeSettings
) -> DataFrame:
    """Links `src`, `dst` that join people as the `count` ties do, by `order`, until `last_step`.

    The orders are numbered as in `ORDERS`. After them come the null model's `permutations`.
    """
    cuts = _Cuts.of(links, count, settings.removal_steps)
    buckets = count // TIES_PER_BUCKET + 1
    links = (
        links.withColumn("bucket", sql.pmod(sql.xxhash64("node_a"), sql.lit(buckets)).cast("int"))
        .join(people.toDF("node_a", "degree_a", "mean_weight_a", "src"), "node_a")
        .join(people.toDF("node_b", "degree_b", "mean_weight_b", "dst"), "node_b")
        .drop("node_a", "node_b")
        # A lot is also what breaks a draw between weights, so the strata need another order.
        .withColumns({"weight": _ordered_weight(), "second_lot": sql.xxhash64("lot")})
    )
    forests = one_task_each(links, "bucket", buckets).applyInArrow(
        lambda bucket: _forests(bucket, cuts, permutations, settings.seed),
        "order int, src long, dst long, last_step long",
    )
    return pinned(forests)


class _Cuts(NamedTuple):
    """For each step, the first tie that it leaves. A tie's place among them is its last step."""

    weakest: list[tuple[float, int]]
    strongest: list[tuple[float, int]]
    lots: list[int]

    @classmethod
    def of(cls, links: DataFrame, count: int, steps: int) -> _Cuts:
        removed = [step * count // steps for step in range(1, steps)]
        from_top = [count - 1 - rank for rank in removed]
        by_weight = _at_ranks(links.select(_ordered_weight(), "lot"), removed + from_top)
        lots = [lot for (lot,) in _at_ranks(links.select("lot"), removed)]
        return cls(by_weight[: len(removed)], by_weight[len(removed) :], lots)

    def last_steps(self, weights: Floats, lots: Ints) -> dict[str, Ints]:
        from_below, from_above = np.zeros((2, len(lots)), np.int64)
        for weight, lot in self.weakest:
            from_below += (weights > weight) | (weights == weight) & (lots >= lot)
        for weight, lot in self.strongest:
            from_above += (weights < weight) | (weights == weight) & (lots <= lot)
        at_random = np.searchsorted(np.array(self.lots, np.int64), lots, side="right")
        return {"weakest_first": from_below, "strongest_first": from_above, "random": at_random}


def _ordered_weight() -> Column:
    """A tie with no weight is the weakest."""
    return sql.coalesce("weight", sql.lit(-math.inf)).alias("weight")


def _at_ranks(keys: DataFrame, ranks: list[int]) -> list[Any]:
    """The rows at these places in the order of all the columns. No task sees them all."""
    place = sql.monotonically_increasing_id().alias("place")
    ordered = pinned(keys.orderBy(*keys.columns).select(place, *keys.columns))
    sizes = ordered.groupBy(sql.shiftright("place", _ROW_BITS)).count().collect()
    partitions, counts = np.array(sorted(sizes)).T
    ends = np.cumsum(counts)
    within = np.searchsorted(ends, ranks, side="right")
    places = (partitions << _ROW_BITS)[within] + np.array(ranks, np.int64) - (ends - counts)[within]
    found = ordered.filter(sql.col("place").isin(places.tolist())).collect()
    rows = {row[0]: row[1:] for row in found}
    return [rows[place] for place in places.tolist()]


def _forests(links: pa.Table, cuts: _Cuts, permutations: int, seed: int) -> pa.Table:
    links = links.sort_by("second_lot")

    def at_both_ends(name: str) -> Floats:
        return np.column_stack([links[f"{name}_{end}"].to_numpy() for end in "ab"])

    alike = strata(at_both_ends("degree"), at_both_ends("mean_weight"))
    random = np.random.default_rng([seed, links["bucket"][0].as_py()])
    by_order = cuts.last_steps(links["weight"].to_numpy(), links["lot"].to_numpy())
    last_steps = [by_order[order] for order in ORDERS]
    last_steps += [permuted(last_steps[0], alike, random) for _ in range(permutations)]
    people, ends = np.unique([links["src"], links["dst"]], return_inverse=True)
    forests = []
    for order, steps in enumerate(last_steps):
        forest = spanning_forest(ends, steps, len(people))
        columns = {"src": people[forest.child], "dst": people[forest.root]}
        orders = np.full(len(forest.child), order, np.int32)
        forests.append(pa.table({"order": orders, **columns, "last_step": forest.last_step}))
    return pa.concat_tables(forests)
