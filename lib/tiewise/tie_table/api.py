"""`tiewise.ties`."""

import os
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.events.api import frame_events
from tiewise.input.settings import ReadSettings
from tiewise.results.computed import Computed
from tiewise.results.folder import ResultsFolder
from tiewise.settings import split_settings
from tiewise.tie_table.pipeline import tie_table
from tiewise.tie_table.provenance import Provenance
from tiewise.tie_table.settings import TieSettings
from tiewise.tie_table.summary import summarise


def ties(
    events: Any,
    subscribers: Any = None,
    exclude: Any = None,
    *,
    weekly_groups_from: str | os.PathLike[str] | DataFrame | None = None,
    work_dir: str | os.PathLike[str] | None = None,
    spark: SparkSession | None = None,
    **settings: Any,
) -> DataFrame:
    """The tie table, computed before this returns.

    `events` is what `read_events` gave, or any Spark or pandas DataFrame of events. `subscribers`
    and `exclude` are files, catalog tables, DataFrames or lists of ids. `weekly_groups_from` is a
    results folder or another tie table. Other keywords are the options of `tiewise ties`.
    """
    own, reading = split_settings(settings, TieSettings, ReadSettings)
    with frame_events(events, work_dir, spark, **reading) as read:
        groups = None if weekly_groups_from is None else _groups_of(weekly_groups_from, read.engine)
        table = tie_table(read, own, subscribers, exclude, groups)
        tables: dict[str, pa.Table | DataFrame] = {
            "signatures": table.signatures.materialise(),
            "weekly_groups": table.weekly_groups,
            "examples": table.examples,
            "activity": table.events.activity(),
        }
        if "rejected" in table.events.accounting:
            tables["rejected"] = table.events.rejected().materialise()
        frame = table.rows.materialise(*table.held)
    summary = summarise(table, own)
    frame.computed = Computed("ties", [read.settings, own], summary, {"ties": frame} | tables)  # type: ignore[attr-defined]
    return frame


def _groups_of(source: str | os.PathLike[str] | DataFrame, engine: Engine) -> tuple[int, ...]:
    if isinstance(source, str | os.PathLike):
        return Provenance.stored(ResultsFolder(os.fspath(source), lambda: engine)).weekly_groups
    if (provenance := Provenance.of(source)) is None:
        raise InputError("weekly_groups_from is not a table that tiewise.ties made.")
    return provenance.weekly_groups
