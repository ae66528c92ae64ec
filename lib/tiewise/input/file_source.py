"""Files as a source of rows, whichever transport brings their bytes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from operator import add

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import DataFrame

from tiewise.errors import InputError
from tiewise.input.files import fingerprint, list_files, without_empty_parts
from tiewise.input.formats.decoder import Decoder
from tiewise.input.formats.description import Description, SchemaRules, describe
from tiewise.input.formats.event_text import event_schema
from tiewise.input.formats.header import Head
from tiewise.input.formats.schema import FAULT, FILE, LINE, ROW, FileSchema, coalesced
from tiewise.input.partitions import in_observation, partition_of, skipped_note
from tiewise.input.settings import ReadSettings
from tiewise.input.sources import (
    SAMPLE_ROWS,
    Group,
    Step,
    hiding_ids,
    plain_batch,
    samples_of,
    scan_frame,
)
from tiewise.input.transports import Batches, DirectTransport, InputFile, Transport
from tiewise.input.values.arrays import flags, is_text, only, printable, simplified
from tiewise.input.values.ids import is_list, joined_lists
from tiewise.input.values.roles import mentioned, quoted
from tiewise.storage.listing import File
lazy from tiewise.engine.blocks import Blocks
lazy from tiewise.engine.core import Engine
lazy from tiewise.input import frames, sql

_MOST_FILES_SAMPLED = 200
_TEXT_ENDINGS = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".json",
    ".jsonl",
    ".ndjson",
    ".gz",
    ".bz2",
    ".zst",
)


class FileSource:
    """Files, each judged by its own first bytes. `engine` is called only if SQL needs Spark."""

    def __init__(
        self,
        patterns: Sequence[str],
        settings: ReadSettings,
        transport: Transport,
        engine: Callable[[], Engine],
    ) -> None:
        self._settings, self._transport, self._engine = settings, transport, engine
        self.paths: list[str] = []
        self._types: dict[str, str] = {}
        with hiding_ids(settings, self):
            listed = list_files(patterns, transport.system)
            needed = in_observation([partition_of(file.path) for file in listed], settings)
            if not any(needed):
                raise InputError(f"{patterns[0]} has no date partition between --start and --end.")
            self.notes = skipped_note(needed.count(False), "files")
            files, found = self._describe(
                [f for f, keep in zip(listed, needed, strict=True) if keep]
            )
            self.fingerprint = fingerprint(files)
            numbers: dict[FileSchema, int] = {}
            self._files = [
                InputFile(at, file.path, file.size, numbers.setdefault(schema, len(numbers)), *rest)
                for at, (file, (schema, *rest)) in enumerate(zip(files, found, strict=True))
                if schema.roles
            ]
            self._schemas = list(numbers)
            self.groups = [self._group(number) for number in numbers.values()]

    def scan(self, engine: Engine, step: Step) -> Blocks:
        decoders = [self._decoder(schema) for schema in self._schemas]
        plain = [file for file in self._files if not self._has_sql(self._schemas[file.group])]
        scans = [
            Blocks.scan(engine, frame, lambda rows, decode=decode: step(coalesced(decode(rows))))  # type: ignore[misc]
            for frame, decode in (self._transport.deliver(engine, plain, decoders) if plain else ())
        ]
        for group, schema in enumerate(self._schemas):
            if self._has_sql(schema):
                frame = self._through_sql(engine, group, decoders)
                # What only the SQL needs stays in the JVM.
                spent = set(schema.used(self._settings)) - set(schema.roles.values())
                kept = [n for n in frame.columns if n not in spent or self._settings.deduplicate]
                scans.append(scan_frame(engine, frame.select(*map(quoted, kept)), group, step))
        return reduce(add, scans)

    @contextmanager
    def running(self, engine: Engine) -> Iterator[None]:
        has_sql = any(map(self._has_sql, self._schemas))
        with (
            hiding_ids(self._settings, self),
            sql.running_sql(engine.spark, self._settings, has_sql),
        ):
            yield

    def first_rows(self, rows: int) -> tuple[list[tuple[int, pa.RecordBatch]], bool]:
        is_direct = isinstance(self._transport, DirectTransport)
        if not is_direct or any(map(self._has_sql, self._schemas)):
            return samples_of(self.groups)
        batches, is_whole = [], True
        with hiding_ids(self._settings, self):
            for group, schema in enumerate(self._schemas):
                share = rows // len(self._schemas) + 1
                some, is_all = self._sample(group, self._decoder(schema), share, len(self._files))
                batches += [(group, batch) for batch in some]
                is_whole &= is_all
        return batches, is_whole

    def read_whole(self, numbers: Iterable[int]) -> None:
        cut = set(numbers)
        self._files = [
            f._replace(has_plain_lines=False) if f.number in cut else f for f in self._files
        ]

    def _describe(self, files: list[File]) -> tuple[list[File], list[Description]]:
        """Open the files that --where does not rule out by their partitions."""
        partitions, where = [partition_of(file.path) for file in files], self._settings.where
        if where and any(partitions):
            is_text = all(file.path.lower().endswith(_TEXT_ENDINGS) for file in files)
            self._types = sql.partition_types(partitions, infer=not is_text)
        types = self._types
        while True:
            passing = files
            if where and mentioned(where, list(types)):
                spark = self._engine().spark
                with sql.running_sql(spark, self._settings, has_sql=True):
                    passes = sql.may_pass(spark, partitions, where, types)
                passing = [file for file, keep in zip(files, passes, strict=True) if keep]
            opened = without_empty_parts(passing or files[:1])
            self.paths = [file.path for file in opened]
            look = partial(_describe, self._settings, 1 << (20 if len(opened) <= 16 else 16))
            found = self._transport.peek(opened, look)
            # A file's own column wins over a folder of that name, which then rules nothing out.
            own = {name for one in found for name in one.schema.names} & types.keys()
            if own and len(passing) < len(files):
                types = {key: kind for key, kind in types.items() if key not in own}
            elif passing:
                return opened, found
            else:
                raise InputError(f"No partition of the input passes --where {where}.")

    def _has_sql(self, schema: FileSchema) -> bool:
        return bool(self._settings.where or schema.expressions)

    def _decoder(self, schema: FileSchema, is_sample: bool = False) -> Decoder:
        settings, used = self._settings, schema.used(self._settings)
        types = schema.types or [pa.string()] * len(schema.names)
        # A sample also shows whether some other column holds the direction.
        others = [
            name
            for name, kind in zip(schema.names, types, strict=True)
            if settings.deduplicate or (is_sample and is_text(simplified(pa.nulls(0, kind))))
        ]
        columns = list(dict.fromkeys([*used, *others]))
        is_set = "comment" in settings.model_fields_set
        return Decoder(schema, columns, used, settings.encoding, trusts_comments=is_set)

    def _group(self, number: int) -> Group:
        schema = self._schemas[number]
        files = [file for file in self._files if file.group == number]
        decoder = self._decoder(schema, is_sample=True)
        sample, is_whole = self._sample(number, decoder, SAMPLE_ROWS, _MOST_FILES_SAMPLED)
        if self._has_sql(schema):
            engine, shipped = self._engine(), _portable_schema(decoder)
            with self.running(engine):
                table = pa.Table.from_batches([_portable(shipped, b) for b in sample], shipped)
                frame = self._with_sql(frames.spark_frame(engine.spark, table), schema)
                table = frame.toArrow()
                if not len(table) and not is_whole:
                    decoders = [decoder] * len(self._schemas)
                    table = self._through_sql(engine, number, decoders).limit(SAMPLE_ROWS).toArrow()
            sample = [plain_batch(batch) for batch in table.combine_chunks().to_batches()]
        rows = sum(file.rows for file in files)
        return Group(schema, files[0].path, len(files), rows, sample, is_whole)

    def _sample(
        self, group: int, decoder: Decoder, rows: int, most_files: int
    ) -> tuple[list[pa.RecordBatch], bool]:
        files = [file for file in self._files if file.group == group]
        chosen: dict[str, tuple[int, int]] = {}
        for file in files[:most_files]:
            if rows > 0:
                chosen[file.path] = file.number, rows
                rows -= file.rows

        def look(path: str, opened: pa.NativeFile) -> tuple[list[pa.RecordBatch], bool]:
            (number, room), batches = chosen[path], []
            for batch in decoder.file(number, path, opened, is_sample=True):
                if room <= 0:
                    return batches, False
                batches.append(batch)
                room -= len(batch)
            return batches, True

        found = self._transport.peek([File(f.path, f.size, 0) for f in files[: len(chosen)]], look)
        joined = coalesced((group, batch) for batches, _ in found for batch in batches)
        is_whole = len(chosen) == len(files) and all(is_all for _, is_all in found)
        return [batch for _, batch in joined], is_whole

    def _through_sql(self, engine: Engine, group: int, decoders: Sequence[Decoder]) -> DataFrame:
        """Hand a group's decoded batches to Spark, which is the one that can run the SQL."""
        shipped = _portable_schema(decoders[group])
        files = [file for file in self._files if file.group == group]

        def converted(decode: Callable[..., Batches], rows: object) -> Iterator[pa.RecordBatch]:
            return (_portable(shipped, batch) for _, batch in coalesced(decode(rows)))

        parts = [
            frame.mapInArrow(partial(converted, decode), frames.spark_fields(shipped))
            for frame, decode in self._transport.deliver(engine, files, decoders)
        ]
        return self._with_sql(reduce(lambda a, b: a.union(b), parts), self._schemas[group])

    def _with_sql(self, frame: DataFrame, schema: FileSchema) -> DataFrame:
        where, own = self._settings.where or "", schema.names + schema.partitions
        types = {key: self._types[key] for key in mentioned(where, schema.partitions)}
        # As tables evolve, a column that only other files have is null in these.
        others = [name for other in self._schemas for name in other.names + other.partitions]
        lacking = {n.lower() for n in mentioned(where, others)} - {name.lower() for name in own}
        return sql.with_sql(frame, schema, where, types | dict.fromkeys(lacking, "string"))


