"""The `groups` table, from sums made in each person's bucket and tested in each group's.

The paper's tests take one person's alphas as independent, which they are not, and favour people
with more partners. The verdict comes from permuting the attribute among people who are alike.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, concatenate, scatter, take
from tiewise.kernels.arrays import Array, Ints, key_buckets
from tiewise.npc.attributes import Attributes, Mixing
from tiewise.npc.columns import GROUPS, SIMILARITIES
from tiewise.npc.counts import UNIT, Counts, Grid, Histogram, add_up, in_units, run_offsets, runs
from tiewise.npc.groups.adjustment import Adjustment, Profiles
from tiewise.npc.groups.paper import paper_tests
from tiewise.npc.groups.permutation import approximate_test, permuted_p
from tiewise.npc.measurement import Measured, Measurement
from tiewise.npc.population import BLANK, Population
from tiewise.npc.random import stream_of
from tiewise.npc.settings import FALSE_DISCOVERY_RATE, PERMUTED_UP_TO, PersistenceSettings
from tiewise.npc.summary import overall_retention

SMALLEST_GROUP = 11

_MEASURES = ["_".join(words) for words in product(("alpha", "tmdt"), SIMILARITIES)]
_SPAN = 1 << 21
"""Keys hold a cell or a stratum, which are under this, and then an attribute or a group."""


class _Moments(Counts):
    """By attribute and cell."""


class _Values(Counts):
    """Histograms by measure: everyone's, or each group's."""


class _Members(Counts):
    """The people, their summed residuals and their summed measures, by group and stratum."""


class _Residuals(NamedTuple):
    """One attribute's people, where they are few enough to permute."""

    attribute: Ints
    stratum: Ints
    key: Ints
    group: Ints
    residuals: Ints


class _Design(NamedTuple):
    """Groups are numbered across all attributes."""

    first_groups: Ints
    population: Population
    grid: Grid
    spread: list[float]
    """By attribute, how much further its groups' totals stray than permuting people shows."""


def compare_groups(
    found: Measurement,
    attributes: Attributes,
    mixing: list[Mixing],
    population: Population,
    settings: PersistenceSettings,
) -> pd.DataFrame:
    first_groups = np.cumsum([0, *map(len, attributes.values)])
    # Both of its people count a repeated tie, so members who are tied together are not independent.
    spread = [math.sqrt(1 + max(own.assortativity, 0)) for own in mixing]
    design = _Design(first_groups, population, Grid.for_rows(found.census.rows), spread)
    rows = _test_groups(found, design, settings) if found.census.rows else {}
    for (group, measure), row in rows.items():
        attribute = _attribute_of(group, design)
        value = attributes.values[attribute][group - first_groups[attribute]].as_py()
        row |= {
            "attribute": attributes.names[attribute],
            "group": value,
            "measure": _MEASURES[measure],
        }
        row["direction"] = {1: "higher", -1: "lower"}.get(np.sign(row["difference"]))
    names = [column.name for column in GROUPS.columns]
    table = pd.DataFrame([rows[test] for test in sorted(rows)], columns=[*names, "unadjusted"])
    table["significant"] = _significant(table, overall_retention(found.totals)["beyond_chance"])
    return table[names]


def _significant(tests: pd.DataFrame, partners_persist: bool | None) -> pd.Series[bool]:
    p = stats.false_discovery_control(tests["permutation_p"].to_numpy(float))
    # Degrees measure a circle's size with error. Among people of one degree, those from a busier
    # group have larger circles and repeat less, so the adjustment can overshoot.
    holds = (p <= FALSE_DISCOVERY_RATE) & (tests["difference"] * tests["unadjusted"] > 0)
    # Where partners are random, cosine shows only how unequal people's activity is.
    by_jaccard = holds & tests["measure"].isin([name for name in _MEASURES if "jaccard" in name])
    has_basis = by_jaccard.groupby([tests["attribute"], tests["group"]]).transform("any")
    return pd.Series(holds & (has_basis | bool(partners_persist)), dtype=bool)


def _test_groups(
    found: Measurement, design: _Design, settings: PersistenceSettings
) -> dict[tuple[int, int], dict[str, Any]]:
    """A row for each group and measure."""
    surveyed = found.blocks.each(Measured, partial(_survey, design))
    moments, values = add_up(surveyed, _Moments, _Values)
    attribute, cell = np.divmod(moments.keys, _SPAN)
    adjustments = {
        int(attribute[run.start]): Adjustment.fit(Counts(cell[run], moments.sums[run]))
        for run in runs(attribute)
    }
    sent = found.blocks.each(Measured, partial(_send_members, design, adjustments))
    test = partial(_test, design, adjustments, design.grid.histograms(values))
    tested = sent.group(design.population.buckets, test).keep()
    tested.release()
    rows = {test: row for part in tested.driver_results(dict) for test, row in part.items()}
    if parts := tested.driver_results(_Residuals):
        people = concatenate(parts)
        people = take(people, np.lexsort((people.key, people.stratum, people.attribute)))
        for run in runs(people.attribute):
            numbers, groups = pd.factorize(people.group[run])
            own = int(people.attribute[run.start])
            strata, stream = run_offsets(people.stratum[run]), stream_of(settings.seed, own, 0, -1)
            p = permuted_p(
                people.residuals[run],
                strata,
                numbers,
                design.spread[own],
                settings.permutations,
                stream,
            )
            for (number, measure), value in np.ndenumerate(p):
                if row := rows.get((groups[number], measure)):
                    row["permutation_p"] = value
    return rows


