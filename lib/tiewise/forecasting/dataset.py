"""Describe the ties at all three cuts in one pass: every tie at the last, and a sample at each."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, concatenate, take
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories
from tiewise.forecasting.cuts import BACKTEST_CUT, CUTS, FORECAST_CUT, Cuts
from tiewise.forecasting.features import Describer
from tiewise.forecasting.level import Level, Seasons
from tiewise.forecasting.people import PersonFeatures, answer_ties, send_to_people
from tiewise.forecasting.recency import slots_before
from tiewise.kernels.arrays import Array, Bools, Floats, Ints, pair_lottery
from tiewise.tie_table.adjacency import build_adjacency
from tiewise.tie_table.egos import find, find_ties
from tiewise.tie_table.neighbourhoods import NeighbourhoodFeatures, measure_neighbourhoods
from tiewise.tie_table.windows import Windows

SAMPLE_SIZE = 100_000


class TieFeatures(NamedTuple):
    """One bucket's focal ties at the last cut."""

    node_a: Ints | pa.Array
    node_b: Ints | pa.Array
    matrix: Array


class SampledTies(NamedTuple):
    lottery: Floats
    matrix: Array
    active: Bools
    """Whether the tie had an event in the horizon after the cut. Unknown at the last cut."""


class _Overlaps(NamedTuple):
    a: Ints
    b: Ints
    name_a: pa.Array | None
    name_b: pa.Array | None
    at_cuts: Array


class _BucketAtCut(NamedTuple):
    cut: int
    known: int
    active: int
    sample: SampledTies


class _Activity(NamedTuple):
    cut: int
    so_far: Ints


@dataclass(frozen=True)
class Dataset:
    blocks: Kept
    """`TieFeatures`, to release once they are scored."""
    samples: list[SampledTies]
    """For each cut, ties that were known by then, in an order that depends on the seed alone."""
    levels: dict[int, Level]
    """For the two cuts at which a forecast is made."""
    people: int


def build_dataset(
    events: Events, subscribers: Blocks | None, describer: Describer, seed: int
) -> Dataset:
    cuts, stage = describer.cuts, events.engine.progress.stage
    with stage("Building the graph"):
        adjacency = build_adjacency(events, subscribers, _pasts(cuts))
    seasons = {
        cut: Seasons.before(cuts.time(cut), cuts.first_event, cuts.horizon)
        for cut in (BACKTEST_CUT, FORECAST_CUT)
    }
    listed, people_buckets = adjacency.subscriber_filter, adjacency.buckets

    def send(bucket: int, ties: Histories) -> Iterator[Addressed]:
        yield from send_to_people(bucket, ties, cuts, listed, people_buckets)
        for cut, before in seasons.items():
            yield DRIVER, _Activity(cut, slots_before(ties, before.edges, cuts.horizon))

    with stage("Describing ties at three cuts"):
        people = events.blocks.each(Histories, send).group(people_buckets, answer_ties)
        measured = measure_neighbourhoods(adjacency, events.buckets, keep_series=True)
        arriving = events.blocks.only(Histories) + people + measured.map(_only_overlaps)
        blocks = arriving.group(events.buckets, _Assembly(describer, seed, events.buckets)).keep()
        adjacency.blocks.release()

    results = blocks.driver_results(_BucketAtCut)
    by_cut = [[result for result in results if result.cut == cut] for cut in range(CUTS)]
    if not by_cut[0]:
        blocks.release()
        raise InputError(
            "No tie between two subscribers is two horizons old, so there is no past to learn "
            "from. Give a shorter --horizon, or a fuller list with --subscribers."
        )
    known = [sum(part.known for part in parts) for parts in by_cut]
    active = [sum(part.active for part in parts) for parts in by_cut]
    levels = {}
    for cut, before in seasons.items():
        activity = [part.so_far for part in blocks.driver_results(_Activity) if part.cut == cut]
        growth = before.growth(np.sum(activity, axis=0))
        levels[cut] = Level(known[cut - 1], active[cut - 1], known[cut], growth)
    joined = (concatenate([part.sample for part in parts]) for parts in by_cut)
    samples = [take(sample, np.argsort(sample.lottery)[:SAMPLE_SIZE]) for sample in joined]
    return Dataset(blocks, samples, levels, adjacency.people)


def _pasts(cuts: Cuts) -> Windows:
    """Windows that end at the cuts and reach back past the first event, for one overlap join."""
    width = cuts.last_cut - cuts.first_event
    return Windows(cuts.time(0) - width, width, cuts.horizon, CUTS)


def _only_overlaps(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
    for bucket, ties in blocks:
        if isinstance(ties, NeighbourhoodFeatures):
            at_cuts = np.asarray(ties.overlap_series, np.float32)
            yield bucket, _Overlaps(ties.a, ties.b, ties.name_a, ties.name_b, at_cuts)


@dataclass(frozen=True)
class _Assembly:
    describer: Describer
    seed: int
    buckets: int

    def __call__(self, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        focal, people = inbox.joined(_Overlaps), inbox.joined(PersonFeatures)
        if focal is None or people is None:
            return
        (everything,) = inbox.each(Histories)
        ties = everything.take(find_ties(focal.a, focal.b, everything.a, everything.b))
        del everything
        ends = find(np.concatenate([ties.a, ties.b]), people.keys).reshape(2, -1)

        def describe(chosen: Histories, rows: Ints | slice, cut: int) -> Array:
            one, other = people.values[:, cut].take(ends[:, rows], axis=0)
            return self.describer.matrix(chosen, cut, focal.at_cuts[rows, cut], (one, other))

        a, b = (focal.a, focal.b) if focal.name_a is None else (focal.name_a, focal.name_b)
        yield bucket, TieFeatures(a, b, describe(ties, slice(None), FORECAST_CUT))

        lottery, cuts = pair_lottery(ties.a, ties.b, self.seed), self.describer.cuts
        for cut in range(CUTS):
            known = np.flatnonzero(ties.time[ties.offsets[:-1]] < cuts.time(cut))
            if len(known):
                inside = (ties.time >= cuts.time(cut)) & (ties.time < cuts.time(cut + 1))
                active = np.logical_or.reduceat(inside, ties.offsets[:-1])
                rows = self._candidates(known, lottery)
                sample = SampledTies(
                    lottery[rows], describe(ties.take(rows), rows, cut), active[rows]
                )
                yield DRIVER, _BucketAtCut(cut, len(known), int(active[known].sum()), sample)

    def _candidates(self, rows: Ints, lottery: Floats) -> Ints:
        """The ties that may be among the lowest numbers of all buckets.

        Taking the lowest, rather than those under a share, keeps the sample at a cut free of how
        many ties came later.
        """
        fair = SAMPLE_SIZE / self.buckets
        most = math.ceil(fair + 6 * math.sqrt(fair) + 6)
        return rows if len(rows) <= most else rows[np.argpartition(lottery[rows], most)[:most]]
