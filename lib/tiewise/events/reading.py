"""Open the input and check it at once; then read it, in one Spark job with one shuffle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tiewise.engine.serialisation import Addressed, scatter
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import People
from tiewise.events.local_source import LocalSource
from tiewise.events.outcome import Outcome, add_up, check_rejected
from tiewise.events.parsing import Batch, Findings
from tiewise.events.partitions import Window
from tiewise.events.parts import Part
from tiewise.events.plan import Inherited, Plan
from tiewise.events.source import Source
from tiewise.events.timeline import Timeline
from tiewise.input.files import naming
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.kernels.arrays import key_buckets
from tiewise.storage.base import local_path

if TYPE_CHECKING:
    from tiewise.engine.blocks import Blocks
    from tiewise.engine.core import Engine

BUCKET_ROWS = 2_000_000
_MOST_FILES_NAMED = 3


@dataclass(frozen=True)
class Input:
    source: Source
    plan: Plan

    @classmethod
    def of(
        cls,
        source: Source,
        where: str,
        settings: ReadSettings,
        inherited: Inherited | None = None,
    ) -> Input:
        """Decide how to read `source` from its first rows, and refuse it if none can be read."""
        samples = source.samples
        if not any(raw.size for sample in samples for raw in sample.raws):
            raise InputError(f"{where} has no rows{' that --where keeps' * bool(settings.where)}.")
        parts = []
        for sample in samples:
            with naming(sample.where):
                parts.append(Part.of(sample, settings))
        # A file with a header and no rows says nothing of the type of ids.
        parts = [
            part if any(raw.size for raw in sample.raws) else part._replace(integer_ids=True)
            for part, sample in zip(parts, samples, strict=True)
        ]
        rows = sum(sample.rows for sample in samples)
        window, notes = Window.of(settings), tuple(source.notes)
        plan = Plan(settings, window, where, tuple(parts), rows, notes, inherited=inherited)
        findings = Findings()
        for part, sample in zip(parts, samples, strict=True):
            for raw in sample.raws:
                batch = Batch(raw, part, plan.rules)
                with naming(raw.file):
                    batch.parse()
                findings.add(batch.findings)
        if findings.counts["rejected"] == findings.counts["rows_read"]:
            check_rejected(findings, settings.max_rejected)
        return cls(source, plan.corrected(findings, whole=False))

    @property
    def fingerprint(self) -> str:
        return self.source.fingerprint

    def read(self, engine: Engine, served: Blocks | None = None) -> Events:
        """`served` are people who are known to be served, whatever the rows say."""
        plan = self.plan
        buckets = plan.settings.buckets or engine.buckets_for(plan.rows, BUCKET_ROWS)
        with engine.progress.stage("Reading events"), self.source.running():
            while True:
                blocks = self._blocks(engine, plan, buckets, served).keep()
                try:
                    findings = add_up(blocks.driver_results(Findings))
                    if (corrected := plan.corrected(findings)) is plan:
                        outcome = Outcome.of(
                            plan, findings, blocks.driver_results(Timeline)
                        ).checked()
                        return Events(
                            blocks, buckets, outcome, plan.has_sides or served is not None
                        )
                except InputError:
                    blocks.release()
                    raise
                blocks.release()
                plan = corrected

    def _blocks(self, engine: Engine, plan: Plan, buckets: int, served: Blocks | None) -> Blocks:
        def send(_: int, people: People) -> list[Addressed]:
            return list(scatter(people, key_buckets(people.keys, buckets), buckets))

        blocks = self.source.scan(engine, plan.wanted, plan.packer(buckets))
        if served is not None:
            blocks += served.each(People, send)
        for stage in plan.stages(buckets):
            blocks = blocks.group(buckets, stage)
        return blocks


def open_input(settings: InputSettings, engine: Callable[[], Engine], local: bool) -> Input:
    """`local` says that tasks will share this disk. `engine` is called only if Spark is needed."""
    window, reading = Window.of(settings), settings.part(ReadSettings)
    where = f"The table {settings.table}" if settings.table else _name(settings.inputs)
    if local and settings.inputs and all(map(local_path, settings.inputs)) and not settings.where:
        source = LocalSource(settings.inputs, reading, window)
        if all(sample.layout.roles for sample in source.samples):
            return Input.of(source, where, reading)
    from tiewise.events import spark_source

    if settings.table:
        return Input.of(spark_source.open_table(engine(), settings.table, reading), where, reading)
    return Input.of(spark_source.open_files(engine(), settings.inputs, reading), where, reading)


def _name(inputs: Sequence[str]) -> str:
    more = len(inputs) - _MOST_FILES_NAMED
    return ", ".join(inputs[:_MOST_FILES_NAMED]) + (f" and {more:,} more" if more > 0 else "")