def _profiles(measured: Measured, design: _Design) -> Iterator[tuple[int, Ints, Profiles]]:
    """For each attribute, the people who have a value of it."""
    egos = measured.egos
    names = (name.replace("alpha", "mean_alpha") for name in _MEASURES)
    measures = np.nan_to_num(np.column_stack([egos.columns[name] for name in names]))
    for attribute, codes in enumerate(egos.people.codes.T):
        # The attribute that makes the blocks cannot be permuted inside them.
        block = egos.people.block * (attribute != design.population.within)
        profiles = Profiles.of(block, measured.partners, egos.columns["measures"], measures)
        holders = np.flatnonzero(codes != BLANK)
        yield attribute, holders, take(profiles, holders)


def _value_keys(measured: Measured, group: Array, grid: Grid) -> Ints:
    """Histogram keys of the paper's values: all alphas, and a TMDT a person. BLANK has none."""
    egos, keys = measured.egos, []
    for measure, name in enumerate(_MEASURES):
        values = np.nan_to_num((measured.rows | egos.columns)[name])
        own = np.repeat(group, egos.columns["measures"]) if name in measured.rows else group
        keys.append(grid.keys(own * len(_MEASURES) + measure, values)[own != BLANK])
    return np.concatenate(keys)


def _survey(design: _Design, _: int, measured: Measured) -> Iterator[Addressed]:
    for attribute, _holders, profiles in _profiles(measured, design):
        cells, sums = profiles.moments()
        yield 0, _Moments(attribute * _SPAN + cells, sums)
    everyone = np.zeros(len(measured.partners), np.int64)
    yield 0, _Values.of(_value_keys(measured, everyone, design.grid))


def _send_members(
    design: _Design, adjustments: dict[int, Adjustment], _: int, measured: Measured
) -> Iterator[Addressed]:
    people, buckets = measured.egos.people, design.population.buckets
    for attribute, holders, profiles in _profiles(measured, design):
        if not len(holders):
            continue
        group = np.full(len(people.keys), BLANK)
        group[holders] = design.first_groups[attribute] + people.codes[holders, attribute]
        stratum, residuals = adjustments[attribute].residuals(profiles)
        units = in_units(residuals)
        unadjusted = in_units(adjustments[attribute].unadjusted(profiles, stratum))
        members = _Members.of(group[holders] * _SPAN + stratum, np.hstack([units, unadjusted]))
        yield from scatter(members, key_buckets(members.keys // _SPAN, buckets), buckets)
        values = _Values.of(_value_keys(measured, group, design.grid))
        owners = design.grid.series(values.keys) // len(_MEASURES)
        yield from scatter(values, key_buckets(owners, buckets), buckets)
        if adjustments[attribute].sizes.sum() <= PERMUTED_UP_TO:
            attributes = np.full(len(holders), attribute)
            yield (
                DRIVER,
                _Residuals(attributes, stratum, people.keys[holders], group[holders], units),
            )


def _test(
    design: _Design,
    adjustments: dict[int, Adjustment],
    everyone: dict[int, Histogram],
    _: int,
    inbox: Inbox,
) -> Iterator[Addressed]:
    members = _Members.merged(inbox.each(_Members))
    histograms = design.grid.histograms(_Values.merged(inbox.each(_Values)))
    groups, strata = np.divmod(members.keys, _SPAN)
    rows = {}
    for run in runs(groups):
        group, people = int(groups[run.start]), members.frequency[run]
        if people.sum() < SMALLEST_GROUP:
            continue
        attribute = _attribute_of(group, design)
        totals, unadjusted = np.split(members.sums[run, 1:].sum(axis=0) * UNIT, 2)
        difference, p = approximate_test(
            adjustments[attribute], strata[run], people, totals, design.spread[attribute]
        )
        for measure in range(len(_MEASURES)):
            rows[group, measure] = {
                "people": int(people.sum()),
                **paper_tests(histograms[group * len(_MEASURES) + measure], everyone[measure]),
                "difference": difference[measure],
                "permutation_p": p[measure],
                "unadjusted": unadjusted[measure],
            }
    yield DRIVER, rows


def _attribute_of(group: int, design: _Design) -> int:
    return int(np.searchsorted(design.first_groups, group, "right")) - 1
