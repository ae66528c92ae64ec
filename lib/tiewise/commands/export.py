"""`tiewise export`: a table as CSV, or the tie graph as GraphML."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, Runtime
from tiewise.settings import Encoded
lazy from tiewise.engine.failures import translate_spark_errors
lazy from tiewise.export.files import STANDARD_OUTPUT, export


class Options(Encoded, CommandOptions):
    """Exporting"""

    positionals: ClassVar = ("dir", "table", "file")

    dir: str
    """The results folder."""
    table: str
    """The table, such as ties, strength or robustness/trims."""
    file: str
    """Ends in .csv, .tsv or .graphml, with or without .gz. Use - for CSV on standard output."""
    overwrite: bool = False
    """Replace FILE if it exists."""
    verbatim: bool = False
    """Put no apostrophe before text that a spreadsheet would run as a formula."""
    attributes: str | None = None
    """A table of an id and categories, to put on GraphML's nodes."""


def run(options: Options, runtime: Runtime) -> None:
    folder = runtime.reading(options.dir)
    with translate_spark_errors():
        done = export(
            folder,
            options.table,
            options.file,
            options.overwrite,
            options.verbatim,
            options.attributes,
            options.encoding,
            options.work_dir,
        )
    if options.file == STANDARD_OUTPUT:
        return
    lines = [f"Wrote {done.rows:,} rows of {options.table} to {options.file}."]
    if done.guarded:
        lines.append(
            f"{done.guarded:,} cells that a spreadsheet would run as formulas start with an added "
            "apostrophe. --verbatim leaves it out."
        )
    runtime.progress.say(lines)
