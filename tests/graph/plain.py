"""Percolation with NetworkX: one fresh graph for each step."""

import networkx as nx
import pandas as pd

from tiewise.prediction.pair_hashing import pair_hash


def percolation(ties, by="contacts", steps=20, seed=0):
    """`ties` is a Spark DataFrame, which is needed only for the lots that break a draw."""
    table = ties.select("node_a", "node_b", by, pair_hash(seed).alias("lot")).toPandas()
    people = {*table.node_a, *table.node_b}
    weak_first = table.sort_values([by, "lot"], na_position="first")
    orders = {
        "weakest_first": weak_first,
        "strongest_first": weak_first[::-1],
        "random": table.sort_values("lot"),
    }
    rows = []
    for order, ordered in orders.items():
        for step in range(steps + 1):
            removed = step * len(table) // steps
            graph = nx.from_pandas_edgelist(ordered[removed:], "node_a", "node_b")
            graph.add_nodes_from(people)
            largest, *others = sorted(map(len, nx.connected_components(graph)), reverse=True)
            rows.append(
                {
                    "order": order,
                    "removed_share": step / steps,
                    "removed_ties": removed,
                    "largest_component": largest,
                    "largest_share": largest / len(people),
                    "components": 1 + len(others),
                    "susceptibility": sum(size**2 for size in others) / len(people),
                }
            )
    return pd.DataFrame(rows)


def observed(table):
    return table.drop(columns="largest_share_by_chance")
