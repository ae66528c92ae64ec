"""The components that are left at each step of removal.

The steps run backwards, so ties are added and components only merge. Each pair of an order and a
step is a layer. For each layer that has a tie, a search gives the `largest` of its `components`
of two or more people, the `people` in them, and the sum of their sizes' `squares`.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as sql
lazy from graphframes import GraphFrame

from tiewise.graph.forest import spanning_forest
from tiewise.graph.frames import has_checkpoint_folder, one_task_each, pinned

LINKS_PER_CORE = 500_000
"""Below this, a search by GraphFrames costs its rounds and not its links."""
_ORDERS = 32
_LAYERS = 128 * _ORDERS
_LAYER = "order long, step long, largest long, components long, people long, squares long"


def by_union_find(links: DataFrame, steps: int, orders: int) -> list[Row]:
    """Search each order in one task."""
    by_order = one_task_each(links, "order", orders)
    return by_order.applyInArrow(lambda order: _merged(order, steps), _LAYER).collect()


def _merged(links: pa.Table, steps: int) -> pa.Table:
    people, ends = np.unique([links["src"], links["dst"]], return_inverse=True)
    forest = spanning_forest(ends, links["last_step"].to_numpy(), len(people))
    newcomers = (forest.child_size == 1).astype(np.int64) + (forest.root_size == 1)
    after_each_merge = {
        "largest": np.maximum.accumulate(forest.child_size + forest.root_size),
        "components": np.cumsum(newcomers - 1),
        "people": np.cumsum(newcomers),
        "squares": np.cumsum(newcomers + 2 * forest.child_size * forest.root_size),
    }
    merges = np.searchsorted(-forest.last_step, -np.arange(steps), side="right")
    step = np.flatnonzero(merges)
    sums = {name: values[merges[step] - 1] for name, values in after_each_merge.items()}
    return pa.table({"order": np.full(len(step), links["order"][0].as_py()), "step": step, **sums})


def connected_components(vertices: DataFrame, edges: DataFrame) -> DataFrame:
    """The vertices, with their `component`."""

    found: DataFrame = GraphFrame(vertices, edges).connectedComponents(
        algorithm="two_phase",
        broadcastThreshold=-1,
        checkpointInterval=1,
        use_local_checkpoints=not has_checkpoint_folder(vertices.sparkSession),
    )
    return found


def by_graphframes(links: DataFrame, steps: int, cores: int) -> Iterator[Row]:
    """Search across the cluster, as many layers at once as fit, each with its own people.

    The next search starts from the components of the last, each shrunk to one vertex with a size.
    """
    budget = LINKS_PER_CORE * cores
    added = {row[0]: row[1] for row in links.groupBy("last_step").count().collect()}
    merged = links.select("order", sql.col("src").alias("person"), sql.lit(1).alias("size")).limit(
        0
    )
    for first, last in _batches([added.get(step, 0) for step in range(steps)], budget):
        edges = (
            links.filter(sql.col("last_step") >= first)
            .withColumn("step", sql.explode(sql.sequence(sql.lit(first), "last_step")))
            .select(_vertex("src").alias("src"), _vertex("dst").alias("dst"))
        )
        carried = merged.withColumn(
            "step", sql.explode(sql.sequence(sql.lit(first), sql.lit(last)))
        )
        vertices = (
            edges.select(sql.explode(sql.array("src", "dst")).alias("id"), sql.lit(1).alias("size"))
            .union(carried.select(_vertex("person"), "size"))
            .groupBy("id")
            .agg(sql.max("size").alias("size"))
        )
        found = connected_components(pinned(vertices), edges)
        members = found.select(*_parts_of("id"), "component", "size")
        sizes = members.groupBy("order", "step", "component").agg(
            sql.min("person").alias("root"), sql.sum("size").alias("size")
        )
        if first:
            sizes = pinned(sizes)
            fullest = sizes.filter(sql.col("step") == first)
            merged = fullest.select("order", sql.col("root").alias("person"), "size")
            roots = members.join(fullest.select("component", "root"), "component")
            links = _contracted(links.filter(sql.col("last_step") < first), roots)
        yield from (
            sizes.groupBy("order", "step")
            .agg(
                sql.max("size").alias("largest"),
                sql.count("size").alias("components"),
                sql.sum("size").alias("people"),
                sql.sum(sql.col("size") * sql.col("size")).alias("squares"),
            )
            .collect()
        )
        found.unpersist()


def _batches(added: list[int], budget: int) -> Iterator[tuple[int, int]]:
    """Runs of steps, the last run first, whose layers hold about `budget` links together."""
    last = len(added) - 1
    in_layer = in_batch = 0
    for step in reversed(range(len(added))):
        in_layer += added[step]
        in_batch += in_layer
        if step == 0 or in_batch + in_layer + added[step - 1] > budget:
            yield step, last
            last, in_layer, in_batch = step - 1, 0, 0


def _contracted(links: DataFrame, roots: DataFrame) -> DataFrame:
    for end in ("src", "dst"):
        renamed = roots.select("order", sql.col("person").alias(end), "root")
        links = links.join(renamed, ["order", end], "left")
        links = links.withColumn(end, sql.coalesce("root", end)).drop("root")
    return pinned(links.filter("src != dst"))


def _vertex(person: str) -> Column:
    return sql.col(person) * _LAYERS + sql.col("step") * _ORDERS + sql.col("order")


def _parts_of(vertex: str) -> list[Column]:
    return [
        sql.expr(f"{vertex} div {_LAYERS}").alias("person"),
        sql.expr(f"{vertex} % {_LAYERS} div {_ORDERS}").alias("step"),
        sql.expr(f"{vertex} % {_LAYERS} % {_ORDERS}").alias("order"),
    ]
