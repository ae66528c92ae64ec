"""A result table as CSV, or the tie graph as GraphML, written a batch at a time."""

import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tiewise.errors import InputError
from tiewise.results.folder import JOBS, ResultsFolder
from tiewise.settings import suggest

MAX_GRAPH_TIES = 30_000_000
STANDARD_OUTPUT = "-"

_BATCH_ROWS = 32_768
_PAIR = ["node_a", "node_b"]
# What a spreadsheet would run. A signed number is harmless, and may be a telephone number.
_FORMULA = r"^'*(\s*[=+@＝＋＠－-]|[\t\r\n])"  # noqa: RUF001
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_XML_ESCAPES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "\t": "#9", "\n": "#10", "\r": "#13"}
_GRAPHML_TYPES = {"int32": "int", "int64": "long", "double": "double", "bool": "boolean"}


class Exported(NamedTuple):
    rows: int
    guarded: int = 0
    """How many cells were given an apostrophe, so that a spreadsheet shows them as text."""


@dataclass(frozen=True)
class _Stored:
    """The Parquet files of one current table."""

    folder: ResultsFolder
    files: list[str]

    @property
    def schema(self) -> pa.Schema:
        return self._open(self.files[0]).schema_arrow

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        for file in self.files:
            yield from self._open(file).iter_batches(_BATCH_ROWS, columns=columns)

    def _open(self, file: str) -> pq.ParquetFile:
        storage = self.folder.storage
        source = (
            storage.locate(file) if self.folder.is_local else pa.BufferReader(storage.read(file))
        )
        return pq.ParquetFile(source)


def export(
    folder: ResultsFolder, table: str, file: str, overwrite: bool = False, verbatim: bool = False
) -> Exported:
    """The ending of `file` chooses the format. It appears whole or not at all."""
    ending = PurePosixPath(file.lower().removesuffix(".gz")).suffix
    if "://" in file or (file != STANDARD_OUTPUT and ending not in (".csv", ".tsv", ".graphml")):
        raise InputError(
            f"{file} must be a local file that ends in .csv, .tsv or .graphml, with or without "
            ".gz; or - for CSV on standard output."
        )
    tables, name = _current_tables(folder), table.strip("/")
    if name not in tables:
        raise InputError(
            f"{folder.location} has no current table {table}.{suggest(table, tables)} "
            f"Its tables are: {', '.join(tables) or 'none'}."
        )
    with _output(file, overwrite) as write:
        if ending == ".graphml":
            return _write_graphml(tables[name], name, tables.get("strength"), write)
        return _write_csv(tables[name], "\t" if ending == ".tsv" else ",", verbatim, write)


def _current_tables(folder: ResultsFolder) -> dict[str, _Stored]:
    tables: dict[str, _Stored] = {}
    for manifest in filter(None, map(folder.current, JOBS)):
        files: dict[str, list[str]] = {}
        for file in sorted(file for output in manifest.outputs.values() for file in output):
            if file.endswith(".parquet"):
                files.setdefault(str(PurePosixPath(file).parent), []).append(file)
        for path, parts in files.items():
            # Of a table that several jobs write, the plain name is the first job's.
            name = path.split("/job=")[0]
            tables[path if name in tables else name] = _Stored(folder, parts)
    return tables


@contextmanager
def _output(file: str, overwrite: bool) -> Iterator[Callable[[Any], object]]:
    if file == STANDARD_OUTPUT:
        try:
            yield sys.stdout.buffer.write
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. Python would flush again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(0) from None
        return
    path = Path(file).expanduser()
    if path.is_dir() or (path.exists() and not overwrite):
        raise InputError(
            f"{file} exists. Choose another name, or give --overwrite to replace a file."
        )
    if any(path.parent.glob("part-*.parquet")):
        raise InputError(
            f"{path.parent} is a table, which {path.name} would spoil. Choose another folder."
        )
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.touch()
        except OSError as error:
            raise InputError(f"Cannot write {file}: {error.strerror}.") from None
        with pa.output_stream(partial, "gzip" if file.lower().endswith(".gz") else None) as stream:
            yield stream.write
        partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()


def _in_parallel(
    render: Callable[[pa.RecordBatch], Any], batches: Iterable[pa.RecordBatch]
) -> Iterator[Any]:
    """In order, and only a few batches ahead. Printing floats is most of the work."""
    threads, waiting = min(os.cpu_count() or 1, 16), iter(batches)
    with ThreadPoolExecutor(threads) as pool:
        while some := list(islice(waiting, 4 * threads)):
            yield from pool.map(render, some)


