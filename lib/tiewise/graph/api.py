"""`tiewise.to_graphframe` and `tiewise.bridges`."""

from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
lazy from graphframes import GraphFrame

from tiewise.engine.core import Engine
from tiewise.graph import jar
from tiewise.graph.percolation import percolate
from tiewise.graph.settings import BridgeSettings
from tiewise.prediction.sampling import require_columns


def to_graphframe(ties: DataFrame, both_directions: bool = False) -> GraphFrame:
    """The people as vertices, and each tie as an edge from `node_a` to `node_b` with its columns.

    A tie has no direction, but PageRank, shortest paths and motifs follow edges one way only.
    For those, `both_directions` adds each edge's reverse.
    """
    require_columns(ties, "node_a", "node_b")
    jar.require(ties.sparkSession, "to_graphframe")

    edges = ties.withColumnsRenamed({"node_a": "src", "node_b": "dst"})
    if both_directions:
        reverse = {"node_a": "dst", "node_b": "src"}
        for name in ("degree", "events"):
            reverse |= {f"{name}_a": f"{name}_b", f"{name}_b": f"{name}_a"}
        edges = edges.unionByName(ties.toDF(*(reverse.get(name, name) for name in ties.columns)))
    people = ties.select(sql.explode(sql.array("node_a", "node_b")).alias("id")).distinct()
    return GraphFrame(people, edges)


def bridges(ties: DataFrame, **settings: Any) -> pd.DataFrame:
    """The `percolation` table: connectivity as ties are removed weakest or strongest first.

    The keywords are the options of `tiewise bridges`: `by`, `removal_steps` and `seed`.
    """
    chosen = BridgeSettings.parse(settings)
    return percolate(Engine(ties.sparkSession), ties, chosen).table
