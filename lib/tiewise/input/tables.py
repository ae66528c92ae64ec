"""Catalog tables and DataFrames as a source of rows. Spark has decoded them already."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import AtomicType, TimestampNTZType, TimestampType

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.input.failures import translate_query_errors
from tiewise.input.files import fingerprint
from tiewise.input.formats.schema import FileSchema
from tiewise.input.partitions import (
    ZONE_MARGIN,
    Partition,
    Window,
    in_observation,
    partition_of,
    skipped_note,
)
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import ReadSettings
from tiewise.input.sources import SAMPLE_ROWS, Group, Step, plain_batch, samples_of, scan_frame
from tiewise.input.sql import may_pass, running_sql, with_sql
from tiewise.input.values.roles import quoted
from tiewise.results.manifest import unverified
from tiewise.storage.listing import SparkFiles

_FILE_PROVIDERS = ("parquet", "orc", "csv", "json", "avro", "hive")


class FrameSource:
    def __init__(
        self,
        engine: Engine,
        frame: DataFrame,
        settings: ReadSettings,
        where: str,
        partitions: tuple[str, ...] | None = None,
    ) -> None:
        """`partitions` are given for a catalog table, even if it has none."""
        self.paths, self.fingerprint = [where], unverified("DataFrame")
        self.notes: list[str] = []
        keys = partitions or ()
        own = tuple(name for name in frame.columns if name not in keys)
        schema = FileSchema("DataFrame" if partitions is None else "table", own, partitions=keys)
        schema = schema.with_roles(settings.columns, where)
        roles = list(dict.fromkeys(schema.roles.values()))
        if FILE_NAME in roles:
            raise InputError(
                f"{where} has no file names to take ids from. Map them with --columns."
            )
        self._settings, self._has_sql = settings, bool(settings.where or schema.expressions)
        with self.running(engine):
            frame = with_sql(
                frame if keys else frame.toDF(*schema.names), schema, settings.where, {}
            )
            if settings.max_lateness is not None and partitions is not None:
                frame = _near_observation(frame, schema.roles["time"], Window.of(settings))
            others = [
                sql.col(quoted(field.name))
                if isinstance(field.dataType, AtomicType)
                else sql.col(quoted(field.name)).cast("string").alias(field.name)
                for field in frame.schema
                if field.name in schema.names and field.name not in roles
            ]
            wide = frame.select(*map(quoted, roles), *others)
            self._frame = wide if settings.deduplicate else frame.select(*map(quoted, roles))
            first = wide.limit(SAMPLE_ROWS).toArrow().combine_chunks()
            is_whole = len(first) < SAMPLE_ROWS
            rows = len(first) if is_whole else frame.count()
        self.groups = [
            Group(schema, where, 1, rows, [*map(plain_batch, first.to_batches())], is_whole)
        ]

    def scan(self, engine: Engine, step: Step) -> Blocks:
        return scan_frame(engine, self._frame, 0, step)

    def running(self, engine: Engine) -> AbstractContextManager[None]:
        return running_sql(engine.spark, self._settings, self._has_sql)

    def first_rows(self, rows: int) -> tuple[list[tuple[int, pa.RecordBatch]], bool]:
        return samples_of(self.groups)

    def read_whole(self, numbers: Iterable[int]) -> None:
        """A DataFrame has no files to divide."""


def open_table(engine: Engine, name: str, settings: ReadSettings) -> FrameSource:
    spark, partitions = engine.spark, []
    with translate_query_errors(f"--table {name}"):
        frame = spark.table(name)
        keys = tuple(c.name for c in spark.catalog.listColumns(name) if c.isPartition)
    # Not every catalog lists its partitions. The filter on time then prunes them.
    with suppress(AnalysisException):
        if keys and (settings.where or settings.max_lateness is not None):
            listed = spark.sql(f"SHOW PARTITIONS {name}").collect()
            partitions = [partition_of(f"{row[0]}/") for row in listed]
    skipped = _failing(partitions, in_observation(partitions, settings))
    if skipped:
        written = sql.concat_ws("/", *(sql.col(quoted(key)).cast("string") for key in keys))
        values = ([partition[key] for key in keys] for partition in skipped)
        frame = frame.filter(~written.isin(["/".join(filter(None, one)) for one in values]))
    source = FrameSource(engine, frame, settings, f"The table {name}", keys)
    source.notes = skipped_note(len(skipped), "partitions")
    types = {key: frame.schema[key].dataType.simpleString() for key in keys}
    with source.running(engine):
        skipped += _failing(partitions, may_pass(spark, partitions, settings.where or "", types))
    source.fingerprint = table_fingerprint(engine, name, skipped)
    return source


def table_fingerprint(engine: Engine, name: str, skipped: Sequence[Partition] = ()) -> str:
    """Fingerprint a table that is just its files. A view or a Delta log can change unseen."""
    spark = engine.spark
    with translate_query_errors(f"The table {name}"):
        details = {row[0]: str(row[1]) for row in spark.sql(f"DESCRIBE EXTENDED {name}").collect()}
        is_files = details.get("Provider", "").lower() in _FILE_PROVIDERS
        paths = [unquote(uri) for uri in spark.table(name).inputFiles()] if is_files else []
        left_out = set(map(frozendict, skipped))
        if not (paths := [p for p in paths if frozendict(partition_of(p)) not in left_out]):
            return unverified(name)
        files = fingerprint(SparkFiles(engine, engine.cores).list_exactly(paths))
    return hashlib.sha256(f"{files}{spark.table(name).schema.json()}".encode()).hexdigest()[:32]


def _failing(partitions: Sequence[Partition], passes: Sequence[bool]) -> list[Partition]:
    return [partition for partition, ok in zip(partitions, passes, strict=True) if not ok]


def _near_observation(frame: DataFrame, time: str, window: Window) -> DataFrame:
    """Add a loose filter that the table's own reader can prune by. The exact one comes later."""
    kind, column = frame.schema[time].dataType, sql.col(quoted(time))
    if not isinstance(kind, TimestampType | TimestampNTZType):
        return frame
    start, end = (sql.expr(f"timestamp_micros({t})").cast(kind) for t in window.bounds(ZONE_MARGIN))
    return frame.filter(column.between(start, end) | column.isNull())
