"""The components that are left at each step of removal, in few searches.

The steps run backwards, so ties are added and components only merge. Each pair of an order and
a step is a layer with its own copy of the people, and one search covers as many layers as fit.
The next search starts from the components of the last, each shrunk to one vertex with a size.
"""

from collections.abc import Iterator

import pandas as pd
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as sql
lazy from graphframes import GraphFrame

from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import InputError
from tiewise.graph.columns import ORDERS, PERCOLATION
from tiewise.graph.frames import has_checkpoint_folder, pinned
from tiewise.graph.removal import numbered_people, surviving_links
from tiewise.graph.settings import BridgeSettings
from tiewise.prediction.sampling import require_columns, require_numbers
from tiewise.settings import suggest

LINKS_PER_CORE = 500_000
"""Below this, a search costs its rounds and not its links."""
_LAYERS = 512


def percolate(engine: Engine, ties: DataFrame, settings: BridgeSettings) -> pd.DataFrame:
    require_columns(ties, "node_a", "node_b")
    if settings.by not in ties.columns:
        raise InputError(f"--by {settings.by}: no such column.{suggest(settings.by, ties.columns)}")
    require_numbers(ties, [settings.by])

    with translate_spark_errors():
        with engine.progress.stage("Ordering ties"):
            count = ties.count()
            if not count:
                raise InputError("The tie table is empty, so there is no tie to remove.")
            people = numbered_people(ties)
            links = surviving_links(ties, people, count, settings)
        with engine.progress.stage("Finding components"):
            layers = list(_layers(links, settings.removal_steps, LINKS_PER_CORE * engine.cores))
        return _table(layers, people.count(), count, settings.removal_steps)


def connected_components(vertices: DataFrame, edges: DataFrame) -> DataFrame:
    """The vertices, with their `component`."""

    found: DataFrame = GraphFrame(vertices, edges).connectedComponents(
        algorithm="two_phase",
        broadcastThreshold=-1,
        checkpointInterval=1,
        use_local_checkpoints=not has_checkpoint_folder(vertices.sparkSession),
    )
    return found


def _layers(links: DataFrame, steps: int, budget: int) -> Iterator[Row]:
    """For each layer that has a tie, sums over its components of two or more people."""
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
    return sql.col(person) * _LAYERS + sql.col("step") * len(ORDERS) + sql.col("order")


def _parts_of(vertex: str) -> list[Column]:
    return [
        sql.expr(f"{vertex} div {_LAYERS}").alias("person"),
        sql.expr(f"{vertex} % {_LAYERS} div {len(ORDERS)}").alias("step"),
        sql.expr(f"{vertex} % {_LAYERS} % {len(ORDERS)}").alias("order"),
    ]


def _table(layers: list[Row], people: int, ties: int, steps: int) -> pd.DataFrame:
    found = {(layer.order, layer.step): layer for layer in layers}
    no_tie = Row(largest=1, components=0, people=0, squares=0)
    rows = []
    for order, name in enumerate(ORDERS):
        for step in range(steps + 1):
            layer = found.get((order, step), no_tie)
            alone = people - layer.people
            rows.append(
                {
                    "order": name,
                    "removed_share": step / steps,
                    "removed_ties": step * ties // steps,
                    "largest_component": layer.largest,
                    "largest_share": layer.largest / people,
                    "components": layer.components + alone,
                    "susceptibility": (layer.squares + alone - layer.largest**2) / people,
                }
            )
    return pd.DataFrame(rows, columns=PERCOLATION.schema().names)
