"""Files on a disk that the tasks share, read with Arrow: no row passes through the JVM."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from tiewise.errors import InputError
from tiewise.events.layout import Layout, read_head
from tiewise.events.lines import MAX_LINE
from tiewise.events.partitions import Window
from tiewise.events.raw import (
    SAMPLE_ROWS,
    Raw,
    Sample,
    every_column,
    head_size,
    open_parquet,
    parquet_raws,
    sample_text,
    stored_types,
    text_raws,
)
from tiewise.events.source import Step, Wanted, choose_files
from tiewise.input.files import (
    PARQUET_MAGIC,
    File,
    compression_of,
    decompressed,
    fingerprint,
    list_local,
    naming,
)
from tiewise.input.settings import ReadSettings

if TYPE_CHECKING:
    from tiewise.engine.blocks import Blocks
    from tiewise.engine.core import Engine

PIECE_BYTES = 32 << 20
_PIECE_ROWS = 1 << 19
_TASK_ROWS = 16_000_000


class _Piece(NamedTuple):
    """What one task reads without a break: row groups of Parquet, or bytes of text."""

    rows: int
    part: int
    file: File
    span: range | None


class LocalSource:
    def __init__(self, patterns: Sequence[str], settings: ReadSettings, window: Window) -> None:
        files, self.notes = choose_files(list_local(patterns), window, ", ".join(patterns))
        self.fingerprint = fingerprint(files)
        self._encoding = settings.encoding
        parquet: list[File] = []

        def text_heads() -> Iterator[tuple[File, bytes, bool]]:
            for file in files:
                with naming(file.path), pa.OSFile(file.path) as opened:
                    text, whole = read_head(
                        opened, file.path, self._encoding, head_size(len(files))
                    )
                if text == PARQUET_MAGIC:
                    parquet.append(file)
                else:
                    yield file, text, whole

        self.samples = sample_text(text_heads(), settings)
        self._pieces = [
            piece for part, sample in enumerate(self.samples) for piece in self._cut(part, sample)
        ]
        self._add_parquet(parquet, settings)

    def scan(self, engine: Engine, wanted: Wanted, step: Step) -> Blocks:
        from tiewise.engine.blocks import Blocks

        count = engine.buckets_for(sum(piece.rows for piece in self._pieces), _TASK_ROWS)
        loads = [(0, task) for task in range(min(count, len(self._pieces)))]
        tasks: list[list[_Piece]] = [[] for _ in loads]
        for piece in sorted(self._pieces, key=lambda piece: -piece.rows):
            load, task = loads[0]
            heapq.heapreplace(loads, (load + piece.rows, task))
            tasks[task].append(piece)
        layouts, encoding = [sample.layout for sample in self.samples], self._encoding
        return Blocks.tasks(
            engine, tasks, lambda pieces: step(_read(pieces, layouts, wanted, encoding))
        )

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def raws(self, wanted: Wanted) -> Iterator[tuple[int, Raw]]:
        """All the batches, read in this process."""
        layouts = [sample.layout for sample in self.samples]
        return _read(self._pieces, layouts, wanted, self._encoding)

    def _cut(self, part: int, sample: Sample) -> Iterator[_Piece]:
        """Text can be cut at any line feed, unless that byte may mean something else."""
        assert sample.layout.dialect is not None
        rows_a_byte = sample.rows / sum(file.size for file in sample.files)
        cuttable = not sample.layout.dialect.multiline and "\n".encode(self._encoding) == b"\n"
        for file in sample.files:
            cuts = _line_starts(file) if cuttable and file.size > PIECE_BYTES else []
            for start, end in pairwise([0, *cuts, file.size]):
                span = range(start, end) if cuts else None
                yield _Piece(round((end - start) * rows_a_byte), part, file, span)

    def _add_parquet(self, files: list[File], settings: ReadSettings) -> None:
        parts: dict[Layout, int] = {}
        for file in files:
            with naming(file.path), open_parquet(file.path) as parquet:
                written, metadata = parquet.schema_arrow.names, parquet.metadata
                stored = stored_types(parquet)
            if len(set(written)) < len(written):
                raise InputError(f"{file.path} has two columns of one name.")
            names, types = tuple(stored), tuple(stored.values())
            partitions = tuple(key for key in file.partition if key not in names)
            found = Layout("Parquet", names, partitions, types=types)
            if not metadata.num_rows:
                continue
            if found not in parts:
                parts[found] = len(self.samples)
                layout = found.with_roles(settings, file.path)._replace(names=names)
                raws = parquet_raws(
                    file.path, file, layout, every_column(layout), None, SAMPLE_ROWS
                )
                self.samples.append(Sample(layout, file.path, [next(raws)], [], 0))
            part = parts[found]
            self.samples[part].files.append(file)
            self.samples[part] = self.samples[part]._replace(
                rows=self.samples[part].rows + metadata.num_rows
            )
            first = rows = 0
            for group in range(metadata.num_row_groups):
                rows += metadata.row_group(group).num_rows
                if rows >= _PIECE_ROWS or group == metadata.num_row_groups - 1:
                    self._pieces.append(_Piece(rows, part, file, range(first, group + 1)))
                    first, rows = group + 1, 0


def _line_starts(file: File) -> list[int]:
    starts = []
    with naming(file.path), Path(file.path).open("rb") as opened:
        if compression_of(opened.read(8)):
            return []
        for near in range(PIECE_BYTES, file.size, PIECE_BYTES):
            opened.seek(near)
            if opened.readline(MAX_LINE).endswith(b"\n") and opened.tell() < file.size:
                starts.append(opened.tell())
    return sorted(set(starts))


def _read(
    pieces: Iterable[_Piece], layouts: Sequence[Layout], wanted: Wanted, encoding: str
) -> Iterator[tuple[int, Raw]]:
    for _, part, file, span in pieces:
        layout, columns = layouts[part], wanted[part]
        with naming(file.path), pa.OSFile(file.path) as opened:
            if layout.kind == "Parquet":
                raws = parquet_raws(opened, file, layout, columns, span)
            elif span is None:
                raws = text_raws(decompressed(opened), file, layout, columns, encoding)
            else:
                stream, line = opened.get_stream(span.start, len(span)), None if span.start else 1
                raws = text_raws(stream, file, layout, columns, encoding, line)
            yield from ((part, raw) for raw in raws)
