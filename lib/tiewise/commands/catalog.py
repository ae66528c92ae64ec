"""Publish ties and their strength to a catalog table that holds one partition an observation."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import filterfalse
from zoneinfo import ZoneInfo

lazy from pyspark.errors import AnalysisException
lazy from pyspark.sql import DataFrame, SparkSession
lazy from pyspark.sql import functions as sql
lazy from pyspark.sql.types import StructField, StructType

from tiewise.commands.runtime import BaseOptions
from tiewise.errors import InputError, TiewiseError
lazy from tiewise.engine.failures import translate_spark_errors
lazy from tiewise.input.files import may_name_table
lazy from tiewise.npc.settings import period_rule
lazy from tiewise.prediction.columns import STRENGTH
lazy from tiewise.results.folder import ResultsFolder
lazy from tiewise.tie_table.columns import PAIR, TIES, channel_of, tie_columns
lazy from tiewise.tie_table.provenance import Provenance

DATES = ("observation_start", "observation_end")
_NAME = re.compile(r"(\w+|`[^`{}]+`)(\.(\w+|`[^`{}]+`))*", re.ASCII)
_LONGEST_HIVE_COMMENT = 255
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
    partition = [f"{name} = {value}" for name, value in dates.items()]
    with translate_spark_errors(), _translate_catalog_errors(table):
        if not spark.catalog.tableExists(table):
            dated = rows.withColumns({name: sql.expr(value) for name, value in dates.items()})
            dated.limit(0).write.partitionBy(*DATES).saveAsTable(table)
        rows, notes = _fitted_to(table, rows)
        spark.sql(
            f"INSERT OVERWRITE TABLE {table} PARTITION ({', '.join(partition)}) "
            "SELECT * FROM {rows}",
            rows=rows,
        )
        published = spark.table(table).filter(" AND ".join(partition)).count()
        ties = folder.frame("ties", TIES.name).count()
    if published != ties:
        raise TiewiseError(
            f"--out-table {table} holds {published:,} rows for this observation, and there are "
            f"{ties:,} ties. Was something else writing to it? Run the command again."
        )
    if notes:
        folder.progress.say(notes)
    return published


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
    """Join the scores to the ties. They are null if there was nothing to learn them from."""
    ties, pair = folder.frame("ties", TIES.name), [column.name for column in PAIR]
    if folder.current("score"):
        ties = ties.join(folder.frame("score", STRENGTH.name), pair, "left")
    else:
        scores = [column.name for column in STRENGTH.columns if column.name not in pair]
        ties = ties.withColumns(dict.fromkeys(scores, sql.lit(None).cast("double")))
    # The comments also replace the ids' metadata, which describes one observation only.
    meanings = {column.name: column.meaning for column in (*STRENGTH.columns, *TIES.columns)}
    comments = {name: meanings.get(name, "")[:_LONGEST_HIVE_COMMENT] for name in ties.columns}
    return ties.select(
        [sql.col(name).alias(name, metadata={"comment": comments[name]}) for name in comments]
    )


def _fitted_to(table: str, rows: DataFrame) -> tuple[DataFrame, list[str]]:
    """Give the table and the rows the same columns, in one order, and say what that took.

    INSERT matches columns by position, and would cast ids from text to numbers.
    """
    spark = rows.sparkSession
    held, given = dict(spark.table(table).drop(*DATES).dtypes), dict(rows.dtypes)
    added = [name for name in given if name not in held]
    absent = [name for name in held if name not in given]
    retyped = [name for name in given if held.get(name, given[name]) != given[name]]
    if differing := sorted([*retyped, *filterfalse(_comes_and_goes, added + absent)]):
        raise InputError(
            f"--out-table {table} differs from these ties in {', '.join(differing)}. "
            "Use the settings that it was made with, or choose another name."
        )
    notes = []
    if added:
        fields = [StructField(f.name, f.dataType, True, f.metadata) for f in rows.schema]
        declared = StructType([field for field in fields if field.name in added]).toDDL()
        spark.sql(f"ALTER TABLE {table} ADD COLUMNS ({declared})")
        notes.append(f"Added {', '.join(added)} to {table}. Earlier observations have null there.")
    if absent:
        notes.append(f"These results lack {', '.join(absent)}, so {table} has null there.")
        if not all(map(channel_of, absent)):
            notes.append("Running `ties` and `score` again adds what this version computes.")
    if absent:
        rows = rows.withColumns({name: sql.lit(None).cast(held[name]) for name in absent})
    return rows.select(spark.table(table).drop(*DATES).columns), notes


def _comes_and_goes(name: str) -> bool:
    """Columns differ harmlessly between versions, and with a month's channels.

    Those that settings decide, such as weekly groups, would make months incomparable.
    """
    always = (*tie_columns(0, (), overlap_series=False), *STRENGTH.columns)
    return any(column.name == name for column in always) or channel_of(name) is not None


@contextmanager
def _translate_catalog_errors(table: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise InputError(f"--out-table {table}: {str(error).splitlines()[0]}") from None
