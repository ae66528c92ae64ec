"""Input that Spark reads: URIs, clusters, catalog tables, DataFrames, and whatever needs SQL."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import AtomicType, TimestampNTZType, TimestampType

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.events.layout import Layout
from tiewise.events.partitions import EARLY_MARGIN, Window
from tiewise.events.raw import (
    PANDAS_INDEX,
    SAMPLE_ROWS,
    Raw,
    Sample,
    constants,
    every_column,
    sample_text,
)
from tiewise.events.roles import assign, expressions
from tiewise.events.source import Step, Wanted, choose_files, pruning_note
from tiewise.events.spark_files import (
    TOKEN,
    SparkFiles,
    blaming,
    failing_partitions,
    runs,
    text_batches,
)
from tiewise.events.spark_parquet import parquet_frames
from tiewise.events.values import flags, only, printable, simplified
from tiewise.input.files import PARQUET_MAGIC, File, fingerprint, partition_of
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import ReadSettings
from tiewise.results.manifest import unverified

# Where a row is from, carried beside its values.
_LINE, _ROW, _FAULT = "@line", "@row", "@fault"
_ORIGIN = (TOKEN, _LINE, _ROW, _FAULT)
_FILE_PROVIDERS = ("parquet", "orc", "csv", "json", "avro", "hive")

Scan = Callable[[Engine, Wanted, Step], Blocks]


@dataclass
class SparkSource:
    engine: Engine
    settings: ReadSettings
    fingerprint: str = field(default_factory=lambda: unverified("DataFrame"))
    notes: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    scans: list[Scan] = field(default_factory=list)

    def scan(self, engine: Engine, wanted: Wanted, step: Step) -> Blocks:
        return reduce(add, (scan(engine, wanted, step) for scan in self.scans))

    @contextmanager
    def running(self) -> Iterator[None]:
        """SQL reads a time with no offset in the session's zone, so that is --timezone a while."""
        conf, key = self.engine.spark.conf, "spark.sql.session.timeZone"
        has_sql = self.settings.where or expressions(self.settings.columns, ())
        before = conf.get(key, None)
        if has_sql:
            conf.set(key, self.settings.timezone)
        try:
            with blaming("Cannot use --where or --columns" if has_sql else "Cannot read the input"):
                yield
        finally:
            if has_sql and before is None:
                conf.unset(key)
            elif has_sql and before is not None:
                conf.set(key, before)

    def add_frame(
        self,
        frame: DataFrame,
        layout: Layout,
        where: str,
        files: Mapping[int, File] | None = None,
        rows: int | None = None,
    ) -> None:
        """Add the rows of `frame` that --where keeps, with a column for each SQL expression."""
        settings, by_token = self.settings, dict(files or {})
        made = expressions(settings.columns, layout.names)
        for role, text in made.items():
            with blaming(f"--columns {role}={text}"):
                frame = frame.withColumn(f"{role} by SQL", sql.expr(text))
                frame.schema  # noqa: B018 (Spark Connect analyses only when asked)
        if made and isinstance(settings.columns, dict):
            columns = settings.columns | {role: f"{role} by SQL" for role in made}
            settings = settings.model_copy(update={"columns": columns})
            layout = layout._replace(names=(*layout.names, *(f"{role} by SQL" for role in made)))
        roles = layout.roles or assign(layout.names, layout.partitions, settings, where)
        layout = layout._replace(role_columns=tuple(roles.items()))
        if FILE_NAME in roles.values() and not by_token:
            raise InputError(
                f"{where} has no file names to take ids from. Map them with --columns."
            )
        if settings.where:
            frame = _filtered(frame, settings.where, layout)
        if layout.kind == "table":
            frame = _narrowed(frame, roles["time"], Window.of(settings))

        part = len(self.samples)

        def chosen(wanted: Iterable[str]) -> DataFrame:
            kinds = {column.name: column.dataType for column in frame.schema}
            return frame.select(
                [
                    _named(name)
                    if isinstance(kinds[name], AtomicType) or name in roles.values()
                    else _named(name).cast("string").alias(name)
                    for name in kinds
                    if name in (*wanted, *_ORIGIN)
                ]
            )

        def scan(engine: Engine, wanted: Wanted, step: Step) -> Blocks:
            columns = wanted[part]
            return Blocks.scan(
                engine,
                chosen(columns),
                lambda batches: step(
                    (part, r) for r in _raws(batches, layout, columns, where, by_token)
                ),
            )

        def first_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            raws = _raws(batches, layout, every_column(layout), where, by_token)
            return ((DRIVER, raw) for raw in raws)

        head = chosen(every_column(layout)).limit(SAMPLE_ROWS)
        raws = Blocks.scan(self.engine, head, first_rows).collect(Raw)
        sampled = sum(raw.size for raw in raws)
        rows = sampled if sampled < SAMPLE_ROWS else rows or frame.count()
        self.samples.append(
            Sample(layout, where, raws, sorted(by_token.values()), rows, sampled < SAMPLE_ROWS)
        )
        self.scans.append(scan)

    def add_parquet(self, files: Sequence[File], listed: SparkFiles) -> None:
        for frame, group in parquet_frames(files, listed):
            keys = tuple(group[0].partition)
            own = (
                n
                for n in frame.columns
                if n not in (*keys, TOKEN) and not n.startswith(PANDAS_INDEX)
            )
            by_token = {listed.tokens[file]: file for file in group}
            self.add_frame(frame, Layout("Parquet", tuple(own), keys), group[0].path, by_token)

    def add_text(self, samples: Sequence[Sample], listed: SparkFiles) -> None:
        """Text is split by the same code as local text. SQL gets it back as columns of text."""
        encoding = self.settings.encoding
        plain = [s for s in samples if s.layout.roles and not self.settings.where]
        parts = enumerate(plain, len(self.samples))
        files = {listed.tokens[f]: (f, part, s.layout) for part, s in parts for f in s.files}

        def scan(engine: Engine, wanted: Wanted, step: Step) -> Blocks:
            text = listed.text({file: layout for file, _, layout in files.values()}, encoding)
            return Blocks.scan(
                engine, text, lambda batches: step(text_batches(batches, files, wanted, encoding))
            )

        if plain:
            self.samples += plain
            self.scans.append(scan)
        for sample in samples:
            if self.settings.where or not sample.layout.roles:
                by_token = {listed.tokens[file]: file for file in sample.files}
                text = listed.text(dict.fromkeys(sample.files, sample.layout), encoding)
                frame = _as_columns(text, sample.layout, by_token, encoding)
                self.add_frame(frame, sample.layout, sample.where, by_token, sample.rows)


