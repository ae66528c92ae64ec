"""`tiewise.persistence`."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from tiewise.engine.rows import Rows
from tiewise.events.api import frame_events
from tiewise.input.settings import ReadSettings
from tiewise.npc.columns import ROBUSTNESS
from tiewise.npc.settings import PersistenceSettings, check_combinations
from tiewise.npc.study import Sources, study
from tiewise.results.computed import Computed
from tiewise.settings import split_settings


@dataclass(frozen=True, repr=False)
class Persistence:
    """Tables with a row for each person are Spark DataFrames, and the others are pandas."""

    periods: pd.DataFrame
    persistence: DataFrame
    egos: DataFrame
    groups: pd.DataFrame | None
    """None without `attributes`."""
    robustness: dict[str, Any]
    """By table name. Empty without `robustness=True`."""
    facts: dict[str, Any]
    summary: str
    computed: Computed
    """What `tiewise.save` writes."""

    def __repr__(self) -> str:
        return self.summary


def persistence(
    events: DataFrame | pd.DataFrame,
    periods: Any = None,
    *,
    subscribers: Any = None,
    attributes: Any = None,
    exclude: Any = None,
    work_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Persistence:
    """Measure whether people return to the same partners more than chance would have it.

    `periods` is "day", "week", "month", "auto", a span such as "7d", or a table of start, end and
    perhaps a label. `attributes` is a table of an id and categories, and `subscribers` and
    `exclude` are tables of ids. A table is a path, a catalog name, a DataFrame or a list of rows.
    Other keywords are the options of `tiewise persistence`.
    """
    own, reading = split_settings(settings, PersistenceSettings, ReadSettings)
    check_combinations(own, periods, attributes is not None)
    with (
        frame_events(events, work_dir, **reading) as read,
        study(read, own, Sources(periods, subscribers, attributes, exclude)) as found,
    ):
        stored = {
            name: table.materialise() if isinstance(table, Rows) else table
            for name, table in found.tables.items()
        }
    tables: dict[str, Any] = {
        name: table.to_pandas() if isinstance(table, pa.Table) else table
        for name, table in stored.items()
    }
    return Persistence(
        periods=tables["periods"],
        persistence=tables["persistence"],
        egos=tables["egos"],
        groups=tables.get("groups"),
        robustness={
            table.name.removeprefix("robustness/"): tables[table.name]
            for table in ROBUSTNESS
            if own.robustness
        },
        facts=found.summary.facts,
        summary="\n".join(found.lines),
        computed=Computed("persistence", [read.settings, own], found.summary, stored),
    )