def _describe(
    settings: ReadSettings, head_size: int, path: str, opened: pa.NativeFile
) -> Description:
    keys = tuple(partition_of(path))

    def of_delimited(head: Head, path: str) -> FileSchema:
        return event_schema(head, keys, settings, path)

    def of_typed(schema: FileSchema, path: str) -> FileSchema:
        partitions = tuple(key for key in keys if key not in schema.names)
        return schema._replace(partitions=partitions).with_roles(settings.columns, path)

    rules = SchemaRules(
        settings.encoding, settings.comment, settings.separator, of_delimited, of_typed
    )
    return describe(path, opened, rules, head_size)


def _portable_schema(decoder: Decoder) -> pa.Schema:
    """SQL sees the columns of text files as text, and those of Parquet with their own types."""
    is_parquet = decoder.schema.kind == "Parquet"
    types = dict.fromkeys(decoder.columns, pa.string())
    for name, kind in decoder.stored.items():
        if is_parquet and (name in decoder.used or not pa.types.is_nested(kind)):
            types[name] = frames.portable(kind)
    origin = {} if is_parquet else {LINE: pa.int64(), ROW: pa.string(), FAULT: pa.string()}
    return pa.schema(types | {FILE: pa.int32()} | origin)


def _portable(schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    def converted(values: pa.Array, kind: pa.DataType) -> pa.Array:
        if pa.types.is_nested(values.type) and kind == pa.string():
            return joined_lists(values) if is_list(values.type) else printable(values)
        values = values.cast(kind, safe=False)
        is_cell = kind == pa.string() and FAULT in schema.names
        return only(values, ~flags(pc.equal(values, ""))) if is_cell else values

    return pa.record_batch([converted(batch[f.name], f.type) for f in schema], schema=schema)
