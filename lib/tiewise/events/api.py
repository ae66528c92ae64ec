"""Read events from Python."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.frames import event_frame
from tiewise.events.histories import People
from tiewise.events.metadata import EventMetadata
from tiewise.events.plan import Inherited
from tiewise.events.reading import Input, open_input
from tiewise.input.file_source import FileSource
from tiewise.input.frame_source import FrameSource
from tiewise.input.frames import arrow_table, spark_frame
from tiewise.input.partitions import Window
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.input.transports import DirectTransport

Path = str | os.PathLike[str]

_FRAME = "The DataFrame"
# The events behind each DataFrame that `read_events` returned, and behind those made from it.
_returned: WeakKeyDictionary[DataFrame, Events] = WeakKeyDictionary()
_by_reading: dict[str, Events] = {}


def read_events(
    spark: SparkSession,
    source: Path | Sequence[Path] | DataFrame | pd.DataFrame | None = None,
    *,
    work_dir: Path | None = None,
    **settings: Any,
) -> DataFrame:
    """Read and check events, and return those kept: `source`, `target`, `time` and `duration`.

    With two to eight channels, `channel` is kept too.

    `source` is files, folders, globs or URIs, or a Spark or pandas DataFrame; `table="name"` reads
    a catalog table. The other keywords are the options of `tiewise inspect`, such as
    `timezone="Europe/Madrid"`. Faults raise `InputError` here, not when the result is first used.
    The `time` column's metadata holds the row accounting, under `accounting`.
    """
    engine = Engine(spark, work_dir)
    if isinstance(source, pd.DataFrame) or hasattr(source, "sparkSession"):
        events = read_frame(engine, source, settings)
    else:
        paths = [source] if isinstance(source, str | os.PathLike) else source or []
        chosen = InputSettings.parse({"inputs": [os.fspath(p) for p in paths], **settings})
        events = open_input(chosen, lambda: engine, engine.shares_disk).read(engine)
    metadata = EventMetadata.of(events)
    frame = event_frame(events, metadata.for_columns(events.accounting))
    _returned[frame] = _by_reading[metadata.reading] = events
    # A checkpoint of the frame keeps its metadata, and would still need the list of served people.
    if not events.has_served:
        engine.release_with(frame, lambda: _by_reading.pop(metadata.reading).blocks.release())
    return frame


@contextmanager
def frame_events(
    frame: DataFrame | pd.DataFrame,
    work_dir: Path | None = None,
    spark: SparkSession | None = None,
    **settings: Any,
) -> Iterator[Events]:
    """Read the events in any DataFrame. One that `read_events` returned is not read again."""
    if isinstance(frame, pd.DataFrame):
        spark = spark or SparkSession.getActiveSession() or spark_session()
    elif not hasattr(frame, "sparkSession"):
        raise InputError(
            f"Events must be a Spark or pandas DataFrame, not {type(frame).__name__}. "
            "tiewise.read_events(spark, path) reads files."
        )
    elif frame in _returned and not settings:
        known = _returned[frame]
        engine = Engine(frame.sparkSession, work_dir) if work_dir else known.engine
        yield replace(known, blocks=replace(known.blocks, engine=engine))
        return
    else:
        spark = frame.sparkSession
    events = read_frame(Engine(spark, work_dir), frame, settings)
    try:
        yield events
    finally:
        events.blocks.release()


def read_frame(engine: Engine, frame: Any, given: dict[str, Any]) -> Events:
    if isinstance(frame, pd.DataFrame):
        return _read_pandas(engine, frame, ReadSettings.parse(given))
    metadata = EventMetadata.on(frame)
    if metadata is None:
        settings = ReadSettings.parse(given)
        return Input.of(FrameSource(engine, frame, settings, _FRAME), _FRAME, settings).read(engine)
    # Unchanged events keep their observation; filtered ones have that of the rows that are left.
    window = _returned[frame].report.plan.window if frame in _returned else Window()
    bounds = {} if given.keys() & {"start", "end", "lookback"} else window.as_settings()
    settings = ReadSettings.parse(metadata.settings() | bounds | given)
    origin = _by_reading.get(metadata.reading)
    salt = origin.ids.salt if origin else 0
    inherited = Inherited(metadata.dated, salt, bool(metadata.resolution), metadata.spelling)
    opened = Input.of(FrameSource(engine, frame, settings, _FRAME), _FRAME, settings, inherited)
    if not origin or not origin.has_served:
        return opened.read(engine)
    if origin.ids != opened.plan.ids:
        return replace(opened.read(engine), lost_served=True)
    events = opened.read(engine, origin.blocks.only(People))
    # A union keeps the first DataFrame's metadata, and so would get only its served people.
    now, before = events.report.timeline, origin.report.timeline
    grown = now.events > before.events or now.first < before.first or now.last > before.last
    return replace(events, lost_served=grown)


def _read_pandas(engine: Engine, frame: pd.DataFrame, settings: ReadSettings) -> Events:
    table = arrow_table(frame)
    if not len(table):
        raise InputError(f"{_FRAME} has no rows.")
    if not engine.shares_disk:
        source = FrameSource(engine, spark_frame(engine.spark, table), settings, _FRAME)
        return Input.of(source, _FRAME, settings).read(engine)
    file = engine.scratch / f"{uuid.uuid4().hex}.parquet"
    try:
        pq.write_table(table, file, row_group_size=1 << 19, use_dictionary=False)
        local = FileSource.of([str(file)], settings, DirectTransport(), lambda: engine)
        return Input.of(local, _FRAME, settings).read(engine)
    except InputError as error:
        raise InputError(str(error).replace(str(file), _FRAME)) from None
    finally:
        file.unlink(missing_ok=True)
