"""Open a table of Spark's catalog."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type

from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.input.failures import translate_query_errors
from tiewise.input.file_source import FileSource
from tiewise.input.files import fingerprint
from tiewise.input.formats.schema import FileSchema
from tiewise.input.frame_source import FrameSource
from tiewise.input.frames import portable
from tiewise.input.partitions import (
    Partition,
    in_observation,
    partition_of,
    skipped_note,
)
from tiewise.input.settings import ReadSettings
from tiewise.input.sources import (
    Source,
)
from tiewise.input.spark_transport import SparkTransport
from tiewise.input.sql import may_pass, running_sql
from tiewise.input.transports import DirectTransport
from tiewise.input.values.roles import quoted
from tiewise.results.manifest import unverified
from tiewise.storage.listing import File, SparkFiles

_FILE_PROVIDERS = ("parquet", "orc", "csv", "json", "avro", "hive")


def open_table(engine: Engine, name: str, settings: ReadSettings) -> Source:
    spark, where, partitions = engine.spark, f"The table {name}", []
    with translate_query_errors(f"--table {name}"):
        frame = spark.table(name)
        keys = tuple(c.name for c in spark.catalog.listColumns(name) if c.isPartition)
    # Not every catalog lists its partitions. The filter on time then prunes them.
    with suppress(AnalysisException):
        if keys and (settings.where or settings.max_lateness is not None):
            listed = spark.sql(f"SHOW PARTITIONS {name}").collect()
            partitions = [partition_of(f"{row[0]}/") for row in listed]
    skipped = _failing(partitions, in_observation(partitions, settings))
    types = {key: frame.schema[key].dataType.simpleString() for key in keys}
    with running_sql(spark, settings, bool(settings.where)):
        filtered = _failing(partitions, may_pass(spark, partitions, settings.where or "", types))
    transport = SparkTransport(engine)
    files = _files_of(engine, name, [*skipped, *filtered], transport.system)
    source: Source | None = _as_files(engine, frame, keys, files, transport, settings)
    if source is None:
        chosen = frame
        if skipped:
            written = sql.concat_ws("/", *(sql.col(quoted(key)).cast("string") for key in keys))
            values = ([partition[key] for key in keys] for partition in skipped)
            chosen = frame.filter(~written.isin(["/".join(filter(None, one)) for one in values]))
        source = FrameSource(engine, chosen, settings, where, keys)
    source.groups = [group._replace(where=where) for group in source.groups]
    source.notes = skipped_note(len(skipped), "partitions")
    source.fingerprint = _fingerprint(name, frame, files)
    return source


def table_fingerprint(engine: Engine, name: str) -> str:
    files = _files_of(engine, name, (), SparkFiles(engine, engine.cores))
    return _fingerprint(name, engine.spark.table(name), files)


def _files_of(
    engine: Engine, name: str, skipped: Sequence[Partition], system: SparkFiles
) -> list[File]:
    """List the files of a table that is just its files. A view or a Delta table has none."""
    spark, left_out = engine.spark, set(map(frozendict, skipped))
    with translate_query_errors(f"The table {name}"):
        details = {row[0]: str(row[1]) for row in spark.sql(f"DESCRIBE EXTENDED {name}").collect()}
        is_files = details.get("Provider", "").lower() in _FILE_PROVIDERS
        paths = [unquote(uri) for uri in spark.table(name).inputFiles()] if is_files else []
        paths = [path for path in paths if frozendict(partition_of(path)) not in left_out]
        return system.list_exactly(paths) if paths else []


def _fingerprint(name: str, frame: DataFrame, files: Sequence[File]) -> str:
    if not files:
        return unverified(name)
    return hashlib.sha256(f"{fingerprint(files)}{frame.schema.json()}".encode()).hexdigest()[:32]


def _as_files(
    engine: Engine,
    frame: DataFrame,
    keys: tuple[str, ...],
    files: Sequence[File],
    transport: SparkTransport,
    settings: ReadSettings,
) -> FileSource | None:
    """Read a table's Parquet files as bytes, which is faster, if that gives the very same rows."""
    if engine.is_connect or not files or settings.where or settings.deduplicate:
        return None
    # A mask or a row filter would stand above the scan in Spark's plan.
    plan = frame._jdf.queryExecution().optimizedPlan()
    if plan.nodeName() != "LogicalRelation" or not plan.simpleString(1).endswith(" parquet"):
        return None
    own = tuple(name for name in frame.columns if name not in keys)
    # Spark's own reader has the last word on a table whose files are refused.
    with suppress(InputError):
        schema = FileSchema("table", own, partitions=keys).with_roles(settings.columns, "")
        # The catalog, and not a folder's name, knows the value of a partition.
        if schema.expressions or not set(schema.roles.values()) <= set(own):
            return None
        as_given = settings.model_copy(update={"max_lateness": None})
        files = [file for file in files if file.size]
        if are_local := all(file.path.startswith("file:///") for file in files):
            files = [file._replace(path=file.path.removeprefix("file://")) for file in files]
        source = FileSource(
            files, as_given, DirectTransport() if are_local else transport, lambda: engine
        )
        if all(_agrees(group.schema, schema, frame) for group in source.groups):
            return source
    return None


def _agrees(stored: FileSchema, table: FileSchema, frame: DataFrame) -> bool:
    """Tell whether some files have the table's columns for its roles, with the table's types."""
    types = dict(zip(stored.names, stored.types, strict=False))
    return (
        stored.kind == "Parquet"
        and stored.roles == table.roles
        and all(
            name in types
            and from_arrow_type(portable(types[name]), prefer_timestamp_ntz=True)
            == frame.schema[name].dataType
            for name in table.roles.values()
        )
    )


def _failing(partitions: Sequence[Partition], passes: Sequence[bool]) -> list[Partition]:
    return [partition for partition, ok in zip(partitions, passes, strict=True) if not ok]
