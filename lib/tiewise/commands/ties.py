"""`tiewise ties`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, OutOptions, Runtime
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.results.manifest import Summary, combine_fingerprints
from tiewise.tie_table.settings import TieSettings
lazy from tiewise.commands.reading import (
    READING_TABLES,
    events_fingerprint,
    events_of,
    input_of,
    stage_reading,
)
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.results.staging import Staging
lazy from tiewise.tie_table.pipeline import tie_table
lazy from tiewise.tie_table.provenance import Provenance
lazy from tiewise.tie_table.summary import summarise


class Options(TieSettings, InputSettings, OutOptions, CommandOptions):
    positionals: ClassVar = ("inputs",)


def run(options: Options, runtime: Runtime, weekly_groups: tuple[int, ...] | None = None) -> None:
    """`weekly_groups`, such as a model's, are used in place of learned ones."""
    if options.weekly_groups_from:
        weekly_groups = Provenance.stored(runtime.reading(options.weekly_groups_from)).weekly_groups
    folder = runtime.writing(options.out)
    lists = options.subscribers, options.exclude
    fingerprints = [
        input_of(options, runtime).fingerprint,
        *(side_fingerprint(source, lambda: runtime.engine) for source in lists),
        str(weekly_groups),
    ]

    def build(staging: Staging) -> Summary:
        events = events_of(options, runtime)
        table = tie_table(events, options, *lists, weekly_groups)
        with runtime.progress.stage("Computing features"):
            staging.write("ties", table.rows)
            staging.write("signatures", table.signatures)
        staging.write("weekly_groups", table.weekly_groups)
        staging.write("examples", table.examples)
        stage_reading(staging, table.events)
        for blocks in table.held:
            blocks.release()
        return summarise(table, options, f"The tie table is in {folder.locate('ties', 'ties')}")

    folder.produce(
        "ties",
        build,
        outputs=["ties", "signatures", "weekly_groups", "examples", *READING_TABLES],
        settings=[options.part(ReadSettings), options.part(TieSettings)],
        fingerprint=combine_fingerprints(fingerprints),
        events=events_fingerprint(options, runtime),
        overwrite=options.overwrite,
    )
