"""`tiewise persistence`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, OutOptions, Runtime
from tiewise.errors import InputError
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.npc.settings import PERIOD_FORMS, PersistenceSettings, check_combinations, period_rule
lazy from tiewise.commands.reading import READING_TABLES, events_fingerprint, events_of, input_of
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.npc.study import Sources, study
lazy from tiewise.results.manifest import Summary, combine_fingerprints
lazy from tiewise.results.staging import Staging


class Options(PersistenceSettings, InputSettings, OutOptions, CommandOptions):
    positionals: ClassVar = ("inputs",)


def run(options: Options, runtime: Runtime) -> None:
    settings = options.part(PersistenceSettings)
    check_combinations(settings, options.periods, options.attributes is not None)
    period_table = options.periods if period_rule(options.periods) is None else None
    sources = Sources(options.periods, options.subscribers, options.attributes, options.exclude)

    def build(staging: Staging) -> Summary:
        with (
            study(events_of(options, runtime), settings, sources) as found,
            runtime.progress.stage("Writing the tables"),
        ):
            for name, table in found.tables.items():
                staging.write(name, table)
        return found.summary

    folder = runtime.writing(options.out)
    try:
        side_tables = [side_fingerprint(period_table, lambda: runtime.engine)]
    except InputError as error:
        raise InputError(f"Cannot read --periods {period_table}. {PERIOD_FORMS}\n{error}") from None
    for source in options.subscribers, options.attributes, options.exclude:
        side_tables.append(side_fingerprint(source, lambda: runtime.engine))
    folder.produce(
        "persistence",
        build,
        outputs=[
            "periods",
            "persistence",
            "egos",
            "groups",
            "attributes",
            "robustness",
            *READING_TABLES,
        ],
        settings=[options.part(ReadSettings), settings],
        fingerprint=combine_fingerprints([input_of(options, runtime).fingerprint, *side_tables]),
        events=events_fingerprint(options, runtime),
        overwrite=options.overwrite,
    )
