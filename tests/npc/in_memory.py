"""The steps of persistence on plain lists of blocks, so that many inputs can be tried quickly."""

from collections import defaultdict
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.npc.graphs import edge_frame
from tiewise.engine.serialisation import DRIVER, concatenate, scatter
from tiewise.events.histories import Histories, People
from tiewise.events.ids import Ids
from tiewise.input.side_scans import Scanned
from tiewise.kernels.arrays import key_buckets
from tiewise.kernels.bloom_filter import BloomFilter
from tiewise.npc.attributes import choose_within, measure_mixing, spread_attributes
from tiewise.npc.columns import TYPES
from tiewise.npc.groups.comparison import compare_groups
from tiewise.npc.measurement import Measured, Network
from tiewise.npc.population import FIRST_BLOCK, Population
from tiewise.npc.settings import PersistenceSettings
from tiewise.npc.summary import overall_retention
from tiewise.npc.weights import Weighing
from tiewise.progress import Progress
from tiewise.settings import MICROS

ROW = ["node", "period_a", "period_b"]
_PERIOD = 10**7 * MICROS


class Listed(list):
    """Stands in for `Blocks`, `Kept` and, without the addresses, `Inbox`."""

    engine = SimpleNamespace(progress=Progress(True), cores=1, shares_disk=False, is_connect=False)

    def only(self, *kinds):
        return Listed((at, block) for at, block in self if type(block) in kinds)

    def collect(self, kind):
        return [block for _, block in self.only(kind)]

    driver_results = collect

    def each(self, kind, step):
        return Listed(made for at, block in self.only(kind) for made in step(at, block))

    def group(self, buckets, step):
        inboxes = defaultdict(list)
        for at, block in reversed(self):
            inboxes[at].append(block)
        results = Listed((DRIVER, block) for block in inboxes.pop(DRIVER, []))
        return results + [made for at, own in inboxes.items() for made in step(at, _Inbox(own))]

    def __add__(self, other):
        return Listed([*self, *other])

    def keep(self):
        return self

    def release(self):
        pass


class _Inbox(NamedTuple):
    blocks: list

    def each(self, kind):
        return (block for block in self.blocks if type(block) is kind)

    def joined(self, kind):
        return concatenate(blocks) if (blocks := list(self.each(kind))) else None


class Found(NamedTuple):
    rows: pd.DataFrame
    egos: pd.DataFrame
    retention: dict
    null_model: str
    likeliest_partner: float | None
    within: dict | None
    groups: pd.DataFrame | None


def histories_of(edges):
    """One event for each row of a, b, period and weight, which lasts as long as its weight."""
    a, b = np.sort(edges[["a", "b"]].to_numpy(np.int64), axis=1).T
    order = np.lexsort((edges["period"], b, a))
    a, b = a[order], b[order]
    firsts = np.flatnonzero(np.r_[True, (np.diff(a) != 0) | (np.diff(b) != 0)])
    time = edges["period"].to_numpy(np.int64)[order] * _PERIOD
    duration = edges["weight"].to_numpy(float)[order]
    return Histories(a[firsts], b[firsts], np.append(firsts, len(a)), time, duration, time >= 0)


def npc(periods, draws=200, *, subscribers=None, attributes=None, buckets=1, **options):
    """`periods` is an `edge_frame`, or what makes one. `attributes` is indexed by person."""
    edges = periods if isinstance(periods, pd.DataFrame) else edge_frame(periods)
    settings = PersistenceSettings(randomisations=draws, **options)
    numbers = np.arange(edges["period"].max() + 1)
    weighing = Weighing(numbers * _PERIOD, (numbers + 1) * _PERIOD, numbers, None, None, True)
    ties = Listed([(0, histories := histories_of(edges))])
    population, lists, within, groups = Population(buckets), Listed(), None, None
    if subscribers is not None:
        keys = np.array(subscribers, np.int64)
        # So small a filter lets many outsiders through.
        size = len(keys) // 30 + 1
        population = population._replace(
            subscribers=BloomFilter.merged([BloomFilter.of(keys, size)], size)
        )
        lists += Listed(scatter(People(keys), key_buckets(keys, buckets), buckets))
    if attributes is not None:
        columns = [attributes.index.to_numpy(np.int64)]
        columns += [pa.array(attributes[name], pa.string()) for name in attributes]
        rows = Listed([(0, pa.table(columns, list(map(str, range(len(columns))))))])
        table = spread_attributes(Scanned(["node", *attributes], rows), Ids(False), buckets)
        lists += table.people
        population = population._replace(attributes=len(table.names))
        mixing = measure_mixing(table, ties, len(histories.a), weighing)
        if within := choose_within(settings.within, table, mixing, weighing.periods):
            column = table.names.index(within["attribute"])
            population = population._replace(within=column, blocks=FIRST_BLOCK + within["blocks"])
    found = Network(ties, lists, population).measure(weighing, settings)
    if attributes is not None:
        groups = compare_groups(found, table, mixing, population, settings)
    rows, egos = [pd.DataFrame(columns=ROW, dtype=int)], [pd.DataFrame(columns=["node"], dtype=int)]
    if measured := found.blocks.collect(Measured):
        rows, egos = zip(*(_frames(part, found.evidence_needed) for part in measured), strict=True)
    rows, egos = pd.concat(rows).set_index(ROW), pd.concat(egos).set_index("node")
    retention = overall_retention(found.totals)
    return Found(
        rows.sort_index(),
        egos.sort_index(),
        retention,
        found.null_model,
        found.likeliest_partner,
        within,
        groups,
    )


def _frames(measured, evidence_needed):
    egos, names = measured.egos, np.array([*TYPES, None])
    types = egos.types(evidence_needed)
    named = {name: names[types[name]] for name in ("type_jaccard", "type_cosine")}
    return (
        pd.DataFrame(
            {"node": np.repeat(egos.people.keys, egos.columns["measures"]), **measured.rows}
        ),
        pd.DataFrame({"node": egos.people.keys, **egos.columns, **types, **named}),
    )