def open_files(engine: Engine, patterns: Sequence[str], settings: ReadSettings) -> SparkSource:
    listed, source = SparkFiles(engine, patterns), SparkSource(engine, settings)
    with source.running():
        files = sorted(listed.tokens)
        files, source.notes = choose_files(files, Window.of(settings), ", ".join(patterns))
        if settings.where:
            files = _in_partitions(engine, files, settings.where)
        source.fingerprint = fingerprint(files)
        heads = list(listed.heads(files, settings.encoding))
        source.add_text(sample_text((h for h in heads if h[1] != PARQUET_MAGIC), settings), listed)
        source.add_parquet([file for file, text, _ in heads if text == PARQUET_MAGIC], listed)
    return source


def open_frame(engine: Engine, frame: DataFrame, settings: ReadSettings) -> SparkSource:
    source = SparkSource(engine, settings)
    with source.running():
        layout = Layout("DataFrame", tuple(frame.columns)).with_roles(settings, "The DataFrame")
        source.add_frame(frame.toDF(*layout.names), layout, "The DataFrame")
    return source


def open_table(engine: Engine, name: str, settings: ReadSettings) -> SparkSource:
    source, spark = SparkSource(engine, settings), engine.spark
    with source.running():
        with blaming(f"--table {name}"):
            frame = spark.table(name)
            keys = tuple(
                column.name for column in spark.catalog.listColumns(name) if column.isPartition
            )
        window, found = Window.of(settings), []
        # Not every catalog lists its partitions; the filter on time then prunes them.
        with suppress(AnalysisException):
            if keys and (settings.where or not window.is_open):
                listed = spark.sql(f"SHOW PARTITIONS {name}").collect()
                found = [partition_of(row[0]) for row in listed]
        skipped = [p for p, needed in zip(found, window.needs(found), strict=True) if not needed]
        types = {key: frame.schema[key].dataType.simpleString() for key in keys}
        filtered = (
            failing_partitions(engine, found, settings.where, types) if settings.where else []
        )
        if skipped:
            written = sql.concat_ws("/", *(_named(key).cast("string") for key in keys))
            frame = frame.filter(~written.isin(["/".join(p[key] for key in keys) for p in skipped]))
        source.notes = pruning_note(len(skipped), "partitions")
        source.fingerprint = table_fingerprint(engine, name, [*skipped, *filtered])
        layout = Layout("table", tuple(n for n in frame.columns if n not in keys), keys)
        source.add_frame(frame, layout, f"The table {name}")
    return source


