"""`tiewise persistence`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, OutOptions, Runtime
from tiewise.errors import InputError
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.npc.settings import PERIOD_FORMS, PersistenceSettings, period_rule
lazy from tiewise.commands.reading import READING_TABLES, events_of, input_of, stage_reading
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.npc.study import study
lazy from tiewise.results.manifest import Summary, combine_fingerprints
lazy from tiewise.results.staging import Staging


class Options(PersistenceSettings, InputSettings, OutOptions, CommandOptions):
    positionals: ClassVar = ("inputs",)


def run(options: Options, runtime: Runtime) -> None:
    period_table = options.periods if period_rule(options.periods) is None else None

    settings = options.part(PersistenceSettings)

    def build(staging: Staging) -> Summary:

        sources = settings.periods, settings.attributes, settings.exclude
        found = study(events_of(options, runtime), settings, *sources)
        events = found.events
        with runtime.progress.stage("Writing the tables"):
            for name, table in found.tables.items():
                staging.write(name, table)
            stage_reading(staging, events)
        for blocks in found.held:
            blocks.release()
        facts = {**found.facts, "reading": events.facts}
        return Summary([*events.summary, *found.lines], facts, events.accounting)

    folder = runtime.writing(options.out)
    try:
        side_tables = [side_fingerprint(period_table, lambda: runtime.engine)]
    except InputError as error:
        raise InputError(f"Cannot read --periods {period_table}. {PERIOD_FORMS}\n{error}") from None
    for source in options.attributes, options.exclude:
        side_tables.append(side_fingerprint(source, lambda: runtime.engine))
    folder.produce(
        "persistence",
        build,
        outputs=["periods", "persistence", "egos", "groups", "robustness", *READING_TABLES],
        settings=[options.part(ReadSettings), settings],
        fingerprint=combine_fingerprints([input_of(options, runtime).fingerprint, *side_tables]),
        overwrite=options.overwrite,
    )
