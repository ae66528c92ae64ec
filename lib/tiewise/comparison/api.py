"""`tiewise.compare`."""

import os
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from tiewise.comparison.comparability import require_comparable
from tiewise.comparison.pipeline import compare_ties
from tiewise.comparison.sides import Side
from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session
from tiewise.results.computed import Computed
from tiewise.results.folder import ResultsFolder
from tiewise.results.manifest import Summary

Path = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Comparison:
    """Printing it gives the closing summary."""

    changes: DataFrame
    """Each tie as new, lost, fading, growing or steady."""
    turnover: DataFrame
    """The same, counted for each person."""
    summary: Summary
    computed: Computed

    def __repr__(self) -> str:
        return "\n".join(self.summary.lines)


def compare(
    old: Path | DataFrame,
    new: Path | DataFrame,
    *,
    work_dir: Path | None = None,
    spark: SparkSession | None = None,
) -> Comparison:
    """What changed from `old` to `new`, computed before this returns. Nothing is written to them.

    Each is a results folder, or a tie table as `tiewise.ties` returned it.
    """
    spark = spark or getattr(new, "sparkSession", None) or SparkSession.getActiveSession()
    engine = Engine(spark or spark_session(), work_dir)
    before, after = (
        Side.stored(ResultsFolder(os.fspath(side), lambda: engine))
        if isinstance(side, str | os.PathLike)
        else Side.returned(side)
        for side in (old, new)
    )
    found = compare_ties(engine, before, after, require_comparable(before, after))
    tables = {name: rows.materialise(held) for name, (rows, held) in found.tables.items()}
    computed = Computed("compare", (), found.summary, tables, sources=["ties"])
    return Comparison(**tables, summary=found.summary, computed=computed)
