"""A DataFrame as a source of rows, which Spark has decoded already."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import AtomicType, TimestampNTZType, TimestampType

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.input.formats.schema import FileSchema
from tiewise.input.partitions import (
    ZONE_MARGIN,
    Window,
)
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import ReadSettings
from tiewise.input.sources import SAMPLE_ROWS, Group, Step, plain_batch, samples_of, scan_frame
from tiewise.input.sql import running_sql, with_sql
from tiewise.input.values.roles import quoted
from tiewise.results.manifest import unverified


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


def _near_observation(frame: DataFrame, time: str, window: Window) -> DataFrame:
    """Add a loose filter that the table's own reader can prune by. The exact one comes later."""
    kind, column = frame.schema[time].dataType, sql.col(quoted(time))
    if not isinstance(kind, TimestampType | TimestampNTZType):
        return frame
    start, end = (sql.expr(f"timestamp_micros({t})").cast(kind) for t in window.bounds(ZONE_MARGIN))
    return frame.filter(column.between(start, end) | column.isNull())
