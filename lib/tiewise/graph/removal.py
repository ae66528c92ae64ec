"""Up to which step each tie survives, in each order of removal."""

from functools import reduce
from itertools import accumulate

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from tiewise.graph.columns import ORDERS
from tiewise.graph.forest import spanning_forest
from tiewise.graph.frames import people_of, pinned
from tiewise.graph.settings import BridgeSettings
from tiewise.prediction.sampling import number, pair_hash

TIES_PER_BUCKET = 8_000_000
_ROW_BITS = 33  # of `monotonically_increasing_id`; the bits above them number the partition


def numbered_people(ties: DataFrame) -> DataFrame:
    return pinned(people_of(ties).withColumn("person", sql.monotonically_increasing_id()))


def surviving_links(
    ties: DataFrame, people: DataFrame, count: int, settings: BridgeSettings
) -> DataFrame:
    """Links `src`, `dst` that join people as the `count` ties do, by `order`, until `last_step`."""
    weight = sql.nanvl(number(settings.by), sql.lit(None))
    links = (
        ties.select("node_a", "node_b", weight.alias("weight"))
        .withColumn("draw", pair_hash(settings.seed))
        .join(people.toDF("node_a", "src"), "node_a")
        .join(people.toDF("node_b", "dst"), "node_b")
        .drop("node_a", "node_b")
    )
    by_weight, weak_rank = _ranked(links, "weight", "draw")
    by_draw, random_rank = _ranked(by_weight, "draw")
    ranks = {
        "weakest_first": by_weight.withColumn("rank", weak_rank),
        "strongest_first": by_weight.withColumn("rank", count - 1 - weak_rank),
        "random": by_draw.withColumn("rank", random_rank),
    }
    # Step s removes the first floor(s * count / steps) ranks.
    last_step = sql.expr(f"((rank + 1) * {settings.removal_steps} - 1) div {count}")
    bucket = sql.pmod(sql.xxhash64("src"), sql.lit(count // TIES_PER_BUCKET + 1))
    orders = (
        ranks[name].select(
            sql.lit(order).alias("order"), "src", "dst", last_step.alias("last_step")
        )
        for order, name in enumerate(ORDERS)
    )
    every = reduce(lambda first, second: first.union(second), orders)
    forests = every.withColumn("bucket", bucket).groupBy("order", "bucket")
    return pinned(forests.applyInPandas(_thinned, every.schema))


def _ranked(links: DataFrame, *keys: str) -> tuple[DataFrame, Column]:
    """The links sorted, nulls first, and each one's exact rank. No task sees them all."""
    ordered = pinned(links.orderBy(*keys).withColumn("place", sql.monotonically_increasing_id()))
    partition = sql.shiftright("place", _ROW_BITS).cast("int")
    sizes = {row[0]: row[1] for row in ordered.groupBy(partition).count().collect()}
    starts = accumulate((sizes.get(index, 0) for index in range(max(sizes))), initial=0)
    start = sql.expr(f"array({','.join(f'{value}L' for value in starts)})")[partition]
    return ordered, start + sql.col("place") % (1 << _ROW_BITS)


def _thinned(links: pd.DataFrame) -> pd.DataFrame:
    names = ("src", "dst", "last_step")
    forest = spanning_forest(*(links[name].to_numpy() for name in names))
    return pd.DataFrame(dict(zip(names, forest, strict=True))).assign(order=links["order"].iloc[0])