def _write_csv(
    table: _Stored, separator: str, verbatim: bool, write: Callable[[Any], object]
) -> Exported:
    def render(
        batch: pa.RecordBatch | pa.Table, header: bool = False
    ) -> tuple[pa.Buffer, int, int]:
        columns, guarded = [], 0
        for column in batch.columns:
            if pa.types.is_list(column.type):
                column = _list_as_text(column)
            elif pa.types.is_string(column.type) and not verbatim:
                risky = pc.and_not(
                    *(pc.match_substring_regex(column, p) for p in (_FORMULA, _SIGNED_NUMBER))
                )
                guarded += pc.sum(risky).as_py() or 0
                column = pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
            columns.append(column)
        text = pa.BufferOutputStream()
        options = csv.WriteOptions(include_header=header, delimiter=separator)
        csv.write_csv(pa.table(columns, names=batch.schema.names), text, options)
        return text.getvalue(), len(batch), guarded

    write(render(pa.RecordBatch.from_pylist([], table.schema), header=True)[0])
    total = Exported(0)
    for text, rows, guarded in _in_parallel(render, table.batches()):
        write(text)
        total = Exported(total.rows + rows, total.guarded + guarded)
    return total


def _list_as_text(column: pa.Array) -> pa.Array:
    """As a JSON array."""
    items = column.values.cast(pa.string()).fill_null("null")
    joined = pc.binary_join(pa.ListArray.from_arrays(column.offsets, items), ",")
    return pc.if_else(column.is_valid(), pc.binary_join_element_wise("[", joined, "]", ""), None)


def _write_graphml(
    ties: _Stored, name: str, strength: _Stored | None, write: Callable[[Any], object]
) -> Exported:
    if ties.schema.names[:2] != _PAIR:
        raise InputError(f"The rows of {name} are not ties. GraphML is for ties and strength.")
    ends, count = [], 0
    for batch in ties.batches(_PAIR):
        ends += [pc.unique(column) for column in batch.columns]
        if (count := count + len(batch)) > MAX_GRAPH_TIES:
            raise InputError(f"GraphML is limited to {MAX_GRAPH_TIES:,} ties. Export CSV instead.")
    people = pc.unique(pa.chunked_array(ends, ties.schema.types[0])).sort()
    if pc.any(pc.match_substring_regex(people.cast(pa.string()), _NOT_XML)).as_py():
        raise InputError("Some ids hold control characters, which XML cannot. Export CSV instead.")
    kinds = {f.name: _GRAPHML_TYPES.get(str(f.type)) for f in ties.schema if f.name not in _PAIR}
    kinds = {column: kind for column, kind in kinds.items() if kind}
    batches = ties.batches([*_PAIR, *kinds])
    if strength is not None and "strength" not in kinds:
        batches, kinds["strength"] = _with_strength(batches, strength, people), "double"

    def edges(batch: pa.RecordBatch) -> pa.Buffer:
        source, target = (_escaped(batch[end]) for end in _PAIR)
        # A null makes its whole element null, which is then left out.
        data = (
            pc.binary_join_element_wise(
                f'<data key="d{at}">', batch[column].cast(pa.string()), "</data>", ""
            ).fill_null("")
            for at, column in enumerate(kinds)
        )
        return _joined('<edge source="', source, '" target="', target, '">', *data, "</edge>\n")

    keys = (
        f'<key id="d{at}" for="edge" attr.name={quoteattr(column)} attr.type="{kind}"/>\n'
        for at, (column, kind) in enumerate(kinds.items())
    )
    write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    write(b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    write("".join([*keys, '<graph edgedefault="undirected">\n']).encode())
    for first in range(0, len(people), _BATCH_ROWS):
        write(_joined('<node id="', _escaped(people[first : first + _BATCH_ROWS]), '"/>\n'))
    for text in _in_parallel(edges, batches):
        write(text)
    write(b"</graph>\n</graphml>\n")
    return Exported(count)


def _with_strength(
    batches: Iterable[pa.RecordBatch], strength: _Stored, people: pa.Array
) -> Iterator[pa.RecordBatch]:
    numbers = pd.Index(np.asarray(people))

    def codes(batch: pa.RecordBatch) -> Any:
        a, b = (numbers.get_indexer(pd.Index(np.asarray(batch[end]))) for end in _PAIR)
        return a * len(people) + b

    scored = [(codes(batch), batch["strength"]) for batch in strength.batches()]
    known = pd.Index(np.concatenate([pairs for pairs, _ in scored]))
    values = pa.concat_arrays([part for _, part in scored])
    for batch in batches:
        rows = known.get_indexer(pd.Index(codes(batch)))
        yield batch.append_column("strength", values.take(pa.array(rows, mask=rows < 0)))


def _escaped(ids: pa.Array) -> pa.Array:
    text = ids.cast(pa.string())
    for character, entity in _XML_ESCAPES.items():
        text = pc.replace_substring(text, character, f"&{entity};")
    return text


def _joined(*parts: str | pa.Array) -> pa.Buffer:
    """The parts of each row end to end, and then the rows."""
    rows = pc.binary_join_element_wise(*parts, "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()
