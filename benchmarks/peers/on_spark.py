"""The usual ways to do parts of the job on Spark: `on_spark.py WAY EVENTS OUT`."""

import os
import sys
import time

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

GRAPHFRAMES = "io.graphframes:graphframes-spark4_2.13:0.12.3"
SAMPLED_TIES = 10_000


def empty(spark: SparkSession, _: str, out: str) -> None:
    """One Arrow UDF and one write: the least that any such job costs."""
    spark.range(2).mapInArrow(lambda batches: batches, "id long").write.parquet(out)


def per_tie(spark: SparkSession, events: str, out: str) -> None:
    """Seven features by one pandas UDF call a tie. Prints the seconds for a sample of ties."""

    def features(tie: pd.DataFrame) -> pd.DataFrame:
        times = np.sort(tie["timestamp"].to_numpy())
        gaps = np.diff(times)
        found = {
            "node_a": tie["node_a"].iloc[0],
            "node_b": tie["node_b"].iloc[0],
            "contacts": len(times),
            "total_duration": tie["duration"].sum(),
            "active_days": len(np.unique(times // 86_400)),
            "iet_mean": gaps.mean() if len(gaps) else None,
            "iet_std": gaps.std() if len(gaps) > 1 else None,
            "stability": times[-1] - times[0],
            "bursts": 1 + (gaps > 26 * 3600).sum(),
        }
        return pd.DataFrame([found])

    schema = (
        "node_a long, node_b long, contacts long, total_duration double, active_days long, "
        "iet_mean double, iet_std double, stability double, bursts long"
    )
    calls = _with_pairs(spark, events)
    pairs = calls.select("node_a", "node_b").distinct().limit(SAMPLED_TIES)
    sample = calls.join(sql.broadcast(pairs), pairs.columns).repartition(2, *pairs.columns).cache()
    sample.count()
    sample.limit(100).groupBy(pairs.columns).applyInPandas(features, schema).collect()
    began = time.perf_counter()
    sample.groupBy(pairs.columns).applyInPandas(features, schema).write.parquet(out)
    print(f"\n{time.perf_counter() - began}")


def ordered_sql(spark: SparkSession, events: str, out: str) -> None:
    """Static overlap from degree-ordered adjacency lists and `array_intersect`."""
    ties = _ties_with_degrees(spark, events)
    a_first = sql.expr("(degree_a, node_a) < (degree_b as degree_a, node_b as node_a)")
    arcs = ties.select(
        sql.when(a_first, sql.col("node_a")).otherwise(sql.col("node_b")).alias("u"),
        sql.when(a_first, sql.col("node_b")).otherwise(sql.col("node_a")).alias("v"),
    )
    lists = arcs.groupBy("u").agg(sql.collect_list("v").alias("of_u"))
    sides = (
        lists.select("u", "of_u", sql.explode("of_u").alias("v"))
        .join(lists.toDF("v", "of_v"), "v")
        .selectExpr("u", "v", "explode(array_intersect(of_u, of_v)) w")
        .selectExpr("stack(3, u, v, u, w, v, w) as (x, y)")
        .selectExpr("least(x, y) node_a", "greatest(x, y) node_b")
    )
    _write_overlap(ties, sides, out)


def motif(spark: SparkSession, events: str, out: str) -> None:
    """Static overlap from GraphFrames' triangle motif."""
    from graphframes import GraphFrame

    ties = _ties_with_degrees(spark, events)
    edges = ties.selectExpr("node_a src", "node_b dst")
    people = edges.selectExpr("explode(array(src, dst)) id").distinct()
    triangles = GraphFrame(people, edges).find("(u)-[]->(v); (v)-[]->(w); (u)-[]->(w)")
    sides = triangles.selectExpr("stack(3, u.id, v.id, u.id, w.id, v.id, w.id) as (node_a, node_b)")
    _write_overlap(ties, sides, out)


def _with_pairs(spark: SparkSession, events: str) -> DataFrame:
    pair = "least(caller, callee) node_a", "greatest(caller, callee) node_b"
    return spark.read.parquet(events).selectExpr(*pair, "timestamp", "duration")


def _ties_with_degrees(spark: SparkSession, events: str) -> DataFrame:
    ties = _with_pairs(spark, events).select("node_a", "node_b").distinct()
    degrees = ties.selectExpr("explode(array(node_a, node_b)) id").groupBy("id").count()
    for end in "ab":
        ties = ties.join(degrees.toDF(f"node_{end}", f"degree_{end}"), f"node_{end}")
    return ties.cache()


def _write_overlap(ties: DataFrame, sides: DataFrame, out: str) -> None:
    pair = ["node_a", "node_b"]
    counted = ties.join(sides.groupBy(pair).count(), pair, "left")
    overlap = "coalesce(count / (degree_a + degree_b - 2 - count), 0) overlap"
    counted.selectExpr(*pair, overlap).write.parquet(out)


if __name__ == "__main__":
    way, *paths = sys.argv[1:]
    os.environ["PYSPARK_PYTHON"] = sys.executable
    conf = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    if way != "empty":
        conf |= {"spark.driver.memory": "12g", "spark.sql.shuffle.partitions": "64"}
    if way == "motif":
        conf["spark.jars.packages"] = GRAPHFRAMES
    globals()[way](SparkSession.builder.master("local[*]").config(map=conf).getOrCreate(), *paths)