def table_fingerprint(engine: Engine, name: str, skipped: Sequence[Mapping[str, str]] = ()) -> str:
    """Unverified unless the table is just its files: a view or a Delta log can change alone."""
    spark = engine.spark
    with blaming(f"The table {name}"):
        details = {row[0]: str(row[1]) for row in spark.sql(f"DESCRIBE EXTENDED {name}").collect()}
        is_files = details.get("Provider", "").lower() in _FILE_PROVIDERS
        paths = [unquote(uri) for uri in spark.table(name).inputFiles()] if is_files else []
    left_out = {tuple(sorted(partition.items())) for partition in skipped}
    paths = [p for p in paths if tuple(sorted(File(p, 0, 0).partition.items())) not in left_out]
    if not paths:
        return unverified(name)
    files = fingerprint(list(SparkFiles(engine, (), paths).tokens))
    return hashlib.sha256(f"{files}{spark.table(name).schema.json()}".encode()).hexdigest()[:32]


def _named(name: str) -> Column:
    return sql.col("`" + name.replace("`", "``") + "`")


def _filtered(frame: DataFrame, condition: str, layout: Layout) -> DataFrame:
    with blaming(f"--where {condition}"):
        if layout.dialect is None:
            frame = frame.filter(condition)
        else:
            # A line that could not be split stays, to be counted. Durations compare as numbers.
            name = layout.roles.get("duration")
            if name:
                number = sql.expr("try_cast(replace(`@duration`, ',', '.') AS double)")
                frame = frame.withColumn("@duration", _named(name)).withColumn(name, number)
            frame = frame.filter(_named(_FAULT).isNotNull() | sql.expr(condition))
            if name:
                frame = frame.withColumn(name, _named("@duration"))
        frame.schema  # noqa: B018 (Spark Connect analyses only when asked)
    return frame


def _narrowed(frame: DataFrame, time: str, window: Window) -> DataFrame:
    """A loose filter that the table's own reader can prune by. The exact one comes later."""
    kind = frame.schema[time].dataType
    if window.is_open or not isinstance(kind, TimestampType | TimestampNTZType):
        return frame
    start, end = (
        sql.expr(f"timestamp_micros({t})").cast(kind) for t in window.bounds(EARLY_MARGIN)
    )
    return frame.filter(_named(time).between(start, end) | _named(time).isNull())


def _in_partitions(engine: Engine, files: list[File], condition: str) -> list[File]:
    partitions = [file.partition for file in files]
    failing = failing_partitions(
        engine, partitions, condition, dict.fromkeys(partitions[0], "string")
    )
    left_out = {tuple(partition.items()) for partition in failing}
    if passing := [file for file in files if tuple(file.partition.items()) not in left_out]:
        return passing
    raise InputError(f"No partition of the input passes --where {condition}.")


def _as_columns(
    text: DataFrame, layout: Layout, by_token: Mapping[int, File], encoding: str
) -> DataFrame:
    names = [*layout.names, *layout.partitions]
    files = {key: (file, 0, layout) for key, file in by_token.items()}
    tokens = {file.path: key for key, file in by_token.items()}
    kinds = {**dict.fromkeys([*names, _ROW, _FAULT], "string"), TOKEN: "long", _LINE: "long"}

    def split(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for _, raw in text_batches(batches, files, [names], encoding):
            if raw.size:
                nothing = pa.nulls(raw.size, pa.string())
                cells = (printable(raw.columns.get(name, nothing)) for name in names)
                arrays = [
                    *(only(cell, flags(pc.not_equal(cell, ""))) for cell in cells),
                    raw.lines,
                    pa.repeat(pa.scalar(raw.fault, pa.string()), raw.size),
                    pa.repeat(tokens[raw.file], raw.size),
                    pa.nulls(raw.size, pa.int64()) if raw.numbers is None else raw.numbers,
                ]
                yield pa.record_batch(arrays, names=list(kinds))

    schema = ", ".join(f"`{name.replace('`', '``')}` {kind}" for name, kind in kinds.items())
    return text.mapInArrow(split, schema)


def _raws(
    batches: Iterable[pa.RecordBatch],
    layout: Layout,
    wanted: Iterable[str],
    where: str,
    files: Mapping[int, File],
) -> Iterator[Raw]:
    from_path = {FILE_NAME} & set(wanted)
    for batch in batches:
        keys = [key for key in (TOKEN, _FAULT) if key in batch.schema.names]
        for run in runs(batch, *keys):
            columns = {name: simplified(run[name]) for name in run.schema.names}
            key, numbers, lines, fault = (columns.pop(name, None) for name in _ORIGIN)
            name = where
            if key is not None:
                file = files[key[0].as_py()]
                name, columns = file.path, columns | constants(file, layout, from_path, len(run))
            yield Raw(name, len(run), columns, lines, numbers, fault[0].as_py() if fault else None)
