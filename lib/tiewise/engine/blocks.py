"""Distributed collections of blocks: Spark moves them, and kernels work on them.

A step is a generator of `(bucket, block)`. It runs in tasks, so it may hold settings and small
arrays but no Spark object. Counts return as notes, which retried tasks cannot double.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, IntegerType, StringType, StructField, StructType

from tiewise.engine.core import Engine
from tiewise.engine.failures import explained
from tiewise.engine.parcels import DRIVER, Addressed, Inbox, Parcel, kind_of, unwrap, wrap
from tiewise.engine.routing import route

B = TypeVar("B")
Step = Callable[[Iterable[Addressed]], Iterable[Addressed]]
Pack = Callable[[Iterable[Addressed]], Iterable[Parcel]]

_SCHEMA = StructType(
    [
        StructField("bucket", IntegerType()),
        StructField("kind", StringType()),
        StructField("payload", BinaryType()),
    ]
)
_ARROW_TYPES = (pa.int32(), pa.string(), pa.binary())
_BATCH_BYTES = 16 << 20


@dataclass(frozen=True)
class Blocks:
    """A lazy collection of addressed blocks. Nothing runs until `keep` or `collect`."""

    engine: Engine
    # A DataFrame of parcels, or a Python stage that can still take more steps before it packs.
    _source: DataFrame | Callable[[Pack], DataFrame]
    # Where these blocks will be parked, and where those were that they are made from.
    _shelves: frozenset[Path] = frozenset()
    _spent_shelves: frozenset[Path] = frozenset()

    @staticmethod
    def scan(
        engine: Engine,
        frame: DataFrame,
        step: Callable[[Iterable[pa.RecordBatch]], Iterable[Addressed]],
    ) -> "Blocks":
        """Blocks made from the Arrow batches of each partition of `frame`."""

        def stage(pack: Pack) -> DataFrame:
            return frame.mapInArrow(lambda batches: _batches(pack(step(batches))), _SCHEMA)

        return Blocks(engine, stage, _new_shelves(engine))

    @staticmethod
    def tasks(
        engine: Engine, items: Sequence[B], step: Callable[[B], Iterable[Addressed]]
    ) -> "Blocks":
        """Blocks made by one task for each item. All the items travel with every task."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            for batch in batches:
                for index in batch["id"].to_pylist():
                    yield from step(items[index])

        return Blocks.scan(engine, engine.spark.range(0, len(items), 1, max(len(items), 1)), run)

    def each(self, block_type: type[B], step: Callable[[int, B], Iterable[Addressed]]) -> "Blocks":
        """Pass each block of one type, with its bucket, through `step`, without a shuffle."""
        return self.only(block_type).map(
            lambda blocks: (made for bucket, block in blocks for made in step(bucket, block))
        )

    def map(self, step: Step) -> "Blocks":
        """Pass each task's blocks through `step`, without a shuffle."""
        source = self._source
        if callable(source):
            return replace(self, _source=lambda pack: source(lambda blocks: pack(step(blocks))))
        mapped = Blocks.scan(self.engine, source, lambda batches: step(_unpacked(batches)))
        return replace(mapped, _spent_shelves=self._all_shelves)

    def group(self, buckets: int, step: Callable[[int, Inbox], Iterable[Addressed]]) -> "Blocks":
        """Shuffle, then call `step` once for each bucket that was sent anything."""
        tasks = self.engine.tasks_for(buckets)
        routed = self.frame.withColumn("route", route(tasks)).repartition(tasks, "route")

        def stage(pack: Pack) -> DataFrame:
            def run(parcels: pd.DataFrame) -> pd.DataFrame:
                bucket, payloads = int(parcels["bucket"].iloc[0]), parcels["payload"]
                if bucket == DRIVER:
                    blocks: Iterable[Addressed] = ((DRIVER, unwrap(note)) for note in payloads)
                else:
                    blocks = step(bucket, Inbox(zip(parcels["kind"], payloads, strict=True)))
                return pd.DataFrame(list(pack(blocks)), columns=list(Parcel._fields))

            return routed.groupBy("route", "bucket").applyInPandas(run, _SCHEMA)

        return Blocks(self.engine, stage, _new_shelves(self.engine), self._all_shelves)

    def only(self, *block_types: type) -> "Blocks":
        chosen = sql.col("kind").isin([kind_of(block_type) for block_type in block_types])
        return Blocks(self.engine, self.frame.filter(chosen), self._shelves, self._spent_shelves)

    def __add__(self, other: "Blocks") -> "Blocks":
        both = self.frame.union(other.frame)
        spent = self._spent_shelves | other._spent_shelves
        return Blocks(self.engine, both, self._shelves | other._shelves, spent)

    def collect(self, block_type: type[B]) -> list[B]:
        """Run, and bring the blocks of one type to the driver, in no fixed order."""
        with explained():
            rows = self.only(block_type).frame.select("payload").collect()
        blocks = [unwrap(row.payload) for row in rows]
        _clear(self._all_shelves)
        return blocks

    def keep(self) -> "Kept":
        """Run, and hold the blocks for later stages until `release`."""
        with explained():
            if self.engine.shares_disk:
                # No executor can be lost, so the lineage can go, and later plans stay short.
                frame = self.frame.localCheckpoint(eager=False)
            else:
                frame = self.frame.persist(StorageLevel.MEMORY_AND_DISK)
            notes = frame.filter(f"bucket = {DRIVER}").select("payload").collect()
        _clear(self._spent_shelves - self._shelves)
        return Kept(
            self.engine,
            frame.filter(f"bucket != {DRIVER}"),
            _notes=tuple(unwrap(row.payload) for row in notes),
            _persisted=frame,
            _held_shelves=self._shelves,
        )

    @property
    def frame(self) -> DataFrame:
        source, shelf = self._source, next(iter(self._shelves), None)
        return source(lambda blocks: wrap(blocks, shelf)) if callable(source) else source

    @property
    def _all_shelves(self) -> frozenset[Path]:
        return self._shelves | self._spent_shelves


@dataclass(frozen=True, kw_only=True)
class Kept(Blocks):
    """Blocks that have been computed, and the notes that their tasks sent to the driver."""

    _notes: tuple[Any, ...]
    _persisted: DataFrame
    _held_shelves: frozenset[Path]

    def notes(self, note_type: type[B]) -> list[B]:
        """In no fixed order."""
        return [note for note in self._notes if type(note) is note_type]

    def release(self) -> None:
        self._persisted.unpersist()
        _clear(self._held_shelves)


def _unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
    for batch in batches:
        for bucket, payload in zip(batch["bucket"].to_pylist(), batch["payload"], strict=True):
            yield bucket, unwrap(payload.as_buffer())


def _batches(parcels: Iterable[Parcel]) -> Iterator[pa.RecordBatch]:
    pending: list[Parcel] = []
    size = 0
    for parcel in parcels:
        pending.append(parcel)
        size += len(parcel.payload)
        if size >= _BATCH_BYTES:
            yield _batch(pending)
            pending, size = [], 0
    if pending:
        yield _batch(pending)


def _batch(parcels: list[Parcel]) -> pa.RecordBatch:
    columns = map(pa.array, zip(*parcels, strict=True), _ARROW_TYPES)
    return pa.record_batch(list(columns), names=Parcel._fields)


def _new_shelves(engine: Engine) -> frozenset[Path]:
    shelf = engine.new_shelf()
    return frozenset([shelf] if shelf else [])


def _clear(shelves: Iterable[Path]) -> None:
    for shelf in shelves:
        shutil.rmtree(shelf, ignore_errors=True)
