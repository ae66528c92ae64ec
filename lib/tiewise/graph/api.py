"""`tiewise.to_graphframe` and `tiewise.bridges`."""

from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
lazy from graphframes import GraphFrame

from tiewise.engine.core import Engine
from tiewise.graph import jar
from tiewise.graph.frames import people_of
from tiewise.graph.percolation import percolate
from tiewise.graph.settings import BridgeSettings
from tiewise.prediction.sampling import require_columns


def to_graphframe(ties: DataFrame, both_directions: bool = False) -> GraphFrame:
    """The people as vertices, and each tie as an edge from `node_a` to `node_b` with its columns.

    A tie has no direction, but PageRank, shortest paths and motifs follow edges one way only.
    For those, `both_directions` adds each edge's reverse.
    """
    require_columns(ties, "node_a", "node_b")
    jar.require(ties.sparkSession)

    edges = ties.withColumnsRenamed({"node_a": "src", "node_b": "dst"})
    if both_directions:
        reverse = {"node_a": "dst", "node_b": "src", "degree_a": "degree_b", "degree_b": "degree_a"}
        edges = edges.unionByName(ties.toDF(*(reverse.get(name, name) for name in ties.columns)))
    return GraphFrame(people_of(ties), edges)


def bridges(ties: DataFrame, **settings: Any) -> pd.DataFrame:
    """The `percolation` table: connectivity as ties are removed weakest or strongest first.

    The keywords are the options of `tiewise bridges`: `by`, `removal_steps` and `seed`.
    """
    chosen = BridgeSettings.parse(settings)
    jar.require(ties.sparkSession)
    return percolate(Engine(ties.sparkSession), ties, chosen)
