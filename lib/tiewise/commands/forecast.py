"""`tiewise forecast`."""

from typing import ClassVar

from tiewise.commands.runtime import CommandOptions, OutOptions, Runtime
from tiewise.forecasting.settings import TABLE_ONLY, ForecastSettings, HorizonSettings
from tiewise.input.settings import InputSettings, ReadSettings
from tiewise.results.manifest import Summary, combine_fingerprints
from tiewise.settings import flag
from tiewise.tie_table.settings import TieSettings
lazy from tiewise.commands.reading import (
    READING_TABLES,
    events_fingerprint,
    events_of,
    input_of,
    stage_reading,
)
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.forecasting.columns import FORECAST, FORECAST_TABLES, MODEL_FILE
lazy from tiewise.forecasting.model import ForecastModel
lazy from tiewise.forecasting.pipeline import forecast_ties, resolve_settings
lazy from tiewise.results.staging import Staging


class Options(ForecastSettings, TieSettings, InputSettings, OutOptions, CommandOptions):
    positionals: ClassVar = ("inputs",)


def run(options: Options, runtime: Runtime) -> None:
    folder = runtime.writing(options.out)
    saved = ForecastModel.load(options.model, lambda: runtime.engine) if options.model else None
    given = options.part(TieSettings)
    used = TieSettings.parse(given.model_dump(exclude=set(TABLE_ONLY), exclude_unset=True))
    horizon, settings = resolve_settings(options.horizon, used, saved)
    if unused := [flag(name) for name in TABLE_ONLY if name in given.model_fields_set]:
        runtime.progress.say([f"The forecast does not depend on {', '.join(unused)}."])
    lists = options.subscribers, options.exclude
    fingerprints = [
        input_of(options, runtime).fingerprint,
        *(side_fingerprint(source, lambda: runtime.engine) for source in lists),
        saved.model_dump_json() if saved else "",
    ]

    def build(staging: Staging) -> Summary:
        found = forecast_ties(events_of(options, runtime), horizon, settings, *lists, saved)
        with runtime.progress.stage("Forecasting every tie"):
            staging.write(FORECAST.name, found.rows)
        for name, table in found.tables.items():
            staging.write(name, table)
        staging.write_file(MODEL_FILE, found.model.to_bytes())
        stage_reading(staging, found.events)
        for blocks in found.held:
            blocks.release()
        where = f"The forecast is in {folder.locate('forecast', FORECAST.name)}"
        return found.summary._replace(lines=[*found.summary.lines, where])

    folder.produce(
        "forecast",
        build,
        outputs=[*(table.name for table in FORECAST_TABLES), MODEL_FILE, *READING_TABLES],
        settings=[options.part(ReadSettings), settings, HorizonSettings(horizon=horizon)],
        fingerprint=combine_fingerprints(fingerprints),
        events=events_fingerprint(options, runtime),
        overwrite=options.overwrite,
    )
