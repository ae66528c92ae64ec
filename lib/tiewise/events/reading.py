"""Open the input and check it at once. Then read it, in one Spark job with one shuffle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from tiewise.engine.serialisation import Addressed, scatter
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import People
from tiewise.events.plan import Inherited, Plan
from tiewise.events.report import ReadReport, check_rejected
from tiewise.events.spellings import check_spellings, may_be_spelt_twice
from tiewise.events.stages import described
from tiewise.events.timeline import Timeline
from tiewise.input.conventions import Conventions, sampled_ids
from tiewise.input.failures import translate_file_errors
from tiewise.input.opening import open_source
from tiewise.input.partitions import Window
from tiewise.input.records import RowCounts, RowParser
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.input.sources import Source, hiding_ids, names_are_ids, samples_of
from tiewise.input.values.ids import Spelling, find_kind
from tiewise.kernels.arrays import key_buckets
lazy from tiewise.engine.blocks import Blocks
lazy from tiewise.engine.core import Engine

BUCKET_ROWS = 2_000_000
_MOST_FILES_NAMED = 3


@dataclass(frozen=True)
class Input:
    source: Source
    plan: Plan

    @classmethod
    def of(
        cls, source: Source, where: str, settings: ReadSettings, inherited: Inherited | None = None
    ) -> Input:
        """Decide how to read `source` from its first rows, and refuse it if none can be read."""
        with hiding_ids(settings, source.paths):
            plan, found = _first_plan(source, where, settings, inherited), RowCounts()
            rules = plan.rules
            for group, batch in samples_of(source.groups)[0]:
                parser = RowParser(batch, plan.conventions[group], rules)
                parser.parse()
                found.add(parser.found)
            if not (rows := found.counts["rows_read"] - found.counts["comment_lines"]):
                raise InputError(
                    f"{where} has no rows{' that --where keeps' * bool(settings.where)}."
                )
            if found.counts["rejected"] == rows and not settings.where:
                check_rejected(found, settings.max_rejected)
            return cls(source, plan.corrected(found, whole=False))

    @property
    def fingerprint(self) -> str:
        return self.source.fingerprint

    def read(self, engine: Engine, served: Blocks | None = None) -> Events:
        """`served` are people who are known to be served, whatever the rows say."""
        plan = self.plan
        buckets = plan.settings.buckets or engine.buckets_for(plan.rows, BUCKET_ROWS)
        with engine.progress.stage("Reading events"), self.source.running(engine):
            while True:
                blocks = self._blocks(engine, plan, buckets, served).keep()
                try:
                    found = RowCounts.total(blocks.driver_results(RowCounts))
                    if found.cut_files:
                        self.source.read_whole(found.cut_files)
                    elif (corrected := plan.corrected(found)) is not plan:
                        plan = corrected
                    else:
                        report = ReadReport.of(
                            plan, found, blocks.driver_results(Timeline)
                        ).checked()
                        if may_be_spelt_twice(plan, found):
                            check_spellings(blocks, buckets, plan.where)
                        has_served = report.has_served or served is not None
                        return Events(blocks, buckets, report, has_served)
                except InputError:
                    blocks.release()
                    raise
                blocks.release()

    def _blocks(self, engine: Engine, plan: Plan, buckets: int, served: Blocks | None) -> Blocks:
        def send(_: int, people: People) -> list[Addressed]:
            return list(scatter(people, key_buckets(people.keys, buckets), buckets))

        blocks = self.source.scan(engine, plan.packer(buckets))
        if served is not None:
            blocks += served.each(People, send)
        for stage in plan.stages(buckets):
            blocks = blocks.group(buckets, stage)
        return blocks.map(partial(described, plan.grain))


def open_input(settings: InputSettings, engine: Callable[[], Engine], local: bool) -> Input:
    """`local` says that plain paths are this machine's. `engine` is called only if needed."""
    reading = settings.part(ReadSettings)
    Window.of(reading)
    where = f"The table {settings.table}" if settings.table else _name(settings.inputs)
    source = open_source(settings, engine, local)
    if names_are_ids(reading):
        where = source.paths[0].rpartition("/")[0]
    return Input.of(source, where, reading)


def _first_plan(
    source: Source, where: str, settings: ReadSettings, inherited: Inherited | None
) -> Plan:
    conventions, ids = [], [pa.array([], pa.string())]
    for group in source.groups:
        with translate_file_errors(group.where):
            conventions.append(Conventions.of(group, settings))
            ids.append(sampled_ids(group))
    spelling = Spelling(settings.exact_ids, settings.phone_region, find_kind(pa.concat_arrays(ids)))
    if inherited and not settings.model_fields_set & {"exact_ids", "phone_region"}:
        spelling = inherited.spelling
    plan = Plan(
        *(settings, Window.of(settings), where, tuple(source.paths), tuple(conventions), spelling),
        sum(group.rows for group in source.groups),
        tuple(source.notes),
        inherited,
    )
    if settings.max_recipients and not plan.directed:
        raise InputError("--max-recipients needs a source, which undirected data has not.")
    return plan


def _name(inputs: Sequence[str]) -> str:
    more = len(inputs) - _MOST_FILES_NAMED
    return ", ".join(inputs[:_MOST_FILES_NAMED]) + (f" and {more:,} more" if more > 0 else "")
