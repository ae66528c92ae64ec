"""`tiewise compare`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, Overwriting, Runtime
from tiewise.results.manifest import Summary, combine_fingerprints
lazy from tiewise.comparison.columns import CHANGES, COMPARE_TABLES
lazy from tiewise.comparison.comparability import require_comparable
lazy from tiewise.comparison.pipeline import compare_ties, has_one_model
lazy from tiewise.comparison.sides import Side
lazy from tiewise.results.staging import Staging


class Options(Overwriting, CommandOptions):
    positionals: ClassVar = ("old", "new")

    old: str
    """The results folder of the earlier observation. It is only read."""
    new: str
    """The results folder of the later one, into which the changes are written."""


def run(options: Options, runtime: Runtime) -> None:
    runtime.reading(options.new).require("ties")
    folder, earlier = runtime.writing(options.new), runtime.reading(options.old)
    old, new = Side.stored(earlier), Side.stored(folder)
    exposure = require_comparable(old, new)
    sources = ["ties", "score"] if has_one_model(old, new) else ["ties"]

    def build(staging: Staging) -> Summary:
        found = compare_ties(runtime.engine, old, new, exposure)
        with runtime.progress.stage("Writing the changes"):
            for name, (rows, held) in found.tables.items():
                staging.write(name, rows)
                held.release()
        where = f"The changes are in {folder.locate('compare', CHANGES.name)}"
        return found.summary._replace(lines=[*found.summary.lines, where])

    folder.produce(
        "compare",
        build,
        outputs=[table.name for table in COMPARE_TABLES],
        # OLD's ties alone, so that scoring it later is not taken for other input.
        fingerprint=combine_fingerprints([earlier.require("ties").identity]),
        sources=sources,
        overwrite=options.overwrite,
    )
