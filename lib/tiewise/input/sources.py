"""The input as groups of rows with one schema, each with a sample and a way to scan it all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

import pyarrow as pa
lazy from pyspark.sql import DataFrame

from tiewise.engine.serialisation import Addressed
from tiewise.errors import InputError
from tiewise.input.failures import without_file_names
from tiewise.input.formats.schema import FAULT, FileSchema, coalesced
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import ReadSettings
from tiewise.input.transports import Batches
from tiewise.input.values.arrays import printable, simplified
lazy from tiewise.engine.blocks import Blocks
lazy from tiewise.engine.core import Engine
lazy from tiewise.input import frames

SAMPLE_ROWS = 20_000

type Step = Callable[[Batches], Iterable[Addressed]]


class Group(NamedTuple):
    """The part of the input that has one schema."""

    schema: FileSchema
    where: str
    """Its first file or its table, as messages name it."""
    files: int
    rows: int
    """This is an estimate."""
    sample: list[pa.RecordBatch]
    is_whole: bool
    """Whether the sample is all of it."""

    def column(self, name: str) -> pa.Array:
        """Return the sample's values, without the lines that could not be split."""
        parts = [
            batch[name].filter(batch[FAULT].is_null())
            if FAULT in batch.schema.names
            else batch[name]
            for batch in self.sample
            if name in batch.schema.names
        ]
        parts = [part for part in parts if len(part)]
        if len({part.type for part in parts}) != 1:
            parts = [pa.array([], pa.string()), *map(printable, parts)]
        return pa.concat_arrays(parts)


class Source(Protocol):
    groups: list[Group]
    paths: list[str]
    """What the FILE column of a batch indexes."""
    fingerprint: str
    notes: list[str]

    def scan(self, engine: Engine, step: Step) -> Blocks: ...

    def running(self, engine: Engine) -> AbstractContextManager[None]:
        """Wrap the Spark job that runs a scan."""

    def first_rows(self, rows: int) -> tuple[list[tuple[int, pa.RecordBatch]], bool]:
        """Return up to about `rows` rows without running a job, and whether they are all."""

    def read_whole(self, numbers: Iterable[int]) -> None:
        """Stop dividing these files among tasks."""


def scan_frame(engine: Engine, frame: DataFrame, group: int, step: Step) -> Blocks:
    names = frame.columns

    def named(batches: Iterable[pa.RecordBatch]) -> Batches:
        return ((group, plain_batch(batch).rename_columns(names)) for batch in batches)

    return Blocks.scan(engine, frames.numbered(frame), lambda rows: step(coalesced(named(rows))))


def plain_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch(list(map(simplified, batch.columns)), names=batch.schema.names)


def samples_of(groups: Sequence[Group]) -> tuple[list[tuple[int, pa.RecordBatch]], bool]:
    batches = [(number, batch) for number, group in enumerate(groups) for batch in group.sample]
    return batches, all(group.is_whole for group in groups)


def names_are_ids(settings: ReadSettings) -> bool:
    return isinstance(settings.columns, dict) and FILE_NAME in settings.columns.values()


@contextmanager
def hiding_ids(settings: ReadSettings, paths: Sequence[str]) -> Iterator[None]:
    """Keep the names of files out of errors, where they are people's ids."""
    try:
        yield
    except InputError as error:
        if not names_are_ids(settings):
            raise
        raise InputError(without_file_names(str(error), paths)) from None
