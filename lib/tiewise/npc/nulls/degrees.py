"""The null models that need only each period's degrees and weights.

Each bucket counts its people by their classes of degrees in each pair of periods. The counts for
one pair of periods and of blocks meet in one task, which works out the moments of the common
partners and returns to each bucket those of its own classes.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.engine.serialisation import Addressed, Inbox, scatter, take
from tiewise.kernels.arrays import Array, Floats, Ints, key_buckets
from tiewise.npc.counts import Counts, runs
from tiewise.npc.nulls.max_entropy import (
    DEGREE_CLASSES,
    Layer,
    common_moments,
    degree_class,
    fit_layer,
    jaccard_null,
)
from tiewise.npc.nulls.sampled_weights import Pools, WeightCounts, cosine_tally
from tiewise.npc.nulls.standing import Chance, Standing, inflation_from, largest_inflation
from tiewise.npc.observation import Comparisons, Observation
from tiewise.npc.population import OUTSIDERS, Population

_CLASS_PAIRS = DEGREE_CLASSES**2
_CERTAIN_BELOW = 1e-4
"""A variance under this share of the mean is what is left of the fit's error."""


class DegreeCounts(Counts):
    """The people of each class of degrees, and their degrees' sum, by period and pair of blocks."""


class ClassCounts(NamedTuple):
    """One bucket's people by their two periods, their block, their partners' and two classes."""

    sender: int
    counts: Counts


class RowParts(NamedTuple):
    """A row has a part for each block in which the person has partners in both periods."""

    classes: Ints
    """The keys of `ClassCounts` that the bucket's rows need."""
    row: Ints
    place: Ints
    """The position of each part's key in `classes`."""
    degree_a: Array
    degree_b: Array


class Moments(NamedTuple):
    keys: Ints
    values: Floats
    """The columns of `common_moments`."""


class Shape(NamedTuple):
    """The sizes that keys are built from."""

    periods: int
    blocks: int

    def layer(self, first: Array | int, block: Array | int, partner_block: Array | int) -> Ints:
        """The number of a layer: a period, or a pair of them, with two blocks."""
        row = np.asarray(first, np.int64) * self.blocks + block
        return np.asarray(row * self.blocks + partner_block, np.int64)

    def split(self, layer: Ints) -> tuple[Ints, Ints, Ints]:
        return layer // self.blocks**2, layer // self.blocks % self.blocks, layer % self.blocks

    def reversed(self, layer: Ints) -> Ints:
        first, block, partner_block = self.split(layer)
        return self.layer(first, partner_block, block)


def summarise(
    observation: Observation, population: Population, shape: Shape, bucket: int
) -> Iterator[Addressed]:
    """What this null model needs of one bucket."""
    period, block, partner_block, degree = observation.period_degrees()
    keys = shape.layer(period, block, partner_block) * DEGREE_CLASSES + degree_class(degree)
    yield 0, DegreeCounts.of(keys, degree[:, None])
    strata = observation.weight_strata
    yield 0, WeightCounts.of_arcs(observation.period, strata, observation.weight, shape.blocks)

    block, partner_block, (period_a, period_b, degree_a, degree_b) = observation.block_degrees
    layer = shape.layer(period_a * shape.periods + period_b, block, partner_block)
    keys = (layer * DEGREE_CLASSES + degree_class(degree_a)) * DEGREE_CLASSES + degree_class(
        degree_b
    )
    counts, rows = Counts.of(keys), observation.block_rows
    layer = counts.keys // _CLASS_PAIRS
    meeting = key_buckets(np.minimum(layer, shape.reversed(layer)), population.buckets)
    for address, part in scatter(counts, meeting, population.buckets):
        yield address, ClassCounts(bucket, part)
    place, classes = pd.factorize(keys[: len(rows)])
    yield bucket, RowParts(classes, rows, place, degree_a[: len(rows)], degree_b[: len(rows)])


def send_moments(
    degrees: Callable[[], Counts], shape: Shape, _: int, inbox: Inbox
) -> Iterator[Addressed]:
    counts = Counts.merged(sent.counts for sent in inbox.each(ClassCounts))
    layers, classes = np.divmod(counts.keys, _CLASS_PAIRS)
    kinds = np.column_stack([*np.divmod(classes, DEGREE_CLASSES), counts.frequency])
    fitted = cache(lambda layer: fit(degrees(), shape, layer))
    moments = np.zeros((len(kinds), 4))
    for run in runs(layers):
        pair, block, partner_block = map(int, shape.split(layers[run.start]))
        if block != OUTSIDERS:
            turned = shape.layer(pair, partner_block, block)
            partners = kinds[slice(*np.searchsorted(layers, [turned, turned + 1]))]
            periods = divmod(pair, shape.periods)
            a, b = (fitted(int(shape.layer(period, block, partner_block))) for period in periods)
            moments[run] = common_moments(a, b, kinds[run], partners, block == partner_block)
    wanted = shape.split(layers)[1] != OUTSIDERS
    for sent in inbox.each(ClassCounts):
        rows = np.searchsorted(counts.keys, sent.counts.keys)
        yield sent.sender, take(Moments(counts.keys, moments), rows[wanted[rows]])


def fit(degrees: Counts, shape: Shape, layer: int) -> Layer:
    def side(number: int) -> Ints:
        rows = slice(
            *np.searchsorted(degrees.keys, np.array([number, number + 1]) * DEGREE_CLASSES)
        )
        return np.column_stack([degrees.keys[rows] % DEGREE_CLASSES, degrees.sums[rows]])

    turned = int(shape.reversed(np.asarray(layer)))
    return fit_layer(side(layer), None if turned == layer else side(turned))


def chance_from_degrees(
    observed: Comparisons, inbox: Inbox, pools: Callable[[], Pools], seed: int, draws: int
) -> Chance:
    (parts,) = inbox.each(RowParts)
    known = inbox.joined(Moments) or Moments(parts.classes, np.zeros((0, 4)))
    values = known.values[pd.Index(known.keys).get_indexer(pd.Index(parts.classes))]
    rate, *multiples = (column[parts.place] for column in values.T)
    degree_a, degree_b = parts.degree_a, parts.degree_b
    part_mean = np.minimum(rate * degree_a * degree_b, np.minimum(degree_a, degree_b))
    is_certain = multiples[0] < _CERTAIN_BELOW
    certain = np.bincount(parts.row, np.rint(part_mean) * is_certain, len(observed.common)).astype(
        np.int64
    )
    part_mean[is_certain] = 0
    mean, variance, from_a, from_b = (
        np.bincount(parts.row, part_mean * multiple, len(observed.common)).astype(np.float64)
        for multiple in (1, *multiples)
    )
    rows, offsets = observed.degrees, observed.people.offsets
    null = jaccard_null(observed.common, rows.degree_a, rows.degree_b, certain, mean, variance)
    jaccard = Standing.of(observed.jaccard, *null)
    cosine = Standing.among_draws(
        observed.cosine, cosine_tally(observed, pools(), seed, draws), draws
    )
    inflation = {
        "jaccard": inflation_from(offsets, rows, variance, from_a, from_b),
        # Rows are drawn one by one, so nothing tells how far they move together.
        "cosine": largest_inflation(offsets, rows, cosine.null_sd > 0),
    }
    return Chance({"jaccard": jaccard, "cosine": cosine}, certain + mean, variance, inflation)
