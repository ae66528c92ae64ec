"""`tiewise run`: every job that applies, on one reading of the events."""

from importlib import import_module
from typing import Any, ClassVar

from tiewise.commands import compare, forecast, score, ties
from tiewise.commands.runtime import CommandOptions, OutOptions, Runtime
from tiewise.forecasting.settings import HorizonSettings
from tiewise.graph.settings import BridgeSettings
from tiewise.input.settings import InputSettings
from tiewise.npc.settings import PersistenceSettings, period_rule
from tiewise.prediction.settings import PredictSettings, ScoreSettings, ValidateSettings
from tiewise.settings import Span
from tiewise.tie_table.settings import TieSettings
lazy from tiewise.commands import catalog
lazy from tiewise.events.side_tables import side_fingerprint
lazy from tiewise.graph import jar
lazy from tiewise.prediction.sample import NothingToLearn
lazy from tiewise.tie_table.columns import burst_gap_of


class Options(
    TieSettings,
    InputSettings,
    PredictSettings,
    ScoreSettings,
    ValidateSettings,
    BridgeSettings,
    PersistenceSettings,
    HorizonSettings,
    OutOptions,
    CommandOptions,
):
    """Results"""

    positionals: ClassVar = ("inputs",)

    out_table: str | None = None
    """Also publish ties and strength, with the observation's dates, to this catalog table."""
    compare_with: str | None = None
    """Also find what changed since this earlier results folder."""

    @property
    def dir(self) -> str:
        return self.out


def run(options: Options, runtime: Runtime) -> None:

    # What can be found wrong cheaply is found before the first long job.
    folder = runtime.writing(options.out)
    period_table = options.periods if options.periods and not period_rule(options.periods) else None
    for side_table in options.features, options.labels, options.attributes, period_table:
        side_fingerprint(side_table, folder.engine)
    if options.compare_with:
        runtime.reading(options.compare_with).require("ties")
    if options.out_table:
        catalog.require_catalog(runtime.engine.spark, options.out_table)
    weekly_groups = None
    if options.model:
        options, weekly_groups = _following_the_model(options, runtime)

    def job(name: str) -> None:
        command = import_module(f"tiewise.commands.{name}")
        runtime.progress.say([""])
        command.run(options.part(command.Options), runtime)

    ties.run(options.part(ties.Options), runtime, weekly_groups)
    for name in ["predict"] * (not options.model) + ["score"] + ["validate"] * bool(options.labels):
        try:
            job(name)
        except NothingToLearn as reason:
            if folder.current(name):
                raise  # Or the earlier results would pass for this run's.
            runtime.progress.say([f"{name} is left out. {reason}"])
    if jar.is_present(runtime.engine.spark):
        job("bridges")
    if options.periods:
        job("persistence")
    if options.horizon:
        runtime.progress.say([""])
        # --model is a strength model here.
        forecast.run(options.part(forecast.Options).model_copy(update={"model": None}), runtime)
    if options.compare_with:
        runtime.progress.say([""])
        folders = {"old": options.compare_with, "new": options.out}
        compare.run(compare.Options(**folders, overwrite=options.overwrite), runtime)
    if options.out_table:
        with runtime.progress.stage("Publishing"):
            rows = catalog.publish(folder, options.out_table)
        runtime.progress.say([f"Published {rows:,} ties to {options.out_table}."])
    job("report")


def _following_the_model(
    options: Options, runtime: Runtime
) -> tuple[Options, tuple[int, ...] | None]:
    """A model's weekly groups, and its settings wherever the user gave none."""

    model = score.saved_model(str(options.model), runtime)
    if model.provenance is None:
        return options, None
    learned_with: dict[str, Any] = {
        "timezone": model.provenance.timezone,
        "burst_gap": Span(model.provenance.burst_gap),
        "burst_gaps": tuple(gap for gap in map(burst_gap_of, model.features) if gap is not None),
    }
    unset = {name: v for name, v in learned_with.items() if name not in options.model_fields_set}
    return options.model_copy(update=unset), model.provenance.weekly_groups
