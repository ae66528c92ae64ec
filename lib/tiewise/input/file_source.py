"""Files as a source of rows, whichever transport brings their bytes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import compress
from operator import add

import pyarrow as pa
lazy from pyspark.sql import DataFrame

from tiewise.errors import InputError
from tiewise.input.files import fingerprint, list_files, without_empty_parts
from tiewise.input.formats.decoder import Decoder
from tiewise.input.formats.description import Description, SchemaRules, describe
from tiewise.input.formats.event_text import event_schema
from tiewise.input.formats.header import Head
from tiewise.input.formats.schema import FAULT, FileSchema, coalesced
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
from tiewise.input.transports import Batches, Delivery, DirectTransport, InputFile, Transport
from tiewise.input.values.arrays import is_text, simplified
from tiewise.input.values.roles import mentioned, quoted
from tiewise.storage.listing import File
lazy from tiewise.engine.blocks import Blocks
lazy from tiewise.engine.core import Engine
lazy from tiewise.input import frames, sql

_MOST_FILES_SAMPLED = 200
_NAMED_AS_TEXT = re.compile(r"(?i)\.(csv|tsv|txt|dat|jsonl?|ndjson|gz|bz2|zst)$")


class FileSource:
    """Files, each judged by its own first bytes. `engine` is called only if SQL needs Spark."""

    def __init__(
        self,
        listed: Sequence[File],
        settings: ReadSettings,
        transport: Transport,
        engine: Callable[[], Engine],
    ) -> None:
        self._settings, self._transport, self._engine = settings, transport, engine
        self._types: dict[str, str] = {}
        self.paths: list[str] = []
        needed = in_observation([partition_of(file.path) for file in listed], settings)
        if not any(needed):
            raise InputError("The input has no date partition between --start and --end.")
        self.notes = skipped_note(needed.count(False), "files")
        with hiding_ids(settings, self.paths):
            files, found = self._describe(list(compress(listed, needed)))
            self.fingerprint = fingerprint(files)
            # A Parquet file with no rows has no roles, and is in no group.
            self._schemas = list(dict.fromkeys(one.schema for one in found if one.schema.roles))
            groups = {schema: number for number, schema in enumerate(self._schemas)}
            self._files = [
                InputFile(at, file.path, file.size, groups[one.schema], *one[1:])
                for at, (file, one) in enumerate(zip(files, found, strict=True))
                if one.schema.roles
            ]
            self.groups = [self._group(number) for number in groups.values()]

    @classmethod
    def of(
        cls,
        patterns: Sequence[str],
        settings: ReadSettings,
        transport: Transport,
        engine: Callable[[], Engine],
    ) -> FileSource:
        with hiding_ids(settings, ()):
            listed = list_files(patterns, transport.system)
        return cls(listed, settings, transport, engine)

    def scan(self, engine: Engine, step: Step) -> Blocks:
        decoders = [self._decoder(schema) for schema in self._schemas]
        plain = [file for file in self._files if not self._has_sql(self._schemas[file.group])]

        def scanned(delivery: Delivery) -> Blocks:
            frame, decode = delivery
            return Blocks.scan(engine, frame, lambda rows: step(coalesced(decode(rows))))

        scans = list(
            map(scanned, self._transport.deliver(engine, plain, decoders) if plain else ())
        )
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
            hiding_ids(self._settings, self.paths),
            sql.running_sql(engine.spark, self._settings, has_sql),
        ):
            yield

    def first_rows(self, rows: int) -> tuple[list[tuple[int, pa.RecordBatch]], bool]:
        is_direct = isinstance(self._transport, DirectTransport)
        if not is_direct or any(map(self._has_sql, self._schemas)):
            return samples_of(self.groups)
        batches, is_whole = [], True
        with hiding_ids(self._settings, self.paths):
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
            is_text = all(_NAMED_AS_TEXT.search(file.path) for file in files)
            self._types = sql.partition_types(partitions, infer=not is_text)
        types = self._types
        while True:
            passing = files
            if where and mentioned(where, list(types)):
                spark = self._engine().spark
                with sql.running_sql(spark, self._settings, has_sql=True):
                    passes = sql.may_pass(spark, partitions, where, types)
                passing = list(compress(files, passes))
            self.paths[:] = [file.path for file in passing]
            opened = without_empty_parts(passing or files[:1])
            self.paths[:] = [file.path for file in opened]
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
            engine, shipped = self._engine(), sql.schema_for_sql(decoder)
            with self.running(engine):
                table = pa.Table.from_batches(
                    [sql.batch_for_sql(shipped, b) for b in sample], shipped
                )
                frame = self._with_sql(frames.spark_frame(engine.spark, table), schema)
                table = frame.toArrow()
                sound = table[FAULT].null_count if schema.dialect else len(table)
                if not sound and not is_whole:
                    frame = self._through_sql(engine, number, [decoder] * len(self._schemas))
                    frame = frame.filter(f"{quoted(FAULT)} IS NULL") if schema.dialect else frame
                    table = frame.limit(SAMPLE_ROWS).toArrow()
            sample = [plain_batch(batch) for batch in table.combine_chunks().to_batches()]
        rows = sum(file.rows for file in files)
        return Group(schema, files[0].path, len(files), rows, sample, is_whole)

    def _sample(
        self, group: int, decoder: Decoder, rows: int, most_files: int
    ) -> tuple[list[pa.RecordBatch], bool]:
        files = sorted((f for f in self._files if f.group == group), key=lambda f: not f.rows)
        chosen: dict[str, tuple[int, int]] = {}
        for file in files[:most_files]:
            if rows > 0:
                chosen[file.path] = file.number, rows
                rows -= file.rows

        def look(path: str, opened: pa.NativeFile) -> tuple[list[pa.RecordBatch], bool]:
            number, room = chosen[path]
            batches: list[pa.RecordBatch] = []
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
        shipped = sql.schema_for_sql(decoders[group])
        files = [file for file in self._files if file.group == group]

        def converted(decode: Callable[..., Batches], rows: object) -> Iterator[pa.RecordBatch]:
            return (sql.batch_for_sql(shipped, batch) for _, batch in coalesced(decode(rows)))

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
