"""Up to which step each tie survives, in each order of removal."""

from itertools import accumulate

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from tiewise.graph.columns import ORDERS
from tiewise.graph.forest import spanning_forest
from tiewise.graph.frames import pinned
from tiewise.graph.matching import permuted, strata
from tiewise.graph.settings import BridgeSettings
from tiewise.kernels.arrays import Floats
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
    buckets = sql.lit(count // TIES_PER_BUCKET + 1)
    links = (
        links.withColumn("bucket", sql.pmod(sql.xxhash64("node_a"), buckets))
        .join(people.toDF("node_a", "degree_a", "mean_weight_a", "src"), "node_a")
        .join(people.toDF("node_b", "degree_b", "mean_weight_b", "dst"), "node_b")
        .drop("node_a", "node_b")
    )
    links = _ranked(links, "weakest_first", "weight", "lot")
    links = _ranked(links.drop("weight"), "random", "lot")
    links = links.withColumn("strongest_first", count - 1 - sql.col("weakest_first"))

    def last_step(rank: str) -> Column:
        # Step s removes the first floor(s * count / steps) ranks.
        return sql.expr(f"((`{rank}` + 1) * {settings.removal_steps} - 1) div {count}")

    links = links.withColumns({order: last_step(order) for order in ORDERS})
    # A lot is also what breaks a draw between weights, so the strata need another order.
    links = links.withColumn("lot", sql.xxhash64("lot"))
    forests = links.groupBy("bucket").applyInArrow(
        lambda bucket: _forests(bucket, permutations, settings.seed),
        "order long, src long, dst long, last_step long",
    )
    return pinned(forests)


def _ranked(links: DataFrame, name: str, *keys: str) -> DataFrame:
    """The links with their exact rank by `keys`, nulls first, as `name`. No task sees them all."""
    ordered = pinned(links.orderBy(*keys).withColumn(name, sql.monotonically_increasing_id()))
    partition = sql.shiftright(name, _ROW_BITS).cast("int")
    sizes = {row[0]: row[1] for row in ordered.groupBy(partition).count().collect()}
    starts = accumulate((sizes.get(index, 0) for index in range(max(sizes))), initial=0)
    start = sql.expr(f"array({','.join(f'{value}L' for value in starts)})")[partition]
    return ordered.withColumn(name, start + sql.col(name) % (1 << _ROW_BITS))


def _forests(links: pa.Table, permutations: int, seed: int) -> pa.Table:
    links = links.sort_by("lot")

    def at_both_ends(name: str) -> Floats:
        return np.column_stack([links[f"{name}_{end}"].to_numpy() for end in "ab"])

    alike = strata(at_both_ends("degree"), at_both_ends("mean_weight"))
    random = np.random.default_rng([seed, links["bucket"][0].as_py()])
    last_steps = [links[order].to_numpy() for order in ORDERS]
    last_steps += [permuted(last_steps[0], alike, random) for _ in range(permutations)]
    people, ends = np.unique([links["src"], links["dst"]], return_inverse=True)
    forests = []
    for order, steps in enumerate(last_steps):
        forest = spanning_forest(ends, steps, len(people))
        columns = {"src": people[forest.child], "dst": people[forest.root]}
        orders = np.full(len(forest.child), order)
        forests.append(pa.table({"order": orders, **columns, "last_step": forest.last_step}))
    return pa.concat_tables(forests)
