"""Distributed collections of blocks: Spark moves them, and kernels work on them.

A step is a generator of `(bucket, block)`. It runs in tasks, so it may hold settings and small
arrays but no Spark object. Counts return as driver results, which retried tasks cannot double.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, IntegerType, StringType, StructField, StructType

from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.routing import route
from tiewise.engine.serialisation import (
    DRIVER,
    Addressed,
    Inbox,
    SerialisedBlock,
    deserialise,
    kind_of,
    serialise,
)

Step = Callable[[Iterable[Addressed]], Iterable[Addressed]]
Pack = Callable[[Iterable[Addressed]], Iterable[SerialisedBlock]]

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
    # A DataFrame of serialised, or a Python stage that can still take more steps before it packs.
    _source: DataFrame | Callable[[Pack], DataFrame]
    # Where these blocks will be spilled, and where those were that they are made from.
    _spill_folders: frozenset[Path] = frozenset()
    _spent_spill_folders: frozenset[Path] = frozenset()

    @staticmethod
    def scan(
        engine: Engine,
        frame: DataFrame,
        step: Callable[[Iterable[pa.RecordBatch]], Iterable[Addressed]],
    ) -> Blocks:
        """Blocks made from the Arrow batches of each partition of `frame`."""

        def stage(pack: Pack) -> DataFrame:
            return frame.mapInArrow(lambda batches: _batches(pack(step(batches))), _SCHEMA)

        return Blocks(engine, stage, _new_spill_folders(engine))

    @staticmethod
    def tasks[B](
        engine: Engine, items: Sequence[B], step: Callable[[B], Iterable[Addressed]]
    ) -> Blocks:
        """Blocks made by one task for each item. All the items travel with every task."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            for batch in batches:
                for index in batch["id"].to_pylist():
                    yield from step(items[index])

        return Blocks.scan(engine, engine.spark.range(0, len(items), 1, max(len(items), 1)), run)

    def each[B](self, block_type: type[B], step: Callable[[int, B], Iterable[Addressed]]) -> Blocks:
        """Pass each block of one type, with its bucket, through `step`, without a shuffle."""
        return self.only(block_type).map(
            lambda blocks: (made for bucket, block in blocks for made in step(bucket, block))
        )

    def map(self, step: Step) -> Blocks:
        """Pass each task's blocks through `step`, without a shuffle."""
        source = self._source
        if callable(source):
            return replace(self, _source=lambda pack: source(lambda blocks: pack(step(blocks))))
        mapped = Blocks.scan(self.engine, source, lambda batches: step(_unpacked(batches)))
        return replace(mapped, _spent_spill_folders=self._all_spill_folders)

    def group(self, buckets: int, step: Callable[[int, Inbox], Iterable[Addressed]]) -> Blocks:
        """Shuffle, then call `step` once for each bucket that was sent anything."""
        tasks = self.engine.tasks_for(buckets)
        routed = self.frame.withColumn("route", route(tasks)).repartition(tasks, "route")

        def stage(pack: Pack) -> DataFrame:
            def run(serialised: pd.DataFrame) -> pd.DataFrame:
                bucket, payloads = int(serialised["bucket"].iloc[0]), serialised["payload"]
                if bucket == DRIVER:
                    blocks: Iterable[Addressed] = (
                        (DRIVER, deserialise(result)) for result in payloads
                    )
                else:
                    blocks = step(bucket, Inbox(zip(serialised["kind"], payloads, strict=True)))
                return pd.DataFrame(list(pack(blocks)), columns=list(SerialisedBlock._fields))

            return routed.groupBy("route", "bucket").applyInPandas(run, _SCHEMA)

        return Blocks(self.engine, stage, _new_spill_folders(self.engine), self._all_spill_folders)

    def only(self, *block_types: type) -> Blocks:
        chosen = sql.col("kind").isin([kind_of(block_type) for block_type in block_types])
        return Blocks(
            self.engine, self.frame.filter(chosen), self._spill_folders, self._spent_spill_folders
        )

    def __add__(self, other: Blocks) -> Blocks:
        both = self.frame.union(other.frame)
        spent = self._spent_spill_folders | other._spent_spill_folders
        return Blocks(self.engine, both, self._spill_folders | other._spill_folders, spent)

    def collect[B](self, block_type: type[B]) -> list[B]:
        """Run, and bring the blocks of one type to the driver, in no fixed order."""
        with translate_spark_errors():
            rows = self.only(block_type).frame.select("payload").collect()
        blocks = [deserialise(row.payload) for row in rows]
        _clear(self._all_spill_folders)
        return blocks

    def keep(self) -> Kept:
        """Run, and hold the blocks for later stages until `release`."""
        with translate_spark_errors():
            if self.engine.shares_disk:
                # No executor can be lost, so the lineage can go, and later plans stay short.
                frame = self.frame.localCheckpoint(eager=False)
            else:
                frame = self.frame.persist(StorageLevel.MEMORY_AND_DISK)
            results = frame.filter(f"bucket = {DRIVER}").select("payload").collect()
        _clear(self._spent_spill_folders - self._spill_folders)
        return Kept(
            self.engine,
            frame.filter(f"bucket != {DRIVER}"),
            _driver_results=tuple(deserialise(row.payload) for row in results),
            _persisted=frame,
            _held_spill_folders=self._spill_folders,
        )

    @property
    def frame(self) -> DataFrame:
        source, spill_folder = self._source, next(iter(self._spill_folders), None)
        return (
            source(lambda blocks: serialise(blocks, spill_folder)) if callable(source) else source
        )

    @property
    def _all_spill_folders(self) -> frozenset[Path]:
        return self._spill_folders | self._spent_spill_folders


@dataclass(frozen=True, kw_only=True)
class Kept(Blocks):
    """Blocks that have been computed, and the results that their tasks sent to the driver."""

    _driver_results: tuple[Any, ...]
    _persisted: DataFrame
    _held_spill_folders: frozenset[Path]

    def driver_results[B](self, result_type: type[B]) -> list[B]:
        """In no fixed order."""
        return [result for result in self._driver_results if type(result) is result_type]

    def release(self) -> None:
        self._persisted.unpersist()
        _clear(self._held_spill_folders)


def _unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
    for batch in batches:
        for bucket, payload in zip(batch["bucket"].to_pylist(), batch["payload"], strict=True):
            yield bucket, deserialise(payload.as_buffer())


def _batches(serialised: Iterable[SerialisedBlock]) -> Iterator[pa.RecordBatch]:
    pending: list[SerialisedBlock] = []
    size = 0
    for block in serialised:
        pending.append(block)
        size += len(block.payload)
        if size >= _BATCH_BYTES:
            yield _batch(pending)
            pending, size = [], 0
    if pending:
        yield _batch(pending)


def _batch(serialised: list[SerialisedBlock]) -> pa.RecordBatch:
    columns = map(pa.array, zip(*serialised, strict=True), _ARROW_TYPES, strict=False)
    return pa.record_batch(list(columns), names=SerialisedBlock._fields)


def _new_spill_folders(engine: Engine) -> frozenset[Path]:
    spill_folder = engine.new_spill_folder()
    return frozenset([spill_folder] if spill_folder else [])


def _clear(spill_folders: Iterable[Path]) -> None:
    for spill_folder in spill_folders:
        shutil.rmtree(spill_folder, ignore_errors=True)
