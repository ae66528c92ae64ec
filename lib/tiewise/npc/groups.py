"""Do a group's alphas or TMDTs differ from everyone's?

The paper's tests take one person's alphas as independent, which they are not. The verdict here
comes from permuting the attribute among people.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from tiewise.kernels.arrays import Floats, Ints, split_rows, take_ragged
from tiewise.kernels.jit import kernel
from tiewise.npc.columns import GROUPS
from tiewise.npc.random import random_below, stream_of

SMALLEST_GROUP = 11
FALSE_DISCOVERY_RATE = 0.05

_PAPER_STRICT_P, _PAPER_LOOSE_P = 0.001, 0.01
_EXACT_KS_UP_TO = 10_000
_PERMUTED_UP_TO = 1000
_PERMUTING = 2


class Measure(NamedTuple):
    """Each person's values, as ragged rows."""

    values: Floats
    offsets: Ints


def compare_groups(
    attributes: pd.DataFrame, measures: Mapping[str, Measure], permutations: int, seed: int
) -> pd.DataFrame:
    """The `groups` table. Row p of `attributes` holds person p's categories, null if blank."""
    rows = [
        {"measure": name, **row}
        for name, measure in measures.items()
        for row in _compare_measure(attributes, measure, permutations, seed)
    ]
    table = pd.DataFrame(rows, columns=[column.name for column in GROUPS.columns])
    p = table["permutation_p"].to_numpy(float)
    table["significant"] = stats.false_discovery_control(p) <= FALSE_DISCOVERY_RATE
    position = {name: index for index, name in enumerate(attributes.columns)}
    table = table.sort_values("group", kind="stable")
    return table.sort_values(
        "attribute", key=lambda names: names.map(position), kind="stable", ignore_index=True
    )


def _compare_measure(
    attributes: pd.DataFrame, measure: Measure, permutations: int, seed: int
) -> Iterator[dict[str, Any]]:
    population = np.sort(measure.values)
    for attribute in attributes.columns:
        codes, names = pd.factorize(attributes[attribute], sort=True)
        holders = np.flatnonzero(codes >= 0)
        groups = {
            names[code]: members
            for code, members in split_rows(codes[holders], len(names))
            if len(members) >= SMALLEST_GROUP
        }
        if not groups:
            continue
        items, offsets = take_ragged(measure.offsets, holders)
        held = Measure(measure.values[items], offsets)
        p_values = permutation_p(held, list(groups.values()), permutations, seed)
        for (name, members), p in zip(groups.items(), p_values, strict=True):
            sample = np.sort(held.values[take_ragged(offsets, members)[0]])
            yield {
                "attribute": attribute,
                "group": name,
                "people": len(members),
                **paper_tests(sample, population),
                "permutation_p": p,
            }


def paper_tests(sample: Floats, population: Floats) -> dict[str, Any]:
    """Both arrays are sorted, so a test costs the size of the group and not of the population."""
    bm_statistic, bm_p = _brunner_munzel(sample, population)
    ks_statistic, ks_p, ks_location = _kolmogorov_smirnov(sample, population)
    lower_p, higher_p = np.sort([bm_p, ks_p])
    return {
        "bm_statistic": bm_statistic,
        "bm_p": bm_p,
        "ks_statistic": ks_statistic,
        "ks_p": ks_p,
        "ks_location": ks_location,
        "paper_rule": lower_p < _PAPER_STRICT_P and higher_p < _PAPER_LOOSE_P,
        "direction": "lower" if bm_statistic > 0 else "higher" if bm_statistic < 0 else None,
    }


def _brunner_munzel(sample: Floats, population: Floats) -> tuple[float, float]:
    n, m = len(sample), len(population)
    values, counts = np.unique(sample, return_counts=True)
    below = np.searchsorted(population, values, "left")
    through = np.searchsorted(population, values, "right")
    # A value's placement is the share of the other side under it, ties counting half.
    placements = np.repeat((below + through) / 2 / m, counts)
    passed = np.cumsum(counts)
    steps = np.concatenate([[0], passed, passed - counts / 2]) / n
    on_step = np.concatenate([np.append(below, m) - np.append(0, through), through - below])
    effect = steps @ on_step / m
    sample_part = placements.var(ddof=1) / n
    population_part = (steps - effect) ** 2 @ on_step / (m - 1) / m
    variance = sample_part + population_part
    if variance == 0:
        return np.nan, np.nan
    statistic = (effect - 0.5) / np.sqrt(variance)
    freedom = variance**2 / (sample_part**2 / (n - 1) + population_part**2 / (m - 1))
    return statistic, 2 * stats.t.sf(abs(statistic), freedom)


def _kolmogorov_smirnov(sample: Floats, population: Floats) -> tuple[float, float, float]:
    """The sample's distribution function less the population's, where they are furthest apart."""
    n, m = len(sample), len(population)
    if m <= _EXACT_KS_UP_TO:
        found = stats.ks_2samp(sample, population)
        return found.statistic * found.statistic_sign, found.pvalue, found.statistic_location
    # The gap peaks at a value of the sample, or at the population's last value before one.
    values = np.unique(sample)
    before = population[np.maximum(np.searchsorted(population, values) - 1, 0)]
    places = np.concatenate([before, values, population[-1:]])
    gaps = np.searchsorted(sample, places, "right") / n
    gaps -= np.searchsorted(population, places, "right") / m
    peak = np.abs(gaps).argmax()
    return gaps[peak], stats.kstwo.sf(abs(gaps[peak]), round(n * m / (n + m))), places[peak]


def permutation_p(measure: Measure, groups: list[Ints], permutations: int, seed: int) -> Floats:
    """How often as many people, taken at random, have a mean rank as far from the middle."""
    ranks = stats.rankdata(measure.values) - (len(measure.values) + 1) / 2
    sums = np.add.reduceat(ranks, measure.offsets[:-1])
    counts = np.diff(measure.offsets)
    sizes = np.array([len(members) for members in groups])
    distances = np.array([abs(sums[members].sum() / counts[members].sum()) for members in groups])

    p = np.ones(len(groups))
    few = sizes <= _PERMUTED_UP_TO
    if few.any():
        stream = stream_of(seed, 0, 0, _PERMUTING)
        as_far = _count_as_far(sums, counts, sizes[few], distances[few], permutations, stream)
        p[few] = (as_far + 1) / (permutations + 1)
    # For a large group the permutations' limit, a normal distribution, stands in for them.
    spread = np.sqrt(sums.var(ddof=1) * (1 / sizes - 1 / len(sums))) / counts.mean()
    many = ~few & (spread > 0)
    p[many] = 2 * stats.norm.sf(distances[many] / spread[many])
    return p


@kernel
def _count_as_far(
    sums: Floats, counts: Ints, sizes: Ints, distances: Floats, permutations: int, stream: int
) -> Ints:
    """The first k people of one permutation are a random group of k, for every k at once."""
    largest = sizes.max()
    people = np.arange(len(sums))
    distance_of_first = np.empty(largest + 1)
    as_far = np.zeros(len(sizes), np.int64)
    for permutation in range(permutations):
        total, count = 0.0, 0
        for k in range(largest):
            other = k + random_below(stream, permutation * largest + k, len(people) - k)
            people[k], people[other] = people[other], people[k]
            total += sums[people[k]]
            count += counts[people[k]]
            distance_of_first[k + 1] = abs(total / count)
        for group in range(len(sizes)):
            as_far[group] += distance_of_first[sizes[group]] >= distances[group]
    return as_far
