"""Where `auto` rewires, and where rewiring cannot go."""

import numpy as np

from tiewise.errors import InputError
from tiewise.npc.counts import Counts
from tiewise.npc.nulls.degrees import Shape, fit
from tiewise.npc.nulls.max_entropy import DEGREE_CLASSES
from tiewise.npc.observation import Census
from tiewise.npc.population import OUTSIDERS

MAX_REWIRED_EDGES = 60_000_000
MAX_REWIRED_ROWS = 50_000_000
SMALL_EDGES = 100_000
"""`auto` rewires up to this many edges, over all periods, whatever their shape."""
DENSE_ABOVE = 0.4
"""Where `likeliest_partner` is above this, `degrees` begins to stray from `rewiring`."""


def likeliest_partner(degrees: Counts, shape: Shape, census: Census) -> float:
    """The probability that chance joins a person to their likeliest partner, on average.

    It is high both in a dense graph and where a hub reaches most people. A person's blocks of
    partners are added together.
    """
    layers, total = degrees.keys // DEGREE_CLASSES, 0.0
    for layer in np.unique(layers[shape.split(layers)[1] != OUTSIDERS]).tolist():
        people = degrees.frequency[slice(*np.searchsorted(layers, [layer, layer + 1]))]
        total += float(people @ fit(degrees, shape, layer).p.max(axis=1))
    return total / int(census.people.sum())


def can_rewire(census: Census) -> bool:
    return census.edges <= MAX_REWIRED_EDGES and census.rows <= MAX_REWIRED_ROWS


def require_rewirable(census: Census) -> None:
    if not can_rewire(census):
        raise InputError(
            f"Rewiring holds all periods in each task, and its limits are {MAX_REWIRED_EDGES:,} "
            f"edges and {MAX_REWIRED_ROWS:,} rows. These periods give {census.edges:,} edges and "
            f"{census.rows:,} rows. Give --null-model degrees, which has no such limit."
        )
