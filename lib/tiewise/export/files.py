"""Export a table to a file, which appears whole or not at all."""

import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import pyarrow as pa

from tiewise.errors import InputError
from tiewise.export.delimited import write_delimited
from tiewise.export.graphml import write_graphml
from tiewise.export.rendering import Exported, Write
from tiewise.export.scores import ScoredTies
from tiewise.export.tables import Source, current_tables
from tiewise.results.folder import ResultsFolder
from tiewise.settings import suggest
from tiewise.tie_table.provenance import Provenance
lazy from tiewise.events.side_tables import read_attributes

STANDARD_OUTPUT = "-"

_ABOUT_PEOPLE = ("people", "egos", "attributes")


def export(
    folder: ResultsFolder,
    table: str,
    file: str,
    overwrite: bool = False,
    verbatim: bool = False,
    attributes: str | None = None,
    encoding: str = "utf-8",
    work_dir: str | None = None,
) -> Exported:
    """The ending of `file` chooses the format. `attributes` replace any that the folder holds."""
    ending = PurePosixPath(file.lower().removesuffix(".gz")).suffix
    if "://" in file or (file != STANDARD_OUTPUT and ending not in (".csv", ".tsv", ".graphml")):
        raise InputError(
            f"{file} must be a local file that ends in .csv, .tsv or .graphml, with or without "
            ".gz; or - for CSV on standard output."
        )
    tables, name = current_tables(folder), table.strip("/")
    if name not in tables:
        raise InputError(
            f"{folder.location} has no current table {table}.{suggest(table, tables)} "
            f"Its tables are: {', '.join(tables) or 'none'}."
        )
    if work_dir:
        Path(work_dir).mkdir(parents=True, exist_ok=True)
    with _output(file, overwrite) as write, tempfile.TemporaryDirectory(dir=work_dir) as scratch:
        source: Source = tables[name]
        if name == "ties" and "strength" in tables:
            source = ScoredTies(tables["ties"], tables["strength"], Path(scratch))
        if ending != ".graphml":
            return write_delimited(source, "\t" if ending == ".tsv" else ",", verbatim, write)
        people = {each: tables[each].read() for each in _ABOUT_PEOPLE if each in tables}
        if attributes:
            id_type, spelling = source.schema.types[0], Provenance.stored(folder).spelling
            people["attributes"] = read_attributes(
                folder.engine(), attributes, id_type, "--attributes", encoding, spelling
            )
        return write_graphml(source, name, people, write)


@contextmanager
def _output(file: str, overwrite: bool) -> Iterator[Write]:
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
