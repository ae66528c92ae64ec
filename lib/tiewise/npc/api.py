"""`tiewise.persistence`."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame

from tiewise.engine.rows import Rows
from tiewise.events.api import frame_events
from tiewise.input.settings import ReadSettings
from tiewise.npc.settings import PersistenceSettings, period_rule
from tiewise.npc.study import study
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

    def __repr__(self) -> str:
        return self.summary


def persistence(
    events: DataFrame | pd.DataFrame,
    periods: Any = None,
    *,
    attributes: Any = None,
    exclude: Any = None,
    work_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Persistence:
    """Measure whether people return to the same partners more than chance would have it.

    `periods` is "day", "week", "month", "auto", a span such as "7d", or a table of start, end and
    perhaps a label. `attributes` is a table of an id and categories, and `exclude` one of ids. A
    table is a path, a catalog name, a DataFrame or a list of rows. Other keywords are the options
    of `tiewise persistence`.
    """
    own, reading = split_settings(settings, PersistenceSettings, ReadSettings)
    period_rule(periods)
    with frame_events(events, work_dir, **reading) as read:
        found = study(read, own, periods, attributes, exclude)
    try:
        tables: dict[str, Any] = {
            name: table.materialise() if isinstance(table, Rows) else table.to_pandas()
            for name, table in found.tables.items()
        }
    finally:
        for blocks in found.held:
            blocks.release()
    return Persistence(
        periods=tables.pop("periods"),
        persistence=tables.pop("persistence"),
        egos=tables.pop("egos"),
        groups=tables.pop("groups", None),
        robustness={name.removeprefix("robustness/"): table for name, table in tables.items()},
        facts=found.facts,
        summary="\n".join(found.lines),
    )
