"""Publish ties and their strength to a catalog table that holds one partition an observation."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from zoneinfo import ZoneInfo

lazy from pyspark.errors import AnalysisException
lazy from pyspark.sql import DataFrame, SparkSession
lazy from pyspark.sql import functions as sql

from tiewise.commands.runtime import BaseOptions
from tiewise.errors import InputError
lazy from tiewise.engine.failures import translate_spark_errors
lazy from tiewise.input.files import may_name_table
lazy from tiewise.npc.settings import period_rule
lazy from tiewise.prediction.columns import STRENGTH
lazy from tiewise.results.folder import ResultsFolder
lazy from tiewise.tie_table.columns import PAIR, TIES
lazy from tiewise.tie_table.provenance import Provenance

DATES = ("observation_start", "observation_end")
_NAME = re.compile(r"(\w+|`[^`{}]+`)(\.(\w+|`[^`{}]+`))*", re.ASCII)
_SIDE_TABLES = {"subscribers", "exclude", "periods", "attributes", "features", "labels"}


def is_needed(options: BaseOptions) -> bool:
    """Whether a command's options may name a catalog table. Spark must know before it starts."""
    given = {name: value for name, value in options if value and name not in options.positionals}
    if "periods" in given and period_rule(given["periods"]):
        del given["periods"]
    side_tables = (given[name] for name in given.keys() & _SIDE_TABLES)
    return bool(given.keys() & {"table", "out_table"}) or any(map(may_name_table, side_tables))


def require_catalog(spark: SparkSession, table: str) -> None:
    """Fail, before a long run, if `table` could not be made or holds something else."""
    if not _NAME.fullmatch(table):
        raise InputError(f"--out-table {table}: write a name such as ties or analytics.ties.")
    database = ".".join(re.findall(r"\w+|`[^`]+`", table)[:-1])
    with _translate_catalog_errors(table):
        if spark.catalog.tableExists(table):
            partitions = [c.name for c in spark.catalog.listColumns(table) if c.isPartition]
            if tuple(partitions) != DATES:
                raise InputError(
                    f"--out-table {table} exists, and is not partitioned by {' and '.join(DATES)} "
                    "as tiewise's tables are. Choose another name."
                )
        elif database and not spark.catalog.databaseExists(database):
            raise InputError(f"--out-table {table}: there is no database {database}.")


def publish(folder: ResultsFolder, table: str) -> int:
    """Replace this observation's partition, and no other. Returns its number of rows."""
    spark = folder.engine().spark
    require_catalog(spark, table)
    dates = _dates(Provenance.stored(folder))
    rows = _with_strength(folder)
    with translate_spark_errors(), _translate_catalog_errors(table):
        if not spark.catalog.tableExists(table):
            dated = rows.withColumns({name: sql.expr(value) for name, value in dates.items()})
            dated.limit(0).write.partitionBy(*DATES).saveAsTable(table)
        rows = _in_order_of(spark.table(table).drop(*DATES), rows, table)
        partition = [f"{name} = {value}" for name, value in dates.items()]
        spark.sql(
            f"INSERT OVERWRITE TABLE {table} PARTITION ({', '.join(partition)}) "
            "SELECT * FROM {rows}",
            rows=rows,
        )
        return spark.table(table).filter(" AND ".join(partition)).count()


def _dates(provenance: Provenance) -> dict[str, str]:
    """As SQL literals: local dates, whatever the session's time zone."""
    if not provenance.dated:
        raise InputError("--out-table files ties by date, and these have none. Give --time-origin.")
    zone = ZoneInfo(provenance.timezone)
    return {
        name: f"DATE '{datetime.fromtimestamp(moment, zone).date()}'"
        for name, moment in zip(DATES, (provenance.start, provenance.end), strict=True)
    }


def _with_strength(folder: ResultsFolder) -> DataFrame:
    """Strength is null if there was nothing to learn it from."""
    ties = folder.frame("ties", TIES.name)
    if folder.current("score"):
        pair = [column.name for column in PAIR]
        ties = ties.join(folder.frame("score", STRENGTH.name), pair, "left")
    else:
        ties = ties.withColumn("strength", sql.lit(None).cast("double"))
    # The comments also replace the ids' metadata, which describes one observation only.
    meanings = {column.name: column.meaning for column in (*STRENGTH.columns, *TIES.columns)}
    comments = {name: {"comment": meanings.get(name, "")} for name in ties.columns}
    return ties.select([sql.col(name).alias(name, metadata=comments[name]) for name in comments])


def _in_order_of(existing: DataFrame, rows: DataFrame, table: str) -> DataFrame:
    """INSERT matches columns by position, and would cast ids from text to numbers."""
    if differing := sorted({name for name, _ in set(existing.dtypes) ^ set(rows.dtypes)}):
        raise InputError(
            f"--out-table {table} differs from these ties in {', '.join(differing)}. "
            "Use the settings that it was made with, or choose another name."
        )
    return rows.select(existing.columns)


@contextmanager
def _translate_catalog_errors(table: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise InputError(f"--out-table {table}: {str(error).splitlines()[0]}") from None
