"""`tiewise generate`."""

from tiewise.commands.runtime import CommandOptions, OutOptions, Runtime
from tiewise.results.manifest import Summary
from tiewise.synthetic.settings import CitySettings
lazy from tiewise.results.staging import Staging
lazy from tiewise.synthetic.tables import city_tables


class Options(CitySettings, OutOptions, CommandOptions):
    pass


def run(options: Options, runtime: Runtime) -> None:
    folder = runtime.writing(options.out)

    def build(staging: Staging) -> Summary:

        counts = {}
        for name, rows in city_tables(runtime.engine, options).items():
            with runtime.progress.stage(f"Generating {name.replace('_', ' ')}"):
                counts[name] = staging.write(name, rows)
        return Summary(
            [
                f"Generated {counts['events']:,} calls of {counts['subscribers']:,} subscribers "
                f"over {options.days} days in {folder.locate('generate', 'events')}"
            ],
            counts,
        )

    folder.produce(
        "generate",
        build,
        outputs=["events", "subscribers", "hidden_strength"],
        settings=[options.part(CitySettings)],
        overwrite=options.overwrite,
    )
