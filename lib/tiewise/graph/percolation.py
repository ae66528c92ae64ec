"""Remove ties in each order, and follow the connected components."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Row

from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.errors import InputError
from tiewise.graph import components, jar
from tiewise.graph.columns import ORDERS, PERCOLATION
from tiewise.graph.removal import numbered_people, surviving_links, weighted
from tiewise.graph.settings import BridgeSettings
from tiewise.kernels.arrays import Floats
from tiewise.prediction.sampling import require_columns, require_numbers
from tiewise.settings import suggest

MOST_TIES_IN_ONE_TASK = 30_000_000
"""Up to here a task finds the components of one order. Beyond it GraphFrames does."""
_MOST_PERMUTATIONS = 19
_PERMUTED_TIES = 10_000_000
"""A large graph's curves hardly vary, so it needs few permutations."""


class Percolation(NamedTuple):
    table: pd.DataFrame
    by_chance: Floats
    """For each permutation of the weights, the largest component's share at each step."""


def percolate(engine: Engine, ties: DataFrame, settings: BridgeSettings) -> Percolation:
    require_columns(ties, "node_a", "node_b")
    if settings.by not in ties.columns:
        raise InputError(f"--by {settings.by}: no such column.{suggest(settings.by, ties.columns)}")
    require_numbers(ties, [settings.by])
    steps = settings.removal_steps

    with translate_spark_errors():
        count = ties.count()
        if not count:
            raise InputError("The tie table is empty, so there is no tie to remove.")
        if count > MOST_TIES_IN_ONE_TASK:
            jar.require(engine.spark, f"A table of over {MOST_TIES_IN_ONE_TASK:,} ties")
        permutations = min(max(_PERMUTED_TIES // count, 1), _MOST_PERMUTATIONS)
        orders = len(ORDERS) + permutations
        with engine.progress.stage("Ordering ties"):
            links = weighted(ties, settings)
            people = numbered_people(links)
            links = surviving_links(links, people, count, permutations, settings)
        with engine.progress.stage("Finding components"):
            if count > MOST_TIES_IN_ONE_TASK:
                layers = list(components.by_graphframes(links, steps, engine.cores))
            else:
                layers = components.by_union_find(links, steps, orders)
        curves = _curves(layers, people.count(), count, steps, orders)

    by_chance = np.array([curve["largest_share"] for curve in curves[len(ORDERS) :]])
    curves[0]["largest_share_by_chance"] = by_chance.mean(axis=0)
    named = [curve.assign(order=name) for name, curve in zip(ORDERS, curves, strict=False)]
    return Percolation(pd.concat(named, ignore_index=True)[PERCOLATION.schema().names], by_chance)


def _curves(
    layers: list[Row], people: int, ties: int, steps: int, orders: int
) -> list[pd.DataFrame]:
    found = {(layer.order, layer.step): layer for layer in layers}
    no_tie = Row(largest=1, components=0, people=0, squares=0)

    def point(order: int, step: int) -> dict[str, float]:
        layer = found.get((order, step), no_tie)
        alone = people - layer.people
        return {
            "removed_share": step / steps,
            "removed_ties": step * ties // steps,
            "largest_component": layer.largest,
            "largest_share": layer.largest / people,
            "components": layer.components + alone,
            "susceptibility": (layer.squares + alone - layer.largest**2) / people,
        }

    return [
        pd.DataFrame([point(order, step) for step in range(steps + 1)]) for order in range(orders)
    ]
